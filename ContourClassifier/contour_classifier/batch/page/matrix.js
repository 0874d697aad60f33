// The table of sets and required structures. A row is [set index, one status code for each column, volumes].

const MATRIX_STATUSES = { p: "present", o: "outlier", c: "conflict", e: "empty", m: "missing" };

function createMatrixCell(code, volumeCc, name, range) {
  const status = MATRIX_STATUSES[code];
  const direction = status === "outlier" ? (volumeCc > range[0] ? "▲ " : "▼ ") : "";
  const text = "po".includes(code) ? direction + formatVolume(volumeCc) : status;
  const volumeText = "poc".includes(code) ? `, ${formatVolume(volumeCc)} cc` : "";
  const rangeText = range ? ` (expected ${formatVolume(range[1])}–${formatVolume(range[2])} cc)` : "";
  return createElement("td", { class: status, title: `${name}: ${status}${volumeText}${rangeText}` }, text);
}

function createMatrixTable(pageRows) {
  const { names, ranges, rows } = readJson("matrix");
  const createRow = (heading, cells) =>
    createElement("tr", {}, createElement("th", { scope: "row" }, heading), ...cells);
  const countPresent = (column) => rows.reduce((sum, [, codes]) => sum + "po".includes(codes[column]), 0);
  const head = createElement(
    "thead",
    {},
    createRow(
      "Set",
      names.map((name) => createElement("th", { scope: "col" }, createElement("span", {}, name))),
    ),
    createRow(
      "Present in",
      names.map((_, column) => createElement("td", {}, formatPercent(countPresent(column) / rows.length))),
    ),
    createRow(
      "Median, cc",
      ranges.map((range) => createElement("td", {}, range ? formatVolume(range[0]) : "–")),
    ),
  );
  const bodyRows = pageRows.map(([setIndex, codes, volumes]) =>
    createRow(
      formatSet(setIndex),
      names.map((name, column) => createMatrixCell(codes[column], volumes[column], name, ranges[column])),
    ),
  );
  return createElement(
    "div",
    { class: "matrix" },
    createElement("table", {}, head, createElement("tbody", {}, ...bodyRows)),
  );
}
