// The cards of the lists. A card that takes a decision dispatches "decide" after each change.

const CATEGORY_LABELS = {
  swapped: "Sides swapped",
  conflict: "Conflict",
  lapsed: "Decision lapsed",
  review: "To review",
  noncompliant: "Not compliant",
  rejected: "Rejected, not compliant",
};

const createBadge = (category, label) => createElement("span", { class: `badge ${category}` }, label);
const createHint = (...children) => createElement("p", { class: "hint" }, ...children);

function createTitle(name, proposal) {
  const arrow = proposal && createElement("span", { class: "proposal" }, ` → ${proposal}`);
  return createElement("h3", {}, createElement("span", { class: "name" }, formatName(name)), arrow);
}

function createBars(heading, counts, total) {
  const bars = counts.map(([label, count]) => createBar(label, count / total, formatCount(count)));
  return createElement("div", { class: "votes" }, createHint(heading), ...bars);
}

// `subject` has the key of the decision, the name, the proposal, the number of structures that a decision can cover,
// and the text to show while it is undecided.
function createDecisionCard(subject, attributes, texts, ...columns) {
  const { key, name, proposal, count = 1, undecidedText = "" } = subject;
  const outcome = createElement("p", { class: "outcome", "aria-live": "polite" });
  const input = createElement("input", {
    list: "valid-names",
    placeholder: "Type a name",
    "aria-label": `New name for ${formatName(name)}`,
    spellcheck: false,
    keydown: (event) => event.key === "Enter" && submitTypedName(true),
    blur: () => submitTypedName(false),
  });
  // Only a shortcut, whose click has no count in `detail`, advances: the list must not scroll under the pointer.
  const createButton = (action, label, decision) =>
    createElement(
      "button",
      { class: action, click: ({ detail }) => applyDecision(decision, decision && !detail) },
      label,
    );
  const acceptButton = createButton("accept", "Accept", { accept: "yes", newName: "" });
  const rejectButton = createButton("reject", proposal ? "Reject" : "Keep name", { accept: "no", newName: "" });
  const undoButton = createButton("undo", "Undo", null);
  const actions = createElement(
    "div",
    { class: "actions" },
    proposal && acceptButton,
    rejectButton,
    input,
    undoButton,
    outcome,
  );
  const card = createElement(
    "article",
    { ...attributes, tabindex: 0 },
    createElement("div", {}, ...texts, actions),
    ...columns,
  );

  function renderDecision() {
    const decision = decisions.get(key);
    card.dataset.decision = decision?.accept ?? "";
    acceptButton.setAttribute("aria-pressed", decision?.accept === "yes" && !decision.newName);
    rejectButton.setAttribute("aria-pressed", decision?.accept === "no");
    undoButton.hidden = !decision;
    input.value = decision?.newName ?? "";
    input.removeAttribute("aria-invalid");
    const [keepText, becomeText] =
      count === 1
        ? ["Keeps its name", "Becomes"]
        : ["keep their name", "become"].map((verb) => `Up to ${formatCount(count)} ${verb}`);
    const resultText = decision?.accept === "no" ? keepText : `${becomeText} ${decision?.newName || proposal}`;
    outcome.textContent = decision ? resultText : undecidedText;
  }

  function applyDecision(decision, shouldAdvance) {
    setDecision(key, decision && { ...decision, description: `${formatName(name)} → ${decision.newName || proposal}` });
    renderDecision();
    card.dispatchEvent(new CustomEvent("decide", { bubbles: true, detail: { shouldAdvance } }));
  }

  function submitTypedName(shouldAdvance) {
    const previousName = decisions.get(key)?.newName ?? "";
    const newName = standardizeTypedName(input.value);
    if (input.value.trim() === previousName && !(newName && shouldAdvance)) return;
    if (newName || !input.value.trim()) return applyDecision(newName && { accept: "yes", newName }, shouldAdvance);
    input.setAttribute("aria-invalid", true);
    outcome.textContent = `Not a TG-263 name, so it is not saved. Nearest: ${findNearestNames(input.value).join(", ")}`;
  }

  card.addEventListener("revert", renderDecision);
  renderDecision();
  return card;
}

function createStructureCard(structure) {
  const { name, proposedName, category, organ, volumeCc, setIndex } = structure;
  const details = readDetails(structure);
  const isCovered = structure.isOpenBySpelling && decisions.has(spellingsByIndex.get(structure.spellingIndex)?.key);
  const undecidedText = isCovered ? "Its spelling is decided" : "";
  const volumeText = volumeCc === null ? "no volume" : `${formatVolume(volumeCc)} cc`;
  const outputText =
    details.outputName && ` · ${report.is_dry_run ? "to be named" : "now named"} ${details.outputName}`;
  const title = createTitle(name, proposedName);
  title.append(createBadge(category, CATEGORY_LABELS[category]));
  const texts = [
    title,
    createElement("p", {}, details.reason),
    createHint(`${volumeText} · ${formatSet(setIndex)}`, outputText),
  ];
  const heading = `${organ ? `${organ}, ${details.confidence}%` : "No organ"}; slice votes:`;
  const votes = details.sliceCount ? createBars(heading, details.votes, details.sliceCount) : createElement("div", {});
  const subject = { key: details.key, name, proposal: proposedName, undecidedText };
  return createDecisionCard(subject, { class: category }, texts, votes, createFigures(details));
}

