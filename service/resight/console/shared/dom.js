// Builds elements. Strings only ever become text nodes, so nothing that a user typed is read as markup.

function build(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(node.style, value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, children);
}

export const html = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Replace a node's children. Lists are flattened; null, false and "" are left out. */
export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

/**
 * As fill, but keyboard focus stays on the control with the same data-focus, which reads "kind" or "kind id".
 * If that control is gone, focus goes to the one of its kind that took its place.
 */
export function refill(node, ...children) {
  const before = document.activeElement.closest("[data-focus]");
  if (!before || !node.contains(before)) return void fill(node, children);
  const kind = ({ dataset }) => dataset.focus.split(" ")[0];
  const alike = () => [...node.querySelectorAll("[data-focus]")].filter((control) => kind(control) === kind(before));
  const position = alike().indexOf(before);
  fill(node, children);
  const after = alike();
  const same = after.find((control) => control.dataset.focus === before.dataset.focus);
  (same ?? after[position] ?? after.at(-1))?.focus({ preventScroll: true });
}
