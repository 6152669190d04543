// The top bar: pages, the open case and who is signed in.

import { button } from "../shared/controls.js";
import { html } from "../shared/dom.js";
import { icon } from "../shared/icons.js";
import { session, signOut } from "../shared/session.js";
import { badge } from "../shared/states.js";
import { chooseCase, timelineSightings } from "./cases.js";

export const brand = () =>
  html("div", { class: "brand" }, html("img", { src: "console/logo.svg", alt: "" }), html("span", {}, "Resight"));

function pageLink([name, { title, symbol }], current) {
  const sightings = name === "timeline" && timelineSightings().length;
  return html(
    "a",
    { href: `#${name}`, "aria-current": name === current && "page", "data-focus": name },
    icon(symbol),
    title,
    sightings > 0 && badge("info", String(sightings)),
  );
}

export function barContent(pages, current) {
  const reference = session.case?.reference;
  return [
    brand(),
    html(
      "nav",
      { "aria-label": "Pages" },
      Object.entries(pages).map((page) => pageLink(page, current)),
    ),
    button(html("span", { class: "truncate" }, reference ?? "Open a case"), () => chooseCase(), {
      kind: "case-button",
      symbol: "folder",
      title: reference && "Change case",
      "data-focus": "case",
    }),
    html(
      "div",
      { class: "identity" },
      html(
        "p",
        {},
        html("span", { class: "truncate" }, session.me.name),
        session.me.role !== session.me.name && html("span", { class: "muted small" }, session.me.role),
      ),
      button(null, signOut, { kind: "quiet compact", symbol: "leave", title: "Sign out", "aria-label": "Sign out" }),
    ),
  ];
}
