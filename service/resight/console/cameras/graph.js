// Cameras as points, joined where people go directly from one to the other.

import { chart, scale, shorten } from "../shared/chart.js";
import { svg } from "../shared/dom.js";
import { cameraName, count, duration } from "../shared/format.js";
import { layOut } from "./layout.js";

const MARGIN = { x: 64, y: 34 };
const LINES_EACH = 2;
const MOST_LABELLED = 16;
const SHORTEST_LABELLED = 80;
// A journey that is about as quick by way of a third camera is drawn as those two.
const DETOUR = 1.25;

function direct(cameras, pairs) {
  const seconds = new Map(cameras.map((camera) => [camera, new Map()]));
  for (const {
    cameras: [one, other],
    seconds: typical,
  } of pairs) {
    seconds.get(one).set(other, typical);
    seconds.get(other).set(one, typical);
  }
  return pairs.filter(({ cameras: [one, other], seconds: whole }) =>
    [...seconds.get(one)].every(([via, first]) => {
      const second = seconds.get(via).get(other) ?? Infinity;
      return Math.max(first, second) >= whole || first + second > DETOUR * whole;
    }),
  );
}

/** `pairs` come busiest first. */
function busiest(cameras, pairs) {
  const kept = cameras.flatMap((camera) => pairs.filter((pair) => pair.cameras.includes(camera)).slice(0, LINES_EACH));
  return [...new Set(kept)];
}

/** Spread one coordinate of the points over a length. A nearly straight line stays so. */
function spread(points, axis, length) {
  const extent = (name) => [
    Math.min(...points.map((point) => point[name])),
    Math.max(...points.map((point) => point[name])),
  ];
  const [[least, most], [left, right]] = [extent(axis), extent("x")];
  const half = Math.max(most - least, (right - left) / 4) / 2;
  return scale((least + most) / 2 - half, (least + most) / 2 + half, MARGIN[axis], length - MARGIN[axis]);
}

export function graph(cameras, pairs, choose) {
  const drawn = busiest(cameras, direct(cameras, pairs));
  const ends = (pair) => pair.cameras.map((camera) => cameras.indexOf(camera));
  // The logarithm keeps one long walk from squeezing all the short ones together.
  const points = layOut(
    cameras.length,
    drawn.map((pair) => [...ends(pair), Math.log(pair.seconds + 10)]),
  );
  const height = Math.max(300, 100 * Math.sqrt(cameras.length));
  const shapes = new Map();
  let chosen;

  function highlight(pair) {
    chosen = pair;
    for (const [part, shape] of shapes) shape.classList.toggle("chosen", part === pair || pair.cameras.includes(part));
  }

  function draw(width) {
    const [across, down] = [spread(points, "x", width), spread(points, "y", height)];
    const placed = points.map(({ x, y }) => ({ x: across(x), y: down(y) }));
    shapes.clear();
    for (const pair of drawn) {
      const [from, to] = ends(pair).map((index) => placed[index]);
      const line = { x1: from.x, y1: from.y, x2: to.x, y2: to.y };
      const middle = { x: (from.x + to.x) / 2, y: (from.y + to.y) / 2 + 4 };
      const parts = [
        svg(
          "title",
          {},
          `${pair.cameras.map(cameraName).join(" ↔ ")}: ${duration(pair.seconds)}, ${count(pair.samples, "transit")}`,
        ),
        svg("line", { ...line, class: "reach" }),
        svg("line", { ...line, "stroke-width": 1.5 + 3 * Math.sqrt(pair.samples / (pairs[0].samples || 1)) }),
        drawn.length <= MOST_LABELLED &&
          Math.hypot(to.x - from.x, to.y - from.y) > SHORTEST_LABELLED &&
          svg("text", middle, duration(pair.seconds)),
      ];
      shapes.set(pair, svg("g", { class: "edge", onclick: () => choose(pair) }, parts));
    }
    cameras.forEach((camera, index) => {
      const { x, y } = placed[index];
      const label = svg(
        "text",
        { class: "name", x, y: y < height / 2 ? y - 15 : y + 24 },
        shorten(cameraName(camera), 18),
      );
      shapes.set(
        camera,
        svg("g", { class: "node" }, svg("title", {}, camera), svg("circle", { cx: x, cy: y, r: 8 }), label),
      );
    });
    highlight(chosen);
    return [...shapes.values()];
  }

  const element = chart("Camera graph", height, draw);
  element.classList.toggle("crowded", drawn.length > MOST_LABELLED);
  return { element, highlight };
}
