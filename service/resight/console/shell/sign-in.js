// The page that asks for a key.

import { get } from "../shared/api.js";
import { field } from "../shared/controls.js";
import { fill, html } from "../shared/dom.js";
import { session, signIn } from "../shared/session.js";
import { notice } from "../shared/states.js";
import { brand } from "./bar.js";

const ROLES = ["investigator", "admin"];
const UNKNOWN = "That key is not known, or has been revoked.";

async function tryKey(key) {
  // Anything else cannot travel in a header, so it is no key.
  if (!/^[ -~]+$/.test(key)) throw new Error(UNKNOWN);
  session.key = key;
  const me = await get("me").catch((error) => {
    throw error.status === 401 ? new Error(UNKNOWN) : error;
  });
  if (!ROLES.includes(me.role)) {
    throw new Error(`That key has the ${me.role} role. The console needs an investigator or admin key.`);
  }
  signIn(me);
}

/** Resolves once the tab's key, or one that is typed into `root`, has been accepted. */
export async function requireKey(root) {
  const { promise, resolve } = Promise.withResolvers();
  const problem = html("div", { hidden: true });
  const input = html("input", { type: "password", required: true, autocomplete: "off" });
  const attempt = (key) =>
    tryKey(key).then(resolve, (error) => {
      fill(problem, notice("bad", error.message)).hidden = false;
    });

  function onsubmit(event) {
    event.preventDefault();
    attempt(input.value.trim());
  }

  if (session.key) await attempt(session.key);
  if (session.me) return;
  const form = html(
    "form",
    { class: "panel stack", onsubmit },
    brand(),
    html("div", {}, html("h1", {}, "Sign in"), html("p", { class: "muted" }, "Use the key that your admin gave you.")),
    field("API key", input),
    problem,
    html("button", { class: "button primary" }, "Sign in"),
    html("p", { class: "muted small" }, "Every search and every picture viewed is logged under your key’s name."),
  );
  fill(root, html("main", { class: "sign-in" }, form));
  input.focus();
  await promise;
}
