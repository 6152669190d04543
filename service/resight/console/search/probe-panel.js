// The views of the person that the search uses.

import { button, link } from "../shared/controls.js";
import { html } from "../shared/dom.js";
import { cameraName, timeElement } from "../shared/format.js";
import { icon } from "../shared/icons.js";
import { myVerdict, sightingOf } from "../shell/cases.js";
import { search, setProbes } from "./model.js";
import { describePicture } from "./picture-dialog.js";
import { pickPictures } from "./pictures.js";
import { probeThumbnail } from "./probe.js";
import { confirm } from "./verdicts.js";

async function edit(probe) {
  const edited = await describePicture(probe);
  if (edited) setProbes(search.probes.map((other) => (other === probe ? edited : other)));
}

const isConfirmed = ({ cropId }) => myVerdict(sightingOf(cropId)) === "confirmed";

function nextStep(probe) {
  if (probe.file) return link(probe.camera && probe.time ? "Edit" : "Add camera and time", () => edit(probe));
  return !isConfirmed(probe) && link("Add to the timeline", () => confirm(probe, [probe.cropId]));
}

function probeRow(probe, index) {
  const title = probe.camera ? cameraName(probe.camera) : probe.file.name || "Picture";
  return html(
    "li",
    { class: "probe" },
    probeThumbnail(probe),
    html(
      "div",
      { class: "probe-text small" },
      html(
        "header",
        {},
        html("h3", { class: "truncate", title }, title),
        isConfirmed(probe) && html("span", { role: "img", title: "Confirmed" }, icon("check")),
      ),
      probe.time && html("span", { class: "muted" }, timeElement(probe.time)),
      nextStep(probe),
    ),
    button(null, () => setProbes(search.probes.filter((other) => other !== probe)), {
      kind: "quiet compact",
      symbol: "cross",
      title: "Leave out of the search",
      "aria-label": `Leave out probe ${index + 1}`,
      "data-focus": `probe ${index}`,
    }),
  );
}

export function probePanel() {
  const any = search.probes.length > 0;
  return [
    html(
      "div",
      { class: "row spread" },
      html(
        "h2",
        {},
        "Person",
        search.probes.length > 1 && html("span", { class: "muted" }, ` · ${search.probes.length} views`),
      ),
      any && link("Clear", () => setProbes([])),
    ),
    any && html("ul", { class: "probes", "aria-label": "Probes" }, search.probes.map(probeRow)),
    html(
      "button",
      { type: "button", class: `plain drop ${any ? "" : "tall"}`, onclick: pickPictures, "data-focus": "pick" },
      icon("image"),
      html("span", { class: "link" }, any ? "Add another view" : "Choose a picture"),
      !any && html("span", { class: "muted small" }, "or drop or paste one anywhere"),
    ),
  ];
}
