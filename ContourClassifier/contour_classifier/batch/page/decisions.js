// The reviewer's decisions: checking typed names, keeping them across a reload, and saving them as CSV.

const NEAREST_NAME_COUNT = 3;
const STORAGE_KEY = `contour-classifier-${readJson("report-id")}`;

// Key → { accept: "yes" | "no", newName, description }. Storage may be disabled; decisions then last until a reload.
const decisions = new Map(loadDecisions());

function loadDecisions() {
  try {
    return JSON.parse(localStorage.getItem(STORAGE_KEY)) ?? [];
  } catch {
    return [];
  }
}

function setDecision(key, decision) {
  if (decision) decisions.set(key, decision);
  else decisions.delete(key);
  try {
    // A description may hold a full name, which must not remain in the browser's storage.
    const entries = [...decisions].map(([storedKey, { accept, newName }]) => [storedKey, { accept, newName }]);
    localStorage.setItem(STORAGE_KEY, JSON.stringify(entries));
  } catch {
    window.onbeforeunload = (event) => event.preventDefault();
  }
}

const validNames = new Map(report.valid_names.map((name) => [name.toLowerCase(), name]));

// Returns the name in its standard letter case, or null. `batch --decisions` repeats the check with the full grammar.
function standardizeTypedName(text) {
  const name = text.trim();
  if (validNames.has(name.toLowerCase())) return validNames.get(name.toLowerCase());
  if (!/^[!-[\]-~]{1,16}$/.test(name)) return null;
  if (["z", "_", ...report.target_types].some((prefix) => name.startsWith(prefix))) return name;
  // A PRV, a partial or combined structure, or one with custom text or a number, whose root may be truncated.
  const firstWord = name.match(/^[A-Z][A-Za-z]*/)?.[0];
  const isComposed =
    firstWord && /_PRV|[~^+\d-]/.test(name) && report.valid_names.some((valid) => valid.includes(firstWord));
  return isComposed ? name : null;
}

function computeEditDistance(source, target) {
  let distances = Array.from({ length: target.length + 1 }, (_, index) => index);
  for (let row = 0; row < source.length; row++) {
    const next = [row + 1];
    for (let column = 0; column < target.length; column++) {
      const substitution = distances[column] + (source[row] === target[column] ? 0 : 1);
      next.push(Math.min(substitution, distances[column + 1] + 1, next[column] + 1));
    }
    distances = next;
  }
  return distances.at(-1);
}

function findNearestNames(text) {
  const ranked = [...validNames].map(([key, name]) => [computeEditDistance(text.trim().toLowerCase(), key), name]);
  return ranked
    .sort((a, b) => a[0] - b[0])
    .slice(0, NEAREST_NAME_COUNT)
    .map(([, name]) => name);
}

// The apostrophe keeps a spreadsheet from evaluating the cell, as in tables/delimited.py.
const formatCsvCell = (text = "") => `"${text.replace(/^(?='*(\s*[=+\-@]|[\t\r]))/, "'").replaceAll('"', '""')}"`;

function downloadDecisions() {
  const rows = [...decisions].map(([key, { accept, newName, description }]) => [key, accept, newName, description]);
  const lines = [["key", "accept", "new_name", "description"], ...rows].map((row) => `${row.map(formatCsvCell)}\r\n`);
  const url = URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" }));
  createElement("a", { href: url, download: "decisions.csv" }).click();
}
