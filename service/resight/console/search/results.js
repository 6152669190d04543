// The visits that a search found, and what to know before trusting them.

import { button, link } from "../shared/controls.js";
import { html } from "../shared/dom.js";
import { cameraName, count, list, zone } from "../shared/format.js";
import { session } from "../shared/session.js";
import { empty, failure, loading, notice } from "../shared/states.js";
import { myVerdict, sightingOf, timelineSightings } from "../shell/cases.js";
import { LIKELY, card } from "./card.js";
import { mayHaveMore, resumeCase, run, search } from "./model.js";

let showRejected = false;

const panel = (content) => html("div", { class: "panel fills" }, content);
const verdictOn = (match) => myVerdict(sightingOf(match.crop_id));

function welcome() {
  const resumable = session.case?.probes.length > 0 || timelineSightings().length > 0;
  return empty(
    "search",
    "Where else was this person seen?",
    "Start with a picture of them, a full frame to draw a box on, or a crop from the gallery.",
    html(
      "div",
      { class: "row" },
      resumable && button("Continue this case’s search", resumeCase, { kind: "primary" }),
      html("a", { class: "button", href: "#gallery" }, "Browse the gallery"),
    ),
  );
}

function confidenceNotice({ confident, asked }, open) {
  if (confident == null && open.some(({ probability }) => probability != null))
    return notice("info", "The evidence cannot tell", "The person may or may not be here. Judge each visit by eye.");
  if (confident == null) {
    const title = `No confidence figures ${asked.mode === "long_term" ? "in long-term mode" : "for this search"}`;
    return open.length > 0 && notice("info", title, "These are only the closest visits. Judge each by eye.");
  }
  if (confident && open.some(({ probability }) => probability >= LIKELY)) return null;
  const title = timelineSightings().length ? "No further confident match" : "No confident match";
  return notice(
    "warn",
    title,
    open.length > 0 && "The visits below are the closest, but none is likely to be this person.",
  );
}

function silenceNotice({ silent_cameras: silent }) {
  if (!silent?.length) return null;
  const subject = `${list(silent.map(cameraName))} ${silent.length === 1 ? "was" : "were"}`;
  return notice("warn", `${subject} unusually silent`, "The person could have passed there without being recorded.");
}

function toggleRejected() {
  showRejected = !showRejected;
  search.onchange();
}

function heading(reply, shown, rejected) {
  const basis = reply.metric === "visual" ? "appearance alone" : "appearance and travel time";
  const order = search.options.order === "newest" ? "latest first" : `ranked by ${basis}`;
  const summary = search.busy ? "Searching…" : `${count(shown, "visit")} to review, ${order}. Times are ${zone()}.`;
  return html(
    "div",
    { class: "page-heading" },
    html("div", {}, html("h1", {}, "Matches"), html("p", { class: "muted", role: "status" }, summary)),
    html(
      "div",
      { class: "row" },
      rejected > 0 && link(`${showRejected ? "Hide" : "Show"} ${rejected} rejected`, toggleRejected),
    ),
  );
}

function matches(reply) {
  const rejected = reply.matches.filter((match) => verdictOn(match) === "rejected");
  const open = reply.matches.filter((match) => !verdictOn(match));
  const shown = showRejected ? reply.matches.filter((match) => verdictOn(match) !== "confirmed") : open;
  const none = empty("search", "No visits to review", "Widen the filters, or add another view of the person.");
  return [
    heading(reply, open.length, rejected.length),
    html("div", { class: "notices" }, confidenceNotice(reply, open), silenceNotice(reply)),
    shown.length ? html("div", { class: "cards" }, shown.map(card)) : panel(none),
    mayHaveMore() &&
      html(
        "div",
        { class: "more" },
        button("Show more", () => run(search.pages + 1)),
      ),
  ];
}

export function results() {
  if (search.error) return panel(failure("The search failed", search.error, run));
  if (search.reply) return matches(search.reply);
  return panel(search.busy ? loading("Searching…") : welcome());
}
