// A closer look at a visit: its crops, large.

import { ask } from "./dialog.js";
import { html } from "./dom.js";
import { count, span } from "./format.js";
import { cropThumbnail } from "./thumbnail.js";

export function showVisit({ camera_id: camera, crop_ids: cropIds, first_seen, last_seen }) {
  const strip = cropIds.map((cropId) => cropThumbnail(cropId, camera));
  return ask({
    title: camera,
    wide: cropIds.length > 2,
    dismiss: "Close",
    content: [
      html("p", { class: "muted" }, `${span(first_seen, last_seen)} · ${count(cropIds.length, "crop")}`),
      html("div", { class: "strip scrolls", tabindex: 0, role: "group", "aria-label": "Crops of this visit" }, strip),
    ],
  });
}
