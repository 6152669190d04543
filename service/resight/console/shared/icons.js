// Line icons on a 24-unit grid.

import { svg } from "./dom.js";

const circle = (x, y, radius) =>
  `M${x - radius} ${y}a${radius} ${radius} 0 1 0 ${2 * radius} 0a${radius} ${radius} 0 1 0 ${-2 * radius} 0`;

const PATHS = {
  alert: "M12 3.5 2.5 20h19zM12 10v4M12 17h.01",
  camera: "M3 7h12v10H3zM15 11l6-3v8l-6-3",
  check: "M5 12.5l4.5 4.5L19 7.5",
  cross: "M6 6l12 12M18 6 6 18",
  download: "M12 4v11M7 11l5 5 5-5M5 20h14",
  folder: "M3 5h6l2 3h10v11H3z",
  grid: "M4 4h6v6H4zM14 4h6v6h-6zM4 14h6v6H4zM14 14h6v6h-6z",
  image: `M3 4h18v16H3zM3 17l6-5 4 3 3-2 5 4${circle(15.5, 8.5, 1)}`,
  info: `${circle(12, 12, 9)}M12 11v5M12 8h.01`,
  leave: "M10 4H5v16h5M10 12h10M16 8l4 4-4 4",
  lock: "M5 11h14v9H5zM8 11V8a4 4 0 0 1 8 0v3",
  route: `${circle(5, 18, 2)}${circle(19, 6, 2)}M7 18h8a3 3 0 0 0 0-6H9a3 3 0 0 1 0-6h8`,
  search: `${circle(10.5, 10.5, 6.5)}M15.5 15.5 20 20`,
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  verified: "M12 3 4.5 6v6c0 4.5 3 7.5 7.5 9 4.5-1.5 7.5-4.5 7.5-9V6zM9 12l2 2 4-4",
};

export const icon = (name) =>
  svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));
