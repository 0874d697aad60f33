// Navigation, the keyboard and the header.

const PAGE_SIZE = 25;

// Selected when the tab, filter or search changes, so that a decision does not move the items under the cursor.
let selectedItems = [];

function showTab(tab, spelling = null, filter = Object.keys(VIEWS[tab].filters ?? {})[0]) {
  Object.assign(state, { tab, spelling, filter });
  const visibleViews = Object.entries(VIEWS).filter(([, view]) => view.count || view.isAlwaysShown);
  getElement("tabs").replaceChildren(
    ...visibleViews.map(([value, view]) =>
      createToggle(value, view.label, view.count, value === tab, () => showTab(value)),
    ),
  );
  getElement("description").textContent = spelling
    ? `The structures named ${spelling.variants[0]}.`
    : VIEWS[tab].description;
  getElement("shortcuts").hidden = !VIEWS[tab].isReviewable;
  getElement("search").value = "";
  selectItems();
}

function selectItems(filter = state.filter) {
  state.filter = filter;
  const view = VIEWS[state.tab];
  const query = getElement("search").value.trim().toLowerCase();
  const items = view.getItems().filter((item) => !query || view.getSearchText(item).toLowerCase().includes(query));
  selectedItems = view.filters ? items.filter(view.filters[filter][1]) : items;
  renderFilters(items);
  showPage(0);
}

function renderFilters(items) {
  const toggles = Object.entries(VIEWS[state.tab].filters ?? {}).flatMap(([value, [label, predicate]]) => {
    const count = items.filter(predicate).length;
    return count || value === state.filter
      ? [createToggle(value, label, count, value === state.filter, () => selectItems(value))]
      : [];
  });
  getElement("filters").replaceChildren(...toggles);
}

function showPage(page) {
  state.page = page;
  const start = page * PAGE_SIZE;
  const items = selectedItems.slice(start, start + PAGE_SIZE);
  getElement("items").replaceChildren(...VIEWS[state.tab].createPage(items));
  const range = `${formatCount(start + 1)}–${formatCount(start + items.length)} of ${formatCount(selectedItems.length)}`;
  getElement("position").textContent = items.length ? range : "Nothing to list";
  getElement("previous").disabled = start === 0;
  getElement("next").disabled = start + PAGE_SIZE >= selectedItems.length;
}

function turnPage(step) {
  showPage(state.page + step);
  getElement("description").scrollIntoView();
}

function moveFocus(card, step) {
  const items = getElement("items");
  let target = card ? (step > 0 ? card.nextElementSibling : card.previousElementSibling) : items.firstElementChild;
  if (!target && !getElement(step > 0 ? "next" : "previous").disabled) {
    turnPage(step);
    target = step > 0 ? items.firstElementChild : items.lastElementChild;
  }
  (target ?? card)?.focus({ preventScroll: true });
  target?.scrollIntoView({ block: "nearest" });
}

function handleKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const card = event.target.closest("article");
  if (event.target.matches("input")) {
    if (event.key !== "Escape") return;
    card?.dispatchEvent(new Event("revert"));
    return card ? card.focus() : event.target.blur();
  }
  const focusNext = () => moveFocus(card, 1);
  const focusPrevious = () => moveFocus(card, -1);
  // Auto-repeat must not decide structures that the reviewer has not seen.
  const clickButton = (selector) => () => event.repeat || card?.querySelector(selector)?.click();
  const reviewActions = {
    j: focusNext,
    arrowdown: focusNext,
    k: focusPrevious,
    arrowup: focusPrevious,
    a: clickButton(".accept"),
    r: clickButton(".reject"),
    u: clickButton(".undo"),
    n: () => card?.querySelector("input").focus(),
  };
  const actions = {
    ...(VIEWS[state.tab].isReviewable ? reviewActions : {}),
    d: () => event.repeat || getElement("download").click(),
    "/": () => getElement("search").focus(),
  };
  const action = actions[event.key.toLowerCase()];
  if (action) event.preventDefault();
  action?.();
}

function handleDecision({ target: card, detail }) {
  renderDecisionCount();
  if (state.tab === "spellings" && !getElement("search").value) renderFilters(spellings);
  if (detail.shouldAdvance) moveFocus(card, 1);
  else if (document.activeElement.matches(".undo")) card.focus();
}

function renderDecisionCount() {
  const decidedSpellings = spellings.filter((spelling) => decisions.has(spelling.key));
  const openCount = decidedSpellings.reduce(
    (sum, spelling) => sum + spelling.open_count,
    decisions.size - decidedSpellings.length,
  );
  const scopeText = decidedSpellings.length ? `, for ${formatQuantity(openCount, "structure")}` : "";
  getElement("decision-count").textContent = formatQuantity(decisions.size, "decision") + scopeText;
  getElement("download").disabled = !decisions.size;
}

function renderHeader() {
  const { counts, is_dry_run: isDryRun } = report;
  const renamedText = `${formatCount(counts.renamed)} ${isDryRun ? "to rename (dry run)" : "renamed"}`;
  const totals = getElement("totals");
  totals.append(
    `${formatQuantity(counts.sets, "set")} · ${formatQuantity(counts.structures, "structure")} · ${renamedText}`,
  );
  const conflictCount = structures.filter(({ category }) => category === "swapped" || category === "conflict").length;
  const failureCount = report.problems.filter(([, isFailure]) => isFailure).length;
  for (const [count, noun, tab] of [
    [conflictCount, "conflict", "structures"],
    [failureCount, "failure", "problems"],
  ]) {
    if (count)
      totals.append(
        createElement("button", { class: "badge conflict", click: () => showTab(tab) }, formatQuantity(count, noun)),
      );
  }
  for (const [label, count] of [
    ["Before", counts.compliant_before],
    [isDryRun ? "Would be" : "After", counts.compliant_after],
  ]) {
    const fraction = count / counts.assessed || 0;
    getElement("compliance").append(createBar(label, fraction, formatPercent(fraction)));
  }
  const namesText = report.show_names
    ? "This page shows full names, so treat it as patient data."
    : "* stands for a part of a name that may identify a patient; --show-names shows it.";
  getElement("identity").textContent = `${namesText} ${report.table_name} gives the path of each set.`;
  getElement("about").textContent =
    `ContourClassifier ${report.release}, model ${report.models.join(", ")}. Research software, not a medical device.`;
}

renderHeader();
renderDecisionCount();
showTab(spellings.length ? "spellings" : "structures");
getElement("valid-names").append(...report.valid_names.map((value) => createElement("option", { value })));
getElement("items").addEventListener("decide", handleDecision);
getElement("search").addEventListener("input", () => selectItems());
getElement("previous").addEventListener("click", () => turnPage(-1));
getElement("next").addEventListener("click", () => turnPage(1));
getElement("download").addEventListener("click", () => {
  downloadDecisions();
  getElement("next-step").hidden = false;
});
document.addEventListener("keydown", handleKey);
