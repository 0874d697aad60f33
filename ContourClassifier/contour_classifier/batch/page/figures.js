// The drawings of a structure.

const MIN_VISIBLE_FRACTION = 0.12;

function createFigure(caption, [left, top, width, height], ...shapes) {
  const margin = Math.max(width, height) / 16;
  const viewBox = [left - margin, top - margin, width + 2 * margin, height + 2 * margin].join(" ");
  const drawing = createElement("svg", { viewBox, role: "img", "aria-label": caption }, ...shapes);
  return createElement("figure", {}, drawing, createElement("figcaption", {}, caption));
}

function createAxialFigure([widthMm, heightMm, columnCount, rowCount, path]) {
  const transform = `scale(${widthMm / columnCount} ${heightMm / rowCount})`;
  const outline = createElement("path", { class: "selected", d: path, transform });
  return createFigure(`axial, ${Math.round(widthMm)} × ${Math.round(heightMm)} mm`, [0, 0, widthMm, heightMm], outline);
}

// Seen from the front, the patient's left (+x) is on the right, and the head (+z) is at the top (-y).
function computeSilhouettePoints([minZ, maxZ, ...edges]) {
  const [leftSide, rightSide] = [0, 1].map((side) =>
    report.silhouette_levels.map((level, index) => [edges[2 * index + side], -(minZ + (maxZ - minZ) * level)]),
  );
  return [...leftSide, ...rightSide.reverse()];
}

function createSmoothPath(points, attributes) {
  const getMidpoint = (index) =>
    points.at(index).map((value, axis) => (value + points[(index + 1) % points.length][axis]) / 2);
  const curves = points.map((point, index) => `Q${point} ${getMidpoint(index)}`);
  return createElement("path", { ...attributes, d: `M${getMidpoint(-1)}${curves.join("")}` });
}

function computeBounds(points) {
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  const [left, top] = [Math.min(...xs), Math.min(...ys)];
  return [left, top, Math.max(...xs) - left || 1, Math.max(...ys) - top || 1];
}

function createFrontFigure({ front, context, isUnoriented }) {
  const [points, ...contextPoints] = [front, ...context].map(computeSilhouettePoints);
  const bounds = computeBounds([points, ...contextPoints].flat());
  const shapes = [
    ...contextPoints.map((organ) => createSmoothPath(organ, {})),
    createSmoothPath(points, { class: "selected" }),
  ];
  const [left, top, width, height] = computeBounds(points);
  const minSize = MIN_VISIBLE_FRACTION * Math.max(bounds[2], bounds[3]);
  if (Math.max(width, height) < minSize) {
    shapes.push(createElement("circle", { cx: left + width / 2, cy: top + height / 2, r: 0.6 * minSize }));
  }
  return createFigure(isUnoriented ? "orientation unknown" : "R ← front → L", bounds, ...shapes);
}

function createFigures(details) {
  const figures = [details.axial && createAxialFigure(details.axial), details.front && createFrontFigure(details)];
  return createElement("div", { class: "figures" }, ...figures);
}
