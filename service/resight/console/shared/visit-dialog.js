// A closer look at a visit: its crops, large, beside a picture of the person to compare them with.

import { ask } from "./dialog.js";
import { html } from "./dom.js";
import { cameraName, count, span } from "./format.js";
import { cropThumbnail } from "./thumbnail.js";

const MOST_SHOWN = 200;

export const visitSize = ({ crop_ids: cropIds, complete = true }) =>
  complete ? count(cropIds.length, "crop") : "long stay";

export function showVisit(visit, reference) {
  const { camera_id: camera, crop_ids: cropIds, first_seen, last_seen } = visit;
  const step = Math.ceil(cropIds.length / MOST_SHOWN);
  const strip = cropIds.filter((_, place) => place % step === 0).map((cropId) => cropThumbnail(cropId, camera));
  return ask({
    title: cameraName(camera),
    wide: cropIds.length > (reference ? 1 : 2),
    dismiss: "Close",
    content: [
      html("p", { class: "muted" }, `${span(first_seen, last_seen)} · ${visitSize(visit)}`),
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
