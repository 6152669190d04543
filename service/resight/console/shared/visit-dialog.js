// A closer look at a visit: its crops, large, beside a picture of the person to compare them with.

import { ask } from "./dialog.js";
import { html } from "./dom.js";
import { cameraName, count, span } from "./format.js";
import { cropThumbnail } from "./thumbnail.js";

export function showVisit({ camera_id: camera, crop_ids: cropIds, first_seen, last_seen }, reference) {
  const strip = cropIds.map((cropId) => cropThumbnail(cropId, camera));
  return ask({
    title: cameraName(camera),
    wide: cropIds.length > (reference ? 1 : 2),
    dismiss: "Close",
    content: [
      html("p", { class: "muted" }, `${span(first_seen, last_seen)} · ${count(cropIds.length, "crop")}`),
      html(
        "div",
        { class: "comparison" },
        reference && html("figure", {}, html("figcaption", {}, "The person"), reference),
        html(
          "figure",
          {},
          html("figcaption", {}, "This visit"),
          html("div", { class: "strip scrolls", tabindex: 0, role: "group", "aria-label": "Crops" }, strip),
        ),
      ),
    ],
  });
}