// Shows the open structure of median volume, and the smallest or the largest on request.
function createExampleFigures(spelling) {
  const examples = spelling.structures.filter((structure) => structure.isOpenBySpelling && structure.volumeCc !== null);
  const container = createElement("div", { class: "examples" });
  examples.sort((a, b) => a.volumeCc - b.volumeCc);
  const indices = { smallest: 0, median: examples.length >> 1, largest: examples.length - 1 };
  function showExample(selectedLabel) {
    const buttons = Object.keys(indices).map((label) =>
      createElement(
        "button",
        { class: "link", "aria-pressed": label === selectedLabel, click: () => showExample(label) },
        label,
      ),
    );
    const hasRange = examples[0].volumeCc < examples.at(-1).volumeCc;
    container.replaceChildren(
      createFigures(readDetails(examples[indices[selectedLabel]])),
      ...(hasRange ? buttons : []),
    );
  }
  if (examples.length) showExample("median");
  return container;
}

function createSpellingCard(spelling, showStructures) {
  const [name, ...variants] = spelling.variants;
  const proposal = spelling.proposals.join(" or ");
  const volumes = [...new Set(spelling.volume_range_cc.map(formatVolume))];
  const facts = [
    volumes.length && `${volumes.join("–")} cc`,
    spelling.sites.join(", "),
    variants.length && `also ${variants.join(", ")}`,
  ];
  const listButton = createElement("button", { class: "link", click: showStructures }, "List its structures");
  const title = createTitle(name, proposal);
  title.append(createBadge("count", `${formatCount(spelling.open_count)} open of ${formatCount(spelling.count)}`));
  const conflictText = `${formatQuantity(spelling.conflict_count, "conflict")}, to be decided by structure.`;
  const texts = [
    title,
    createElement("p", {}, readDetails(spelling.structures.find((structure) => structure.isOpenBySpelling)).reason),
    createHint(`${facts.filter(Boolean).join(" · ")} · `, listButton),
    spelling.conflict_count && createElement("p", { class: "warning" }, conflictText),
  ];
  const organs = createBars("Geometry, by structure:", spelling.organs, spelling.count);
  const subject = { key: spelling.key, name, proposal, count: spelling.count - spelling.conflict_count };
  return createDecisionCard(subject, { class: "spelling" }, texts, organs, createExampleFigures(spelling));
}

function createGlandCard(gland) {
  const picture = readJson(`picture-${gland.index}`);
  const facts = [
    gland.volume_cc != null && `drawn ${formatVolume(gland.volume_cc)} cc`,
    gland.existing_volume_cc != null && `the set's own ${formatVolume(gland.existing_volume_cc)} cc`,
    gland.dice != null && `Dice ${gland.dice.toFixed(2)}`,
    gland.hd95_mm != null && `HD95 ${gland.hd95_mm.toFixed(1)} mm`,
  ];
  const texts = [
    createTitle(gland.name),
    createElement("p", {}, facts.filter(Boolean).join(" · ")),
    createElement("p", {}, gland.reason),
  ];
  const alt = "Both outlines on the CT slice where they differ most";
  const image = picture && createElement("img", { src: `data:image/png;base64,${picture}`, alt, title: alt });
  return createElement(
    "article",
    { class: "gland" },
    createElement("div", {}, ...texts, createHint(formatSet(gland.set))),
    image,
  );
}

function createProblemCard([setIndex, isFailure, message]) {
  const title = createElement(
    "h3",
    {},
    formatSet(setIndex),
    isFailure ? createBadge("failed", "Failed") : createBadge("count", "Notice"),
  );
  const text = createElement("div", {}, title, createElement("p", {}, report.texts[message]));
  return createElement("article", { class: isFailure ? "failed" : "notice" }, text);
}

function createOrganCard([organ, names]) {
  const contourCount = names.reduce((sum, [, count]) => sum + count, 0);
  const counts = `${formatQuantity(contourCount, "contour")} · ${formatQuantity(names.length, "spelling")}`;
  const tags = names.map(([name, count]) =>
    createElement("span", { class: "tag" }, `${formatName(name)} × ${formatCount(count)}`),
  );
  return createElement(
    "article",
    { class: "organ" },
    createElement("div", {}, createTitle(organ), createHint(counts)),
    createElement("div", {}, ...tags),
  );
}
