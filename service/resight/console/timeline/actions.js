// Exporting a case, holding its crops, and erasing the person.

import { startFrom } from "../search/model.js";
import { getFile, post, remove } from "../shared/api.js";
import { field, table } from "../shared/controls.js";
import { ask } from "../shared/dialog.js";
import { html } from "../shared/dom.js";
import { cameraName, count, moment, number } from "../shared/format.js";
import { session, setCase } from "../shared/session.js";
import { notice, toast } from "../shared/states.js";
import { forgetPictures } from "../shared/thumbnail.js";
import { loadCase, timelineSightings } from "../shell/cases.js";

const reasonInput = () => html("input", { maxlength: 2000, autocomplete: "off" });

export async function exportCase() {
  const href = URL.createObjectURL(await getFile(`cases/${session.case.id}/export`));
  html("a", {
    href,
    download: `case-${session.case.reference.replace(/[^\p{L}\p{N}]+/gu, "-").slice(0, 60)}.zip`,
  }).click();
  URL.revokeObjectURL(href);
  toast("Exported the crops, their sums, a CSV and a report.");
}

const postForCase = (path, fields) => post(path, { ...fields, case_id: session.case.id });
const erase = (fields) => postForCase("gallery/erase", fields);

export async function holdCrops() {
  const reason = reasonInput();
  const hold = await ask({
    title: "Hold this case",
    content: [
      html(
        "p",
        { class: "muted" },
        "Its sightings, and any that are added later, cannot expire or be erased until an admin releases the hold.",
      ),
      field("Reason (optional)", reason),
    ],
    confirm: "Place hold",
    submit: () => postForCase("holds", { reason: reason.value || undefined }),
  });
  if (hold) toast(`Hold ${hold.id} is in place, and covers ${count(hold.crops, "crop")} so far.`);
}

const byCamera = ({ by_camera: counts }) =>
  table(
    [["Camera"], ["Crops", "number"]],
    Object.entries(counts).map(([camera, crops]) => [cameraName(camera), number(crops)]),
  );

const amount = ({ erased, probes }) =>
  count(erased, "crop") + (probes ? ` and ${count(probes, "stored picture")}` : "");

const heldNotice = ({ held, held_probes: probes }) =>
  held + probes > 0 &&
  notice("warn", `A hold keeps ${amount({ erased: held, probes })}`, "They stay until it is released.");

const otherCasesNotice = ({ other_cases: cases }, title) =>
  cases.length > 0 &&
  notice("warn", title, cases.map(({ reference, sightings }) => `${reference}: ${count(sightings, "sighting")}`).join("; "));

export async function erasePerson(changed = false) {
  const [preview] = await Promise.all([erase({ preview: true }), loadCase()]);
  if (!preview.erased && !preview.held) return toast("No sighting is confirmed and undisputed, so none is erased.");
  const reason = reasonInput();
  const receipt = await ask({
    title: "Erase this person’s confirmed visits",
    content: [
      changed && notice("warn", "The case changed meanwhile", "Nothing was erased. This is how it stands now."),
      preview.erased > 0 && [
        html("p", {}, `This erases ${amount(preview)}, for good. Export first if you need a record.`),
        byCamera(preview),
      ],
      heldNotice(preview),
      otherCasesNotice(preview, "Other cases lose sightings too"),
      timelineSightings().some(({ status }) => status === "disputed") && notice("info", "Disputed sightings are left alone"),
      preview.erased > 0 && field("Reason (optional)", reason),
    ],
    confirm: preview.erased > 0 && `Erase ${count(preview.erased, "crop")}`,
    kind: "danger",
    submit: () =>
      erase({ preview_token: preview.preview_token, reason: reason.value || undefined }).catch((error) => {
        if (error.status !== 409) throw error;
        return "changed";
      }),
  });
  if (receipt === "changed") return erasePerson(true);
  if (!receipt) return;
  forgetPictures();
  await Promise.all([startFrom([]), loadCase()]);
  ask({
    title: "Erasure receipt",
    dismiss: "Close",
    content: [
      notice("good", `Erased ${amount(receipt)}`, moment(receipt.at)),
      byCamera(receipt),
      heldNotice(receipt),
      otherCasesNotice(receipt, "Other cases lost sightings too"),
      html("p", { class: "muted small" }, "In the audit log as ", html("code", {}, receipt.id)),
    ],
  });
}

export async function deleteCase() {
  const deleted = await ask({
    title: "Delete this case",
    content: html(
      "p",
      {},
      "Its searches, reviews and stored pictures go for good. The gallery and the audit log stay as they are.",
    ),
    confirm: "Delete case",
    kind: "danger",
    submit: () => remove(`cases/${session.case.id}`),
  });
  if (!deleted) return;
  forgetPictures();
  setCase(null);
}
