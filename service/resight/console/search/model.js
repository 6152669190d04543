// The search in progress: its probes, options and latest reply. It outlives a visit to another page.

import { getFile, post, underCase } from "../shared/api.js";
import { fromInput } from "../shared/format.js";
import { onCaseChange, session } from "../shared/session.js";
import { timelineSightings } from "../shell/cases.js";
import { cropProbe, pictureProbe, toRequest } from "./probe.js";

const PAGE = 24;
const MOST_MATCHES = 1000;
const MOST_PROBES = 32;

export const defaultOptions = () => ({
  cameras: [],
  since: "",
  until: "",
  longTerm: false,
  order: "score",
  minimum: "",
});

export const search = {
  probes: [],
  options: defaultOptions(),
  pages: 1,
  reply: null,
  error: null,
  busy: false,
  /** Set by the page while it is shown. */
  onchange() {},
};

let latest = 0;
let caseId;

// Reviewed visits are hidden, so they must not use up the page.
const wanted = () => Math.min(MOST_MATCHES, search.pages * PAGE + (session.case?.sightings.length ?? 0));

export const mayHaveMore = () => search.reply.matches.length >= search.reply.asked.top_k && wanted() < MOST_MATCHES;

function requestBody() {
  const { cameras, since, until, longTerm, order, minimum } = search.options;
  return {
    ...underCase(),
    probes: search.probes.map(toRequest),
    group_by: "visit",
    top_k: wanted(),
    mode: longTerm ? "long_term" : "appearance",
    cameras: cameras.length ? cameras : undefined,
    since: fromInput(since),
    until: fromInput(until, { later: true }),
    order,
    min_probability: minimum ? Number(minimum) : undefined,
  };
}

function update(changes) {
  Object.assign(search, changes);
  search.onchange();
}

export async function run(pages = 1) {
  const turn = ++latest;
  if (!search.probes.length) return update({ reply: null, error: null, busy: false });
  update({ pages, busy: true, error: null });
  const body = requestBody();
  const outcome = await post("query", body).then(
    (reply) => ({ reply: { ...reply, asked: body } }),
    (error) => ({ reply: null, error }),
  );
  if (turn === latest) update({ ...outcome, busy: false });
}

/** Past the limit, the earliest sightings make way; the first probe, which began the search, stays. */
export function setProbes(probes) {
  const distinct = probes.filter(
    (probe, index) => !probe.cropId || probes.findIndex(({ cropId }) => cropId === probe.cropId) === index,
  );
  search.probes = [...distinct.slice(0, 1), ...distinct.slice(1).slice(1 - MOST_PROBES)];
  return run();
}

export const addProbe = (probe) => setProbes([...search.probes, probe]);

export function startFrom(probes) {
  search.reply = null;
  return setProbes(probes);
}

export function dropCrops(cropIds) {
  const kept = search.probes.filter(({ cropId }) => !cropIds.includes(cropId));
  if (kept.length < search.probes.length) setProbes(kept);
}

/** Search with what the open case holds: its stored pictures and its confirmed sightings. */
export async function resumeCase() {
  const { id, probes } = session.case;
  const stored = async (probe) =>
    pictureProbe(await getFile(`cases/${id}/probes/${probe.id}/image`), {
      camera: probe.camera_id,
      time: probe.timestamp,
    });
  const pictures = await Promise.all(probes.slice(-MOST_PROBES).map(stored));
  const sightings = timelineSightings().filter(({ status }) => status !== "disputed");
  await startFrom([...pictures, ...sightings.map((seen) => cropProbe({ ...seen, timestamp: seen.first_seen }))]);
}

// One case's pictures must not be carried into another.
onCaseChange(() => {
  if (caseId && caseId !== session.case?.id) startFrom([]);
  caseId = session.case?.id;
});
