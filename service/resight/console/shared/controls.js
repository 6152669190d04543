// Buttons and form fields.

import { html } from "./dom.js";
import { cameraName } from "./format.js";
import { icon } from "./icons.js";
import { toastError } from "./states.js";

/** A click handler that runs once at a time, marks its control as busy and reports a failure. */
export function action(run) {
  return async ({ currentTarget: control, detail: clicks }) => {
    // The second half of a double click may land on whichever card has taken the first one's place.
    if (control.ariaBusy === "true" || clicks > 1) return;
    control.ariaBusy = "true";
    try {
      await run();
    } catch (error) {
      toastError(error);
    } finally {
      control.ariaBusy = null;
    }
  };
}

export const button = (label, run, { kind = "", symbol, ...attributes } = {}) =>
  html(
    "button",
    { type: "button", class: `button ${kind}`, onclick: action(run), ...attributes },
    symbol && icon(symbol),
    label,
  );

export const link = (label, run, attributes = {}) =>
  html("button", { type: "button", class: "plain link", onclick: action(run), ...attributes }, label);

export const field = (label, control) => html("label", { class: "field" }, html("span", {}, label), control);

export const checkbox = (label, attributes) =>
  html(
    "label",
    { class: "check" },
    html("input", { type: "checkbox", ...attributes }),
    html("span", { class: "truncate", title: label }, label),
  );

/** `choices` are [value, label] pairs. */
export const select = (choices, { value, ...attributes } = {}) =>
  html(
    "select",
    attributes,
    choices.map(([choice, label]) => html("option", { value: choice, selected: choice === value }, label)),
  );

export const cameraSelect = (cameras, blank, attributes) =>
  select([["", blank], ...cameras.map((camera) => [camera, cameraName(camera)])], attributes);

export function timeInput(attributes) {
  const input = html("input", { type: "datetime-local", step: 1, max: "9999-12-31T23:59:59", ...attributes });
  const shade = () => input.classList.toggle("muted", !input.value);
  input.addEventListener("input", shade);
  shade();
  return input;
}

/** `columns` are [heading, class] pairs; a row's first cell names it. */
export function table(columns, rows) {
  const cell = (content, index) =>
    html(index ? "td" : "th", { class: columns[index][1], scope: !index && "row" }, content);
  const headings = columns.map(([heading, kind]) => html("th", { class: kind, scope: "col" }, heading));
  const body = rows.map((row) => html("tr", {}, row.map(cell)));
  return html(
    "div",
    { class: "scrolls" },
    html("table", {}, html("thead", {}, html("tr", {}, headings)), html("tbody", {}, body)),
  );
}
