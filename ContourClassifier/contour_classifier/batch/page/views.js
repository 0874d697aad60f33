// The tabs. Each has items, filters as { value: [label, predicate] }, a search text, and a function that draws a page.

const state = { tab: "", filter: "", page: 0, spelling: null };
const CATEGORY_ORDER = Object.keys(CATEGORY_LABELS);

const structuresByCategory = CATEGORY_ORDER.flatMap((category) =>
  structures.filter((item) => item.category === category),
);
const isOpen = (structure) => structure.category !== "rejected";
const createCategoryFilter = (category) => [
  category,
  [CATEGORY_LABELS[category], (item) => item.category === category],
];
const createStatusFilter =
  (pattern) =>
  ([, codes]) =>
    pattern.test(codes);

const VIEWS = {
  spellings: {
    label: "By spelling",
    description: "One decision covers every structure of a spelling, except those whose contour conflicts with it.",
    count: spellings.length,
    isReviewable: true,
    getItems: () => spellings,
    filters: { all: ["All", () => true], undecided: ["Undecided", (spelling) => !decisions.has(spelling.key)] },
    getSearchText: (spelling) => [...spelling.variants, ...spelling.proposals].join(" "),
    createPage: (items) => items.map((spelling) => createSpellingCard(spelling, () => showTab("structures", spelling))),
  },
  structures: {
    label: "By structure",
    description:
      "Swapped sides and other conflicts are decided here. A decision on a structure overrides that on its spelling.",
    count: structures.filter(isOpen).length,
    isAlwaysShown: true,
    isReviewable: true,
    getItems: () =>
      structuresByCategory.filter((item) => !state.spelling || item.spellingIndex === state.spelling.index),
    filters: { open: ["All open", isOpen], ...Object.fromEntries(CATEGORY_ORDER.map(createCategoryFilter)) },
    getSearchText: (item) => `${item.name} ${item.proposedName} ${item.organ} ${formatSet(item.setIndex)}`,
    createPage: (items) => items.map(createStructureCard),
  },
  template: {
    label: "Template",
    description: "Volumes in cc of the structures that the protocol requires. ▲ and ▼ mark volume outliers.",
    count: report.template_set_count,
    getItems: () => readJson("matrix").rows,
    filters: {
      all: ["All sets", () => true],
      complete: ["Complete", createStatusFilter(/^[po]*$/)],
      incomplete: ["Incomplete", createStatusFilter(/[cem]/)],
      outlier: ["With an outlier", createStatusFilter(/o/)],
    },
    getSearchText: ([setIndex]) => formatSet(setIndex),
    createPage: (rows) => [createMatrixTable(rows)],
  },
  glands: {
    label: "Glands",
    description:
      "Drawn glands that are doubtful, or that differ from the set's own contour. The lowest Dice comes first.",
    count: report.glands.length,
    getItems: () =>
      report.glands.map((gland, index) => ({ ...gland, index })).sort((a, b) => (a.dice ?? 1) - (b.dice ?? 1)),
    getSearchText: (gland) => `${gland.name} ${formatSet(gland.set)}`,
    createPage: (items) => items.map(createGlandCard),
  },
  problems: {
    label: "Not processed",
    description: "Inputs that this run could not curate, and copies whose source is gone.",
    count: report.problems.length,
    getItems: () => [...report.problems].sort((a, b) => b[1] - a[1]),
    getSearchText: ([setIndex, , message]) => `${formatSet(setIndex)} ${report.texts[message]}`,
    createPage: (items) => items.map(createProblemCard),
  },
  organs: {
    label: "Organs",
    description: "The names found on the contours of each organ that geometry recognised.",
    count: Object.keys(report.organs).length,
    getItems: () => Object.entries(report.organs),
    getSearchText: ([organ, names]) => `${organ} ${names.map(([name]) => name).join(" ")}`,
    createPage: (items) => items.map(createOrganCard),
  },
};
