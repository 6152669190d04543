// The sightings as a list, with who reviewed each and the time between them.

import { dropCrops } from "../search/model.js";
import { button } from "../shared/controls.js";
import { html } from "../shared/dom.js";
import { cameraName, count, duration, list, secondsBetween, span } from "../shared/format.js";
import { session } from "../shared/session.js";
import { badge } from "../shared/states.js";
import { cropThumbnail, storedThumbnail } from "../shared/thumbnail.js";
import { showVisit } from "../shared/visit-dialog.js";
import { myVerdict, review, timelineSightings } from "../shell/cases.js";

const SHOWN_CROPS = 3;
const STATUSES = {
  verified: ["good", "Verified", "verified"],
  confirmed: ["info", "Needs a second check"],
  disputed: ["warn", "Disputed", "alert"],
};

function reviewers({ reviews }) {
  const said = (verdict, word) => {
    const names = reviews.filter((one) => one.verdict === verdict).map(({ reviewer }) => reviewer);
    return names.length ? `${word} by ${list(names)}. ` : "";
  };
  return said("confirmed", "Confirmed") + said("rejected", "Rejected");
}

function actions(sighting, redraw) {
  const give = (verdict) => async () => {
    await review(sighting.crop_ids, verdict);
    if (verdict !== "confirmed") dropCrops(sighting.crop_ids);
    redraw();
  };
  const options = (place, symbol) => ({ kind: "compact", symbol, "data-focus": `${place} ${sighting.crop_id}` });
  if (myVerdict(sighting))
    return button("Withdraw my review", give(null), { ...options("first"), kind: "compact quiet" });
  return [
    button("Confirm", give("confirmed"), options("first", "check")),
    button("Reject", give("rejected"), options("second", "cross")),
  ];
}

function gap(previous, sighting) {
  if (!previous) return "";
  const last = cameraName(previous.camera_id);
  const seconds = secondsBetween(previous.last_seen, sighting.first_seen);
  return seconds < 0 ? ` · overlaps ${last}` : ` · ${duration(seconds)} after ${last}`;
}

/** What to compare a sighting with: the case's first picture, or else another of its sightings. */
function reference(sighting) {
  const [picture] = session.case.probes;
  if (picture) return storedThumbnail(picture);
  const other = timelineSightings().find((one) => one !== sighting && one.status !== "disputed");
  return other && cropThumbnail(other.crop_id, other.camera_id);
}

function row(sighting, number, previous, redraw) {
  const { camera_id: camera, crop_ids: cropIds } = sighting;
  const crops = cropIds.slice(0, SHOWN_CROPS).map((cropId) => cropThumbnail(cropId, camera));
  return html(
    "li",
    { class: "sighting" },
    html("span", { class: `step ${sighting.status}` }, number),
    html(
      "button",
      {
        type: "button",
        class: "plain crops",
        "aria-label": `Enlarge sighting ${number}`,
        onclick: () => showVisit(sighting, reference(sighting)),
      },
      crops,
    ),
    html(
      "div",
      {},
      html("div", { class: "row" }, html("h3", {}, cameraName(camera)), badge(...STATUSES[sighting.status])),
      html("p", {}, span(sighting.first_seen, sighting.last_seen)),
      html("p", { class: "muted small" }, count(cropIds.length, "crop") + gap(previous, sighting)),
      html("p", { class: "muted small" }, reviewers(sighting)),
    ),
    html("div", { class: "row" }, actions(sighting, redraw)),
  );
}

/** `sightings` come earliest first. */
export function sightingList(sightings, latestFirst, redraw) {
  const rows = sightings.map((sighting, index) => row(sighting, index + 1, sightings[index - 1], redraw));
  return html("ol", { "aria-label": "Sightings" }, latestFirst ? rows.reverse() : rows);
}
