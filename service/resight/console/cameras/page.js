// The site: how people move between cameras, and whether each camera is sending crops.

import { get } from "../shared/api.js";
import { button } from "../shared/controls.js";
import { html } from "../shared/dom.js";
import { load } from "../shared/states.js";
import { health } from "./health.js";
import { journeys } from "./journeys.js";

export function camerasPage() {
  const site = html("div", { class: "stack" });
  const ingest = html("div", {});

  function show() {
    const listed = get("cameras").then(({ cameras }) => cameras);
    load(ingest, "the cameras", async () => health(await listed));
    load(site, "travel times", async () => journeys(await get("topology"), await listed, show));
  }

  show();
  return html(
    "div",
    { class: "stack" },
    html("div", { class: "page-heading" }, html("h1", {}, "Cameras"), button("Refresh", show)),
    site,
    html("section", { class: "panel stack" }, html("h2", {}, "Ingest health"), ingest),
  );
}
