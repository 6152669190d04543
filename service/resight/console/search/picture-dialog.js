// Asks where in a picture the person is, and where and when it was taken.

import { cameraIds } from "../shared/api.js";
import { cameraSelect, field, select, timeInput } from "../shared/controls.js";
import { ask } from "../shared/dialog.js";
import { html } from "../shared/dom.js";
import { fromInput, toInput, zone } from "../shared/format.js";
import { boxEditor } from "./box.js";
import { pictureProbe } from "./probe.js";

const UNCERTAINTIES = [
  ["", "Exact"],
  ["60", "Within a minute"],
  ["600", "Within 10 minutes"],
  ["3600", "Within an hour"],
];

/** Resolves with a new probe made from `probe`'s file, or undefined if dismissed. */
export async function describePicture(probe) {
  const [bitmap, cameras] = await Promise.all([createImageBitmap(probe.file).catch(() => null), cameraIds()]);
  const editor = bitmap && boxEditor(bitmap, probe.box);
  const camera = cameraSelect(cameras, "Unknown", { value: probe.camera });
  const time = timeInput({ value: toInput(probe.time) });
  const uncertainty = select(UNCERTAINTIES, { value: probe.uncertainty });
  const help = "Drag a box from head to feet. By keyboard: arrows move it, Shift and arrows resize it.";
  return ask({
    title: "Mark the person",
    wide: true,
    confirm: "Search",
    content: [
      editor && [html("p", { class: "muted" }, `${help} With no box, the whole picture is used.`), editor.element],
      html(
        "div",
        { class: "picture-fields" },
        field("Taken by camera", camera),
        field(`Taken at (${zone()})`, time),
        field("That time is", uncertainty),
      ),
      html("p", { class: "muted small" }, "Optional. With a camera and a time, likely journeys rank higher."),
    ],
    submit: () =>
      pictureProbe(probe.file, {
        box: editor?.box(),
        camera: camera.value,
        time: fromInput(time.value),
        uncertainty: uncertainty.value,
      }),
  });
}
