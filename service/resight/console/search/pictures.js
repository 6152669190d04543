// Pictures that are dropped, pasted or picked become probes.

import { html } from "../shared/dom.js";
import { needsCase } from "../shared/session.js";
import { toastError } from "../shared/states.js";
import { chooseCase } from "../shell/cases.js";
import { addProbe } from "./model.js";
import { describePicture } from "./picture-dialog.js";
import { pictureProbe } from "./probe.js";

// A standing person's crop is about twice as tall as it is wide; a phone's upright frame is large as well.
const CROP_ASPECT = 1.5;
const CROP_WIDTH = 600;

async function isFullFrame(file) {
  // A format that the browser cannot show, such as TIFF, goes whole to the service.
  const size = await createImageBitmap(file).catch(() => null);
  return size && (size.height < CROP_ASPECT * size.width || size.width > CROP_WIDTH);
}

async function addPictures(files) {
  if (needsCase() && !(await chooseCase("This site needs a case for every search."))) return;
  location.hash = "search";
  for (const file of files) {
    const probe = (await isFullFrame(file)) ? await describePicture({ file }) : await pictureProbe(file);
    if (probe) addProbe(probe);
  }
}

function receive(event, files) {
  if (!files.length) return;
  event.preventDefault();
  if (!document.querySelector("dialog")) addPictures([...files]).catch(toastError);
}

export function pickPictures() {
  const input = html("input", { type: "file", accept: "image/*", multiple: true });
  input.onchange = (event) => receive(event, input.files);
  input.click();
}

export function acceptPictures() {
  const highlight = (on) => document.body.classList.toggle("dragging", on);
  addEventListener("paste", (event) => receive(event, event.clipboardData.files));
  addEventListener("dragleave", () => highlight(false));
  addEventListener("dragover", (event) => {
    event.preventDefault();
    highlight(event.dataTransfer.types.includes("Files"));
  });
  addEventListener("drop", (event) => {
    highlight(false);
    receive(event, event.dataTransfer.files);
  });
}
