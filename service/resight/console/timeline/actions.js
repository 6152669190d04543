// Exporting a case, holding its crops, and erasing the person.

import { startFrom } from "../search/model.js";
import { getFile, inBatches, post, remove, underCase } from "../shared/api.js";
import { field, table } from "../shared/controls.js";
import { ask } from "../shared/dialog.js";
import { html } from "../shared/dom.js";
import { cameraName, count, moment, number } from "../shared/format.js";
import { session, setCase } from "../shared/session.js";
import { notice, toast } from "../shared/states.js";
import { forgetPictures } from "../shared/thumbnail.js";
import { loadCase, timelineSightings } from "../shell/cases.js";

const reasonInput = () => html("input", { maxlength: 2000, autocomplete: "off" });
const cropsOf = (sightings) => sightings.flatMap(({ crop_ids }) => crop_ids);

export async function exportCase() {
  const href = URL.createObjectURL(await getFile(`cases/${session.case.id}/export`));
  html("a", {
    href,
    download: `case-${session.case.reference.replace(/[^\p{L}\p{N}]+/gu, "-").slice(0, 60)}.zip`,
  }).click();
  URL.revokeObjectURL(href);
  toast("Exported the crops, their sums, a CSV and a report.");
}

export async function holdCrops() {
  const cropIds = cropsOf(timelineSightings());
  const reason = reasonInput();
  const held = await ask({
    title: `Hold ${count(cropIds.length, "crop")}`,
    content: [
      html("p", { class: "muted" }, "They cannot expire or be erased until an admin releases the hold."),
      field("Reason (optional)", reason),
    ],
    confirm: "Place hold",
    submit: () => postInBatches("holds", cropIds, { reason: reason.value || undefined }),
  });
  if (held) toast(`Hold ${held.map(({ id }) => id).join(", ")} is in place.`);
}

async function postInBatches(path, cropIds, fields) {
  const replies = [];
  for (const batch of inBatches(cropIds)) replies.push(await post(path, { ...underCase(), ...fields, crop_ids: batch }));
  return replies;
}

/** Returns one receipt for all the batches. */
async function erase(cropIds, fields) {
  const [total, ...others] = await postInBatches("gallery/erase", cropIds, fields);
  for (const receipt of others) {
    for (const name of ["erased", "held", "probes", "held_probes"]) total[name] += receipt[name];
    const cameras = new Map(Object.entries(total.by_camera));
    for (const [camera, crops] of Object.entries(receipt.by_camera))
      cameras.set(camera, (cameras.get(camera) ?? 0) + crops);
    Object.assign(total, { id: `${total.id}, ${receipt.id}`, by_camera: Object.fromEntries(cameras) });
  }
  return total;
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

export async function erasePerson() {
  // A disputed sighting may be someone else.
  const sightings = timelineSightings().filter(({ status }) => status !== "disputed");
  if (!sightings.length) return toast("Every sighting is disputed, so none is erased.");
  const cropIds = cropsOf(sightings);
  const preview = await erase(cropIds, { preview: true });
  const reason = reasonInput();
  const receipt = await ask({
    title: "Erase this person’s confirmed visits",
    content: [
      preview.erased > 0 && [
        html("p", {}, `This erases ${amount(preview)}, for good. Export first if you need a record.`),
        byCamera(preview),
      ],
      heldNotice(preview),
      sightings.length < timelineSightings().length && notice("info", "Disputed sightings are left alone"),
      preview.erased > 0 && field("Reason (optional)", reason),
    ],
    confirm: preview.erased > 0 && `Erase ${count(preview.erased, "crop")}`,
    kind: "danger",
    submit: () => erase(cropIds, { reason: reason.value || undefined }),
  });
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
