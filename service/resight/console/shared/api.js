// Requests to the service. Paths are relative, so the console also works under a proxy's prefix.

import { byName } from "./format.js";
import { session, signOut } from "./session.js";

async function refusal(response) {
  const { error } = await response.json().catch(() => ({}));
  if (!error) return new Error(`The service answered ${response.status}. Try again in a moment.`);
  const details = (error.details ?? []).map(({ message }) => message);
  const causes = new Set(details.filter((message) => !error.message.includes(message)));
  // "item 0, image: " places a fault in a request that the user never sees.
  const summary = error.message.replace(/^item \d+, \w+: /, "");
  return Object.assign(new Error([summary, ...causes].join(" ")), { status: response.status });
}

async function send(method, path, { query = {}, body } = {}) {
  const url = new URL(path, document.baseURI);
  for (const [name, value] of Object.entries(query)) {
    if (value != null && value !== "") url.searchParams.set(name, value);
  }
  const headers = { Authorization: `Bearer ${session.key}`, ...(body && { "Content-Type": "application/json" }) };
  const response = await fetch(url, { method, headers, body: JSON.stringify(body), cache: "no-store" }).catch(() => {
    throw new Error("The service cannot be reached. Check the connection and try again.");
  });
  if (response.status === 401 && session.me) signOut();
  if (!response.ok) throw await refusal(response);
  return response;
}

export const get = async (path, query) => (await send("GET", path, { query })).json();
export const post = async (path, body) => (await send("POST", path, { body })).json();
export const remove = async (path) => (await send("DELETE", path)).json();
export const getFile = async (path, query) => (await send("GET", path, { query })).blob();

/** The parameter under which the audit log files a request. */
export const underCase = () => ({ case: session.case?.reference });

export async function cameraIds() {
  const { cameras } = await get("cameras");
  return cameras.map((camera) => camera.camera_id).sort(byName);
}

const IDS_A_REQUEST = 9999;

/** Divide crop ids among as many requests as the server's limit needs. */
export const inBatches = (ids) =>
  Array.from({ length: Math.ceil(ids.length / IDS_A_REQUEST) }, (_, batch) =>
    ids.slice(batch * IDS_A_REQUEST, (batch + 1) * IDS_A_REQUEST),
  );
