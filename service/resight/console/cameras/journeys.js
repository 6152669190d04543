// The fitted travel times: the camera graph beside the curves of one pair.

import { post } from "../shared/api.js";
import { button, select } from "../shared/controls.js";
import { fill, html } from "../shared/dom.js";
import { byName, cameraName, list, moment } from "../shared/format.js";
import { session } from "../shared/session.js";
import { empty } from "../shared/states.js";
import { SOURCES, curves } from "./curves.js";
import { graph } from "./graph.js";

/** Join the two directions of each route. The best known pair comes first. */
function pairsOf(routes) {
  const between = routes.filter((route) => route.from_camera !== route.to_camera);
  const grouped = Map.groupBy(between, (route) => JSON.stringify([route.from_camera, route.to_camera].sort()));
  const pairs = [...grouped].map(([name, ways]) => ({
    cameras: JSON.parse(name),
    ways,
    samples: ways.reduce((sum, way) => sum + way.samples, 0),
    seconds: ways.reduce((best, way) => (way.samples > best.samples ? way : best)).typical_seconds,
  }));
  return pairs.sort((one, other) => other.samples - one.samples);
}

const refit = (label, reload, kind) =>
  session.me.role === "admin" && button(label, () => post("topology/fit", {}).then(reload), { kind });

function nothingLearnt({ shortfall }, reload) {
  const advice = shortfall?.advice ?? "They are learnt once enough people have passed between cameras.";
  const text = `${advice} Until then, searches rank by appearance.`;
  const state = empty("route", "No travel times yet", text, refit("Learn from the gallery now", reload, "primary"));
  return html("div", { class: "panel" }, state);
}

export function journeys(topology, cameras, reload) {
  const pairs = pairsOf(topology.routes);
  if (!pairs.length) return nothingLearnt(topology, reload);
  const detail = html("div", { class: "stack" });
  const choices = pairs.map((pair, index) => [String(index), pair.cameras.map(cameraName).join(" ↔ ")]);
  choices.sort(([, one], [, other]) => byName(one, other));
  const chooser = select(choices, { "aria-label": "Camera pair", onchange: () => choose(pairs[chooser.value]) });
  const ids = new Set([...cameras.map(({ camera_id }) => camera_id), ...pairs.flatMap((pair) => pair.cameras)]);
  const drawing = graph([...ids], pairs, choose);

  function choose(pair) {
    chooser.value = pairs.indexOf(pair);
    drawing.highlight(pair);
    fill(detail, curves(pair, topology.seconds));
  }

  choose(pairs[0]);
  const learnt = `Learnt from ${list(topology.sources.map((source) => SOURCES[source]))} on ${moment(topology.fitted_at)}.`;
  return html(
    "div",
    { class: "journeys" },
    html(
      "section",
      { class: "panel stack" },
      html("div", { class: "row spread" }, html("h2", {}, "Camera graph"), refit("Learn again", reload, "compact")),
      drawing.element,
      html("p", { class: "muted small" }, `Lines are each camera’s busiest direct journeys. ${learnt}`),
    ),
    html(
      "section",
      { class: "panel stack" },
      html("div", { class: "row spread" }, html("h2", {}, "Travel times"), html("div", { class: "chooser" }, chooser)),
      detail,
    ),
  );
}
