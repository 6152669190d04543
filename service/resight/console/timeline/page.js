// The open case: where the person was, in order, and what can be done with that.

import { button, select } from "../shared/controls.js";
import { html, refill } from "../shared/dom.js";
import { count, day, zone } from "../shared/format.js";
import { session } from "../shared/session.js";
import { empty, load } from "../shared/states.js";
import { storedThumbnail } from "../shared/thumbnail.js";
import { casePrompt, loadCase, timelineSightings } from "../shell/cases.js";
import { deleteCase, erasePerson, exportCase, holdCrops } from "./actions.js";
import { lanes } from "./lanes.js";
import { sightingList } from "./sightings.js";

const ORDERS = [
  ["earliest", "Earliest first"],
  ["latest", "Latest first"],
];

let order = "earliest";

function heading(sightings, redraw) {
  const { reference, opened_by, opened_at } = session.case;
  const cameras = new Set(sightings.map(({ camera_id }) => camera_id));
  const seen = `${count(sightings.length, "sighting")} on ${count(cameras.size, "camera")}`;
  const [any, admin] = [sightings.length > 0, session.me.role === "admin"];
  return html(
    "div",
    { class: "page-heading" },
    html(
      "div",
      {},
      html("h1", {}, reference),
      html(
        "p",
        { class: "muted" },
        `${any ? `${seen}. ` : ""}Opened by ${opened_by} on ${day(opened_at)}. Times are ${zone()}.`,
      ),
    ),
    html(
      "div",
      { class: "row" },
      admin &&
        any &&
        button("Erase…", () => erasePerson().then(redraw), { kind: "danger", symbol: "trash", "data-focus": "erase" }),
      admin && !any && button("Delete case…", deleteCase, { kind: "danger", symbol: "trash", "data-focus": "erase" }),
      any && button("Hold…", holdCrops, { symbol: "lock" }),
      button("Export", exportCase, { kind: "primary", symbol: "download" }),
    ),
  );
}

function storedProbes() {
  const { probes } = session.case;
  const pictures = probes.map(storedThumbnail);
  return (
    probes.length > 0 &&
    html(
      "section",
      { class: "panel stack" },
      html("h2", {}, "Searched with"),
      html("div", { class: "row stored" }, pictures),
    )
  );
}

function journey(sightings, redraw) {
  function onchange({ target }) {
    order = target.value;
    redraw();
  }

  const ordering = select(ORDERS, { value: order, onchange, "aria-label": "Order", "data-focus": "order" });
  return [
    html(
      "div",
      { class: "overview" },
      html("section", { class: "panel stack" }, html("h2", {}, "Across cameras"), lanes(sightings)),
      storedProbes(),
    ),
    html(
      "section",
      { class: "panel stack" },
      html("div", { class: "row spread" }, html("h2", {}, "Sightings"), html("div", {}, ordering)),
      sightingList(sightings, order === "latest", redraw),
    ),
  ];
}

function nothingYet() {
  const toSearch = html("a", { class: "button", href: "#search" }, "Go to search");
  const text = "Confirm a visit in the search results and it appears here, in order of time.";
  return html("div", { class: "panel" }, empty("route", "No confirmed sightings", text, toSearch));
}

export function timelinePage() {
  if (!session.case)
    return casePrompt("No case is open", "A timeline is built from the sightings confirmed in a case.");
  const page = html("div", { class: "stack" });

  function content() {
    const sightings = timelineSightings();
    return [heading(sightings, redraw), sightings.length ? journey(sightings, redraw) : [nothingYet(), storedProbes()]];
  }

  const redraw = () => refill(page, content());
  // A colleague may have reviewed since the case was opened.
  load(page, "the case", () => loadCase().then(content));
  return page;
}
