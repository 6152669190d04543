// What a page shows when it is empty, loading or has failed, and short messages.

import { fill, html } from "./dom.js";
import { icon } from "./icons.js";

const TOAST_MILLISECONDS = 6000;
const SYMBOLS = { info: "info", good: "check", warn: "alert", bad: "alert" };

export const empty = (symbol, title, text, ...actions) =>
  html("div", { class: "state" }, icon(symbol), html("h2", {}, title), html("p", {}, text), actions);

export const loading = (text) =>
  html("div", { class: "state", role: "status" }, html("div", { class: "spinner" }), html("p", {}, text));

export const failure = (title, error, retry) =>
  html(
    "div",
    { class: "state bad", role: "alert" },
    icon("alert"),
    html("h2", {}, title),
    html("p", {}, error.message),
    html("button", { type: "button", class: "button", onclick: () => retry() }, "Try again"),
  );

export const notice = (tone, title, text) =>
  html(
    "div",
    { class: `notice ${tone}`, role: tone === "bad" ? "alert" : "status" },
    icon(SYMBOLS[tone]),
    html("div", {}, html("strong", {}, title), text && html("p", {}, text)),
  );

export const badge = (tone, text, symbol) => html("span", { class: `badge ${tone}` }, symbol && icon(symbol), text);

/** Show a spinner in `node`, then what `draw` resolves to, or its error. Of overlapping calls the last wins. */
export async function load(node, subject, draw) {
  const spinner = loading(`Loading ${subject}…`);
  fill(node, spinner);
  const retry = () => load(node, subject, draw);
  const content = await draw().catch((error) => failure(`Could not load ${subject}`, error, retry));
  if (spinner.parentNode === node) fill(node, content);
}

export function toast(text, tone = "") {
  const message = html("div", { class: `toast ${tone}` }, text);
  fill(document.getElementById("toasts"), message);
  setTimeout(() => message.remove(), TOAST_MILLISECONDS);
}

export const toastError = (error) => toast(error.message, "bad");
