// Creating elements and formatting values.

const SVG_TAGS = ["svg", "path", "circle"];

const getElement = (id) => document.getElementById(id);
const formatCount = (count) => (count ?? 0).toLocaleString("en");
const formatQuantity = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
const formatPercent = (fraction) => `${Math.floor(1000 * fraction) / 10}%`;
const formatVolume = (volumeCc) => volumeCc.toFixed(volumeCc < 1 ? 2 : volumeCc < 100 ? 1 : 0);
const formatName = (name) => name || "(no name)";

// A string child becomes a text node, so a name is never parsed as markup. A function is an event listener.
function createElement(tag, attributes, ...children) {
  const isSvg = SVG_TAGS.includes(tag);
  const element = isSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(key, value);
    else element.setAttribute(key, value);
  }
  element.append(...children.filter(Boolean));
  return element;
}

function createBar(label, fraction, valueText) {
  const track = createElement("div", {}, createElement("i", { style: `width: ${100 * fraction}%` }));
  return createElement(
    "div",
    { class: "bar" },
    createElement("span", {}, label),
    track,
    createElement("span", {}, valueText),
  );
}

function createToggle(value, label, count, isPressed, onClick) {
  const attributes = { value, "aria-pressed": isPressed, click: onClick };
  return createElement("button", attributes, label, " ", createElement("small", {}, formatCount(count)));
}
