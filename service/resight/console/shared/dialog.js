// Modal dialogs.

import { button } from "./controls.js";
import { fill, html } from "./dom.js";
import { notice } from "./states.js";

/**
 * Resolves with what `submit` returned, or undefined if dismissed. An error from `submit` is shown in place.
 * `content` may be a function, which is given a way to close the dialog with a result.
 */
export function ask({ title, content, confirm, submit = () => true, kind = "", wide = false, dismiss = "Cancel" }) {
  const { promise, resolve } = Promise.withResolvers();
  const problem = html("div", { hidden: true });
  // Enter must not be all it takes to do what cannot be undone.
  const cancel = button(dismiss, () => close(), { autofocus: kind === "danger" || !confirm });
  const accept = confirm && html("button", { class: `button primary ${kind}` }, confirm);

  function close(result) {
    dialog.close();
    dialog.remove();
    resolve(result);
  }

  async function onsubmit(event) {
    event.preventDefault();
    if (!accept || accept.ariaBusy === "true") return;
    accept.ariaBusy = "true";
    try {
      close(await submit());
    } catch (error) {
      fill(problem, notice("bad", error.message)).hidden = false;
    } finally {
      accept.ariaBusy = null;
    }
  }

  const dialog = html(
    "dialog",
    { class: wide && "wide", "aria-label": title, onclose: () => close() },
    html(
      "form",
      { class: "stack", onsubmit },
      html("h2", {}, title),
      typeof content === "function" ? content(close) : content,
      problem,
      html("footer", { class: "row" }, cancel, accept),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  return promise;
}
