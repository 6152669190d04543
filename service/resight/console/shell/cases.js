// Choosing the open case, and reviewing sightings in it.

import { get, inBatches, post, underCase } from "../shared/api.js";
import { action, button, field, link } from "../shared/controls.js";
import { ask } from "../shared/dialog.js";
import { html } from "../shared/dom.js";
import { day } from "../shared/format.js";
import { session, setCase } from "../shared/session.js";
import { empty, load } from "../shared/states.js";

const SIGHTING_ON_TIMELINE = ["confirmed", "verified", "disputed"];

export const timelineSightings = () =>
  session.case?.sightings.filter(({ status }) => SIGHTING_ON_TIMELINE.includes(status)) ?? [];

export const sightingOf = (cropId) => session.case?.sightings.find(({ crop_ids }) => crop_ids.includes(cropId));

export const myVerdict = (sighting) => sighting?.reviews.find(({ reviewer }) => reviewer === session.me.name)?.verdict;

export const loadCase = async (id = session.case.id) => setCase(await get(`cases/${id}`));

/** `verdict` is "confirmed", "rejected", or null to withdraw one's review. */
export async function review([first, ...rest], verdict) {
  // The first crop goes with every batch, which keeps them in one sighting.
  for (const batch of rest.length ? inBatches(rest) : [[]])
    setCase(await post(`cases/${session.case.id}/reviews`, { crop_ids: [first, ...batch], verdict }));
}

/** A match's crops, its best first. A search lists only a sample of a long visit's. */
export async function cropsOfMatch({ crop_id: best, visit }) {
  const whole = visit.complete ? visit : await get(`gallery/${best}/visit`, underCase());
  return [...new Set([best, ...whole.crop_ids])];
}

async function recentCases(close) {
  const { cases } = await get("cases", { limit: 20 });
  const row = ({ id, reference, opened_by, opened_at }) =>
    html(
      "li",
      {},
      html(
        "button",
        { type: "button", class: "plain", onclick: action(async () => close(await get(`cases/${id}`))) },
        html("span", { class: "truncate" }, reference),
        html("span", { class: "muted small" }, `${opened_by}, ${day(opened_at)}`),
      ),
    );
  return cases.length > 0 && [html("h3", {}, "Recent cases"), html("ul", { class: "case-list" }, cases.map(row))];
}

/** Ask which case to work in. Resolves with whether one was chosen. */
export async function chooseCase(reason = "A case follows one person.") {
  const input = html("input", { required: true, maxlength: 200, autocomplete: "off", autofocus: true });
  const recent = html("div", { class: "stack recent" });
  const chosen = await ask({
    title: "Open a case",
    confirm: "Open case",
    submit: () => post("cases", { reference: input.value }),
    content(close) {
      load(recent, "recent cases", () => recentCases(close));
      return [
        html("p", { class: "muted" }, `${reason} It keeps your searches, their pictures and your reviews.`),
        field("Case reference, new or existing", input),
        recent,
        session.case && link("Leave the open case", () => close(null)),
      ];
    },
  });
  if (chosen !== undefined) setCase(chosen);
  return Boolean(chosen);
}

export const casePrompt = (title, text) =>
  html(
    "div",
    { class: "panel" },
    empty(
      "folder",
      title,
      text,
      button("Open a case", () => chooseCase(), { kind: "primary" }),
    ),
  );
