// One crop, large, with what is known about it and a way to search from it.

import { addProbe, search, startFrom } from "../search/model.js";
import { cropProbe } from "../search/probe.js";
import { link } from "../shared/controls.js";
import { ask } from "../shared/dialog.js";
import { html } from "../shared/dom.js";
import { cameraName, timeElement } from "../shared/format.js";
import { cropThumbnail } from "../shared/thumbnail.js";

function facts(crop) {
  const rows = [
    ["Captured", timeElement(crop.timestamp)],
    ["Camera’s own clock", crop.original_timestamp !== crop.timestamp && timeElement(crop.original_timestamp)],
    ["Received", timeElement(crop.received_at)],
    ["Track", crop.track_id],
    ["External id", crop.external_id],
    ["Crop id", crop.id],
  ];
  const fact = ([name, value]) => html("div", {}, html("dt", { class: "muted small" }, name), html("dd", {}, value));
  return html("dl", { class: "stack" }, rows.filter(([, value]) => value).map(fact));
}

export async function showCrop(crop) {
  const choice = await ask({
    title: cameraName(crop.camera_id),
    confirm: "Search for this person",
    dismiss: "Close",
    submit: () => "start",
    content: (close) => [
      html("div", { class: "crop-details" }, cropThumbnail(crop.id, crop.camera_id), facts(crop)),
      search.probes.length > 0 && link("Add to the current search as another view", () => close("add")),
    ],
  });
  if (!choice) return;
  const probe = cropProbe({ ...crop, crop_id: crop.id });
  location.hash = "search";
  await (choice === "add" ? addProbe(probe) : startFrom([probe]));
}
