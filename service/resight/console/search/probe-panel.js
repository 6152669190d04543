// The views of the person that the search uses.

import { button, link } from "../shared/controls.js";
import { html } from "../shared/dom.js";
import { timeElement } from "../shared/format.js";
import { icon } from "../shared/icons.js";
import { badge } from "../shared/states.js";
import { blobThumbnail, cropThumbnail } from "../shared/thumbnail.js";
import { myVerdict, sightingOf } from "../shell/cases.js";
import { search, setProbes } from "./model.js";
import { describePicture } from "./picture-dialog.js";
import { pickPictures } from "./pictures.js";
import { confirm } from "./verdicts.js";

async function edit(probe) {
  const edited = await describePicture(probe);
  if (edited) setProbes(search.probes.map((other) => (other === probe ? edited : other)));
}

function nextStep(probe) {
  if (probe.file) return link(probe.camera && probe.time ? "Edit" : "Add camera and time", () => edit(probe));
  if (myVerdict(sightingOf(probe.cropId)) === "confirmed") return badge("good", "Confirmed", "check");
  return link("Add to the timeline", () => confirm(probe, [probe.cropId]));
}

function probeRow(probe, index) {
  const title = probe.camera || probe.file.name || "Picture";
  return html(
    "li",
    { class: "probe" },
    probe.file ? blobThumbnail(probe.preview, "Your picture") : cropThumbnail(probe.cropId, probe.camera),
    html(
      "div",
      { class: "probe-text small" },
      html("h3", { class: "truncate", title }, title),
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
    html("div", { class: "row spread" }, html("h2", {}, "Person"), any && link("Clear", () => setProbes([]))),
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
