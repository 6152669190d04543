// One visit in the results.

import { button } from "../shared/controls.js";
import { html } from "../shared/dom.js";
import { cameraName, clock, day, duration, percent, secondsBetween, timeElement } from "../shared/format.js";
import { badge } from "../shared/states.js";
import { cropThumbnail } from "../shared/thumbnail.js";
import { showVisit, visitSize } from "../shared/visit-dialog.js";
import { myVerdict, sightingOf } from "../shell/cases.js";
import { search } from "./model.js";
import { probeThumbnail } from "./probe.js";
import { confirm, reject, withdraw } from "./verdicts.js";

export const LIKELY = 0.5;
const VERY_LIKELY = 0.9;

// time_score is the log of how much more often one person makes this journey than two strangers would seem to.
const JOURNEYS = [
  [1, "Typical"],
  [0.25, "Plausible"],
  [-0.25, "Neutral"],
  [-Infinity, "Unusual"],
];
const STRONGEST_JOURNEY = 3;

function confidence({ probability }) {
  if (probability == null) return null;
  const tone = probability >= VERY_LIKELY ? "good" : probability >= LIKELY ? "warn" : "";
  const element = badge(tone, percent(probability));
  element.title = "Confidence that this is the person";
  return element;
}

/** A bar from `start` to `end`, both fractions of its width. */
function evidence(name, text, title, start = 0, end = 0) {
  const [left, right] = [start, end].map((edge) => Math.min(1, Math.max(0, edge)) * 100).sort((a, b) => a - b);
  const style = { marginLeft: `${left}%`, width: `${right - left}%` };
  return html(
    "div",
    { class: "evidence small", title },
    html("dt", { class: "muted" }, name),
    html("dd", {}, text),
    html("dd", { class: `meter ${start ? "centred" : ""}` }, html("div", { class: end < start && "against", style })),
  );
}

function journey({ time_score: score }) {
  if (score == null) return evidence("Travel time", "Not used", "Needs a probe with a camera and a time");
  const [, word] = JOURNEYS.find(([least]) => score >= least);
  return evidence("Travel time", word, `Time score ${score.toFixed(2)}`, 0.5, 0.5 + score / STRONGEST_JOURNEY / 2);
}

function appearance({ visual_score: similarity, stream_scores: streams }) {
  const rows = streams
    ? { Clothes: streams.appearance, Head: streams.head, Build: streams.body }
    : { Appearance: similarity };
  return Object.entries(rows).map(([name, score]) =>
    evidence(name, score?.toFixed(2) ?? "Not used", "Similarity, up to 1", 0, score ?? 0),
  );
}

/** How long before or after the probe that is nearest in time. */
function gap({ timestamp }) {
  const gaps = search.probes
    .filter(({ time }) => time)
    .map(({ time, camera }) => [secondsBetween(time, timestamp), camera]);
  if (!gaps.length) return null;
  const [seconds, camera] = gaps.reduce((best, one) => (Math.abs(one[0]) < Math.abs(best[0]) ? one : best));
  if (Math.abs(seconds) < 1) return html("p", { class: "muted small" }, "At the same time");
  const text = `${duration(seconds)} ${seconds < 0 ? "earlier" : "later"}`;
  return html(
    "p",
    { class: "muted small", title: `${text} than the probe${camera ? ` at ${cameraName(camera)}` : ""}` },
    text,
  );
}

const enlarge = (match) => showVisit({ ...match, ...match.visit }, probeThumbnail(search.probes[0]));

function actions(match, verdict) {
  const focus = (name) => ({ "data-focus": `${name} ${match.crop_id}` });
  const first = { kind: "compact", symbol: "check", "data-key": "c", ...focus("confirm") };
  return html(
    "div",
    { class: "pair" },
    button("Confirm", () => confirm(match), first),
    verdict === "rejected"
      ? button("Undo", () => withdraw(match), { kind: "compact", ...focus("reject") })
      : button("Reject", () => reject(match), {
          kind: "compact",
          symbol: "cross",
          "data-key": "r",
          ...focus("reject"),
        }),
  );
}

function onkeydown(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  const card = event.currentTarget;
  const neighbour = { ArrowLeft: card.previousSibling, ArrowRight: card.nextSibling }[event.key];
  neighbour?.focus();
  [...card.querySelectorAll("[data-key]")].find(({ dataset }) => dataset.key === event.key)?.click();
}

export function card(match) {
  const { camera_id: camera, crop_id: cropId, timestamp, visit } = match;
  const sighting = sightingOf(cropId);
  const verdict = myVerdict(sighting);
  const others = sighting?.reviews.filter((review) => review.verdict !== verdict) ?? [];
  const label = `${cameraName(camera)} at ${clock(timestamp)}`;
  return html(
    "article",
    {
      class: `panel card ${verdict ?? ""}`,
      "aria-label": label,
      tabindex: -1,
      "data-focus": `card ${cropId}`,
      onkeydown,
    },
    html(
      "button",
      { type: "button", class: "plain", "aria-label": `Enlarge ${label}`, onclick: () => enlarge(match) },
      cropThumbnail(cropId, camera),
    ),
    html(
      "div",
      { class: "card-text" },
      html("header", {}, html("h3", { title: camera }, cameraName(camera)), confidence(match)),
      html("p", {}, timeElement(timestamp, clock(timestamp))),
      html("p", { class: "muted small" }, `${day(timestamp)} · ${visitSize(visit)}`),
      gap(match),
      others.map((review) => html("p", { class: "muted small truncate" }, `${review.reviewer} ${review.verdict} this`)),
      html("dl", {}, appearance(match), journey(match)),
    ),
    actions(match, verdict),
  );
}
