// How much each gap between two cameras speaks for one person, in each direction.

import { chart, scale } from "../shared/chart.js";
import { table } from "../shared/controls.js";
import { html, svg } from "../shared/dom.js";
import { cameraName, duration, number } from "../shared/format.js";

export const SOURCES = { gallery: "the gallery", labels: "labels", declared: "declared times", cases: "cases" };

const HEIGHT = 230;
const FRAME = { left: 40, right: 18, top: 8, bottom: 24 };
const GAPS = [0, 10, 30, 120, 600, 3600, 21_600, 86_400, 604_800];
const RATIOS = [0.1, 1, 10, 100];
const COLUMNS = [["Direction"], ["Typical", "number"], ["Transits", "number"], ["Mostly from"]];

// Even steps for seconds, then ever larger ones for minutes and hours.
const warp = (seconds) => Math.asinh(seconds / 10);

function plot(ways, seconds) {
  const longest = 6 * Math.max(...ways.map((way) => way.typical_seconds), 20);
  const end = Math.min(GAPS.find((gap) => gap >= longest) ?? Infinity, seconds.at(-1));
  const y = scale(Math.log(0.04), Math.log(120), HEIGHT - FRAME.bottom, FRAME.top);
  return chart("Travel-time curves", HEIGHT, (width) => {
    const along = scale(0, warp(end), FRAME.left, width - FRAME.right);
    const x = (gap) => along(warp(gap));
    const ratio = (times) => [
      svg("line", {
        class: times === 1 ? "neutral" : "rule",
        x1: x(0),
        x2: x(end),
        y1: y(Math.log(times)),
        y2: y(Math.log(times)),
      }),
      svg("text", { x: FRAME.left - 6, y: y(Math.log(times)) + 4, "text-anchor": "end" }, `${times}×`),
    ];
    const tick = (gap) => svg("text", { x: x(gap), y: HEIGHT - 5, "text-anchor": "middle" }, duration(gap));
    function line({ curve }, index) {
      const shown = seconds.flatMap((gap, at) => (gap >= 0 && gap <= end ? [`${x(gap)},${y(curve[at])}`] : []));
      return svg("polyline", { class: `curve way-${index}`, points: shown.join(" ") });
    }
    return [RATIOS.map(ratio), GAPS.filter((gap) => gap <= end).map(tick), ways.map(line)];
  });
}

const row = (way, index) => [
  [html("span", { class: `swatch way-${index}` }), `${cameraName(way.from_camera)} → ${cameraName(way.to_camera)}`],
  duration(way.typical_seconds),
  number(way.samples),
  SOURCES[way.source],
];

export const curves = ({ ways }, seconds) => [
  plot(ways, seconds),
  html(
    "p",
    { class: "muted small" },
    "How much more often one person shows this gap than two strangers do. 1× says nothing.",
  ),
  table(COLUMNS, ways.map(row)),
];
