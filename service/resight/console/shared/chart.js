// A chart that is drawn at its real width, so that its text keeps its size.

import { fill, html, svg } from "./dom.js";

/** `draw(width)` returns the shapes. */
export function chart(label, height, draw) {
  const picture = svg("svg", { class: "chart", height, role: "group", "aria-label": label });
  const frame = html("div", {}, picture);
  new ResizeObserver(() => frame.clientWidth && fill(picture, draw(frame.clientWidth))).observe(frame);
  return frame;
}

/** SVG text does not end in an ellipsis by itself. */
export const shorten = (text, letters) =>
  [...text].length > letters ? `${[...text].slice(0, letters - 1).join("")}…` : text;

/** Maps the range from `first` to `last` onto that from `start` to `end`. */
export const scale = (first, last, start, end) => (value) => start + ((value - first) / (last - first)) * (end - start);
