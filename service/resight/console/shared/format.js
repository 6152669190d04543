// Times, durations and counts as people read them. Times are in the site's zone, if it has one.

import { html } from "./dom.js";
import { session } from "./session.js";

const DAY_MILLISECONDS = 86_400_000;

export const zone = () => session.me.timezone ?? Intl.DateTimeFormat().resolvedOptions().timeZone;

const formatter = (options) => {
  let format;
  return (time) =>
    (format ??= new Intl.DateTimeFormat("en-GB", { ...options, timeZone: zone() })).format(new Date(time));
};

export const clock = formatter({ timeStyle: "medium" });
export const day = formatter({ dateStyle: "medium" });
export const longDay = formatter({ dateStyle: "full" });
const withOffset = formatter({ dateStyle: "medium", timeStyle: "long" });

export const moment = (time) => `${day(time)}, ${clock(time)}`;

export const timeElement = (time, text = moment(time)) =>
  html("time", { datetime: time, title: withOffset(time) }, text);

/** From one time to another, with the date said once where it can be. */
export function span(first, last) {
  if (moment(first) === moment(last)) return moment(first);
  return `${moment(first)} – ${day(first) === day(last) ? clock(last) : moment(last)}`;
}

// Swedish writes dates and times as ISO 8601 does.
export const toInput = (time) => time && new Date(time).toLocaleString("sv", { timeZone: zone() }).replace(" ", "T");

/** How far the zone's clocks are ahead of UTC at a time, in milliseconds. */
export const offsetAt = (time) => new Date(`${toInput(time)}Z`) - Math.floor(time / 1000) * 1000;

/** A datetime-local value as UTC. Of an hour that happens twice, the first is taken unless `later` is set. */
export function fromInput(value, { later = false } = {}) {
  if (!value) return undefined;
  const wall = new Date(`${value}Z`).getTime();
  const guesses = [wall - DAY_MILLISECONDS, wall + DAY_MILLISECONDS].map((near) => wall - offsetAt(near));
  const exact = guesses.filter((time) => time + offsetAt(time) === wall);
  return new Date(exact.at(later ? -1 : 0) ?? guesses[0]).toISOString();
}

export function duration(seconds) {
  const whole = Math.round(Math.abs(seconds));
  const pair = (size, large, unit, small) => {
    const rest = Math.floor((whole % size) / unit);
    return `${Math.floor(whole / size)} ${large}${rest ? ` ${rest} ${small}` : ""}`;
  };
  if (whole < 60) return `${whole} s`;
  if (whole < 3600) return pair(60, "min", 1, "s");
  if (whole >= 10 * 86400) return `${number(Math.round(whole / 86400))} days`;
  return whole < 86400 ? pair(3600, "h", 60, "min") : pair(86400, "d", 3600, "h");
}

export const secondsBetween = (earlier, later) => (new Date(later) - new Date(earlier)) / 1000;

/** A bare number would read as a rank or a count. */
export const cameraName = (id) => (/^\d+$/.test(id) ? `Camera ${id}` : id);

export const number = (value) => value.toLocaleString("en-GB");

export const count = (value, noun, plural = `${noun}s`) => `${number(value)} ${value === 1 ? noun : plural}`;

/** Never 0% or 100%: a match is a lead, not a fact. */
export function percent(probability) {
  if (probability < 0.01) return "<1%";
  return probability > 0.99 ? ">99%" : `${Math.floor(probability * 100)}%`;
}

export const byName = new Intl.Collator([], { numeric: true }).compare;

export const list = (items) => new Intl.ListFormat("en-GB").format(items);
