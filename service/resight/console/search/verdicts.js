// Confirming a visit adds it to the search; rejecting hides it. Both are kept in a case.

import { session } from "../shared/session.js";
import { chooseCase, review } from "../shell/cases.js";
import { addProbe, run, search } from "./model.js";

const haveCase = async () =>
  Boolean(session.case) || chooseCase("Reviews are kept in a case, which follows one person.");

export async function confirm(probe, cropIds) {
  if (!(await haveCase())) return;
  await review(cropIds, "confirmed");
  await addProbe(probe);
}

export async function reject(cropIds) {
  if (!(await haveCase())) return;
  await review(cropIds, "rejected");
  // A case should hold the search that a review came from.
  if (search.reply?.asked.case !== session.case.reference) return run(search.pages);
  search.onchange();
}

export async function withdraw(cropIds) {
  await review(cropIds, null);
  search.onchange();
}
