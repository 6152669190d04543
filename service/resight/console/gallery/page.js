// Browsing the gallery by camera and time.

import { cameraIds, get, underCase } from "../shared/api.js";
import { button, cameraSelect, field, select, timeInput } from "../shared/controls.js";
import { html } from "../shared/dom.js";
import { cameraName, clock, count, fromInput, longDay, timeElement, zone } from "../shared/format.js";
import { empty, load, toastError } from "../shared/states.js";
import { cropThumbnail } from "../shared/thumbnail.js";
import { showCrop } from "./crop-dialog.js";

const PAGE = 96;
const ORDERS = [
  ["newest", "Latest first"],
  ["oldest", "Earliest first"],
];

const filters = { camera: "", since: "", until: "", order: "newest" };

function tile(crop) {
  return html(
    "button",
    { type: "button", class: "plain tile", title: crop.camera_id, onclick: () => showCrop(crop) },
    cropThumbnail(crop.id, crop.camera_id),
    html("strong", { class: "truncate" }, cameraName(crop.camera_id)),
    html("span", { class: "muted" }, timeElement(crop.timestamp, clock(crop.timestamp))),
  );
}

function nothing() {
  const filtered = filters.camera || filters.since || filters.until;
  const state = filtered
    ? empty("grid", "No crops here", "Nothing was captured by that camera in that time. Widen the filters.")
    : empty("grid", "The gallery is empty", "Crops appear here once a pipeline posts them, or after “resight import”.");
  return html("div", { class: "panel" }, state);
}

async function listing() {
  const query = {
    ...underCase(),
    camera_id: filters.camera,
    since: fromInput(filters.since),
    until: fromInput(filters.until, { later: true }),
    order: filters.order,
    limit: PAGE,
  };
  const tiles = html("div", { class: "tiles" });
  const more = button("Show more", async () => append(await get("gallery", { ...query, cursor }))?.focus());
  let cursor;
  let lastDay;

  function append({ crops, next }) {
    const added = crops.map(tile);
    crops.forEach(({ timestamp }, index) => {
      if (longDay(timestamp) !== lastDay) tiles.append(html("h2", {}, (lastDay = longDay(timestamp))));
      tiles.append(added[index]);
    });
    cursor = next;
    more.hidden = !next;
    return added[0];
  }

  const first = await get("gallery", query);
  if (!append(first)) return nothing();
  return [
    html("p", { class: "muted", role: "status" }, `${count(first.total, "crop")}. Times are ${zone()}.`),
    tiles,
    html("div", { class: "more" }, more),
  ];
}

export function galleryPage() {
  const content = html("div", { class: "stack" });
  const show = () => load(content, "the gallery", listing);
  const bound = (name) => ({ value: filters[name], onchange: ({ target }) => (filters[name] = target.value) });
  const camera = cameraSelect([], "All cameras", bound("camera"));
  cameraIds().then((ids) => camera.replaceWith(cameraSelect(ids, "All cameras", bound("camera"))), toastError);

  function onsubmit(event) {
    event.preventDefault();
    show();
  }

  show();
  return html(
    "div",
    { class: "stack" },
    html("h1", {}, "Gallery"),
    html(
      "form",
      { class: "panel toolbar", onsubmit, onchange: ({ target }) => target.matches("select") && show() },
      field("Camera", camera),
      field("From", timeInput(bound("since"))),
      field("Until", timeInput(bound("until"))),
      field("Order", select(ORDERS, bound("order"))),
      html("button", { class: "button primary" }, "Show"),
    ),
    content,
  );
}
