// The search's options. A change searches again at once.

import { cameraIds } from "../shared/api.js";
import { checkbox, field, link, select, timeInput } from "../shared/controls.js";
import { fill, html, refill } from "../shared/dom.js";
import { cameraName } from "../shared/format.js";
import { session } from "../shared/session.js";
import { defaultOptions, run, search } from "./model.js";

const TYPING_PAUSE_MILLISECONDS = 500;
const ORDERS = [
  ["score", "Best match"],
  ["newest", "Latest"],
];
const MINIMUMS = [
  ["", "Any"],
  ["0.1", "10% or more"],
  ["0.5", "50% or more"],
  ["0.9", "90% or more"],
];

let typing;

function set(changes, pause = 0) {
  Object.assign(search.options, changes);
  clearTimeout(typing);
  typing = setTimeout(run, pause);
}

const bound = (name, pause) => ({
  value: search.options[name],
  onchange: ({ target }) => set({ [name]: target.value }, pause),
});

function cameraChoices() {
  const choices = html("div", { class: "camera-choices" }, html("p", { class: "muted small" }, "Loading…"));
  const onchange = () => set({ cameras: [...choices.querySelectorAll(":checked")].map(({ value }) => value) });
  const choice = (camera) =>
    checkbox(cameraName(camera), { value: camera, checked: search.options.cameras.includes(camera), onchange });
  const say = (text) => html("p", { class: "muted small" }, text);
  cameraIds().then(
    (cameras) => fill(choices, cameras.length ? cameras.map(choice) : say("No camera has sent a crop yet.")),
    (error) => fill(choices, say(error.message)),
  );
  return html("fieldset", {}, html("legend", {}, "Only these cameras"), choices);
}

function longTerm() {
  const available = session.me.long_term;
  const onchange = ({ target }) => set({ longTerm: target.checked });
  const help = available ? "Long-term mode: also compares head and build." : "Long-term mode is off on this service.";
  return html(
    "div",
    {},
    checkbox("Clothes may have changed", { checked: search.options.longTerm, disabled: !available, onchange }),
    html("p", { class: "muted small hint" }, help),
  );
}

export function filterPanel() {
  const panel = html("section", { class: "panel stack", "aria-label": "Filters" });

  function reset() {
    set(defaultOptions());
    draw();
  }

  const draw = () =>
    refill(
      panel,
      html("div", { class: "row spread" }, html("h2", {}, "Filters"), link("Reset", reset, { "data-focus": "reset" })),
      html(
        "div",
        { class: "times" },
        field("From", timeInput(bound("since", TYPING_PAUSE_MILLISECONDS))),
        field("Until", timeInput(bound("until", TYPING_PAUSE_MILLISECONDS))),
      ),
      html(
        "div",
        { class: "pair" },
        field("Order", select(ORDERS, bound("order"))),
        field("Confidence", select(MINIMUMS, bound("minimum"))),
      ),
      cameraChoices(),
      longTerm(),
    );
  draw();
  return panel;
}
