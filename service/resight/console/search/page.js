// The search page: the person and the filters beside the results.

import { html, refill } from "../shared/dom.js";
import { filterPanel } from "./filters.js";
import { search } from "./model.js";
import { probePanel } from "./probe-panel.js";
import { results } from "./results.js";

export function searchPage() {
  const person = html("section", { class: "panel stack", "aria-label": "Person" });
  const found = html("section", { class: "stack results", "aria-label": "Results" });
  const page = html("div", { class: "search" }, html("aside", {}, person, filterPanel()), found);

  function draw() {
    found.ariaBusy = search.busy;
    refill(person, probePanel());
    refill(found, results());
  }

  search.onchange = () => page.isConnected && draw();
  draw();
  return page;
}
