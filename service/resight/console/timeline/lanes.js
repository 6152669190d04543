// The journey as a chart: a lane for each camera, time running to the right.

import { chart, scale, shorten } from "../shared/chart.js";
import { svg } from "../shared/dom.js";
import { cameraName, clock, day, offsetAt, span } from "../shared/format.js";

const LANE = 38;
const AXIS = 24;
const LABEL_LETTERS = 20;
const TICK_SPACING = 110;
const [SECOND, MINUTE, HOUR, DAY] = [1e3, 6e4, 36e5, 864e5];
const STEPS = [
  ...[5, 15, 30].map((n) => n * SECOND),
  ...[1, 2, 5, 15, 30].map((n) => n * MINUTE),
  ...[1, 3, 6, 12].map((n) => n * HOUR),
  ...[1, 2, 7, 30, 90, 365].map((n) => n * DAY),
];

const milliseconds = (time) => new Date(time).getTime();

function ticks(first, last, most) {
  const step = STEPS.find((size) => (last - first) / size <= most) ?? STEPS.at(-1);
  const offset = offsetAt(first);
  const start = Math.ceil((first + offset) / step) * step - offset;
  const label = (time) =>
    step >= DAY || clock(time) === "00:00:00" ? day(time) : clock(time).slice(0, step < MINUTE ? 8 : 5);
  const times = Array.from({ length: Math.floor((last - start) / step) + 1 }, (_, index) => start + index * step);
  return times.map((time) => [time, label(time)]);
}

export function lanes(sightings) {
  const cameras = [...new Set(sightings.map(({ camera_id }) => camera_id))];
  const height = cameras.length * LANE;
  const y = (camera) => (cameras.indexOf(camera) + 0.5) * LANE;
  const times = sightings.flatMap(({ first_seen, last_seen }) => [first_seen, last_seen].map(milliseconds));
  const margin = Math.max((Math.max(...times) - Math.min(...times)) * 0.05, 10 * SECOND);
  const [first, last] = [Math.min(...times) - margin, Math.max(...times) + margin];
  const left = 20 + 7.5 * Math.min(LABEL_LETTERS, Math.max(...cameras.map((camera) => cameraName(camera).length)));

  return chart("Sightings by camera and time", height + AXIS, (width) => {
    const x = scale(first, last, left, width - 24);
    const ends = ({ first_seen, last_seen }) => [first_seen, last_seen].map((time) => x(milliseconds(time)));
    const tick = ([time, label]) => [
      svg("line", { class: "rule", x1: x(time), x2: x(time), y2: height }),
      svg("text", { x: x(time), y: height + 17, "text-anchor": "middle" }, label),
    ];
    const lane = (camera) => [
      svg("rect", { class: "lane", x: left, y: y(camera) - 14, width: width - left, height: 28, rx: 6 }),
      svg(
        "text",
        { class: "name", y: y(camera) + 4 },
        shorten(cameraName(camera), LABEL_LETTERS),
        svg("title", {}, camera),
      ),
    ];
    function mark(sighting, index) {
      const [start, end] = ends(sighting);
      const middle = y(sighting.camera_id);
      return svg(
        "g",
        { class: `mark ${sighting.status}` },
        svg("title", {}, `${cameraName(sighting.camera_id)}, ${span(sighting.first_seen, sighting.last_seen)}`),
        svg("rect", { x: start - 11, y: middle - 11, width: end - start + 22, height: 22, rx: 11 }),
        svg("text", { x: (start + end) / 2, y: middle + 4, "text-anchor": "middle" }, index + 1),
      );
    }
    const points = sightings.flatMap((sighting) =>
      ends(sighting).map((across) => `${across},${y(sighting.camera_id)}`),
    );
    return [
      cameras.map(lane),
      ticks(first, last, (width - left) / TICK_SPACING).map(tick),
      svg("polyline", { class: "path", points: points.join(" ") }),
      sightings.map(mark),
    ];
  });
}
