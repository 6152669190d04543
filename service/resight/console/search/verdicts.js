// Confirming a visit adds it to the search; rejecting hides it. Both are kept in a case.

import { session } from "../shared/session.js";
import { chooseCase, cropsOfMatch, review } from "../shell/cases.js";
import { addProbe, run, search } from "./model.js";
import { cropProbe } from "./probe.js";

const haveCase = async () =>
  Boolean(session.case) || chooseCase("Reviews are kept in a case, which follows one person.");

export async function confirm(match) {
  if (!(await haveCase())) return;
  await review(await cropsOfMatch(match), "confirmed");
  await addProbe(cropProbe(match));
}

export async function reject(match) {
  if (!(await haveCase())) return;
  await review(await cropsOfMatch(match), "rejected");
  // A case should hold the search that a review came from.
  if (search.reply?.asked.case !== session.case.reference) return run(search.pages);
  search.onchange();
}

export async function withdraw(match) {
  await review(await cropsOfMatch(match), null);
  search.onchange();
}
