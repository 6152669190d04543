// Whether each camera is sending crops, and how late they arrive.

import { table } from "../shared/controls.js";
import { byName, cameraName, duration, number, secondsBetween, timeElement } from "../shared/format.js";
import { badge, empty } from "../shared/states.js";

const COLUMNS = [
  ["Camera"],
  ["State"],
  ["Latest crop"],
  ["Arrived after", "number"],
  ["Past hour", "number"],
  ["Past day", "number"],
];
const AHEAD_SECONDS = 5;
const LATE_SECONDS = 300;

const delay = (camera) => secondsBetween(camera.last_capture, camera.last_received);

function state(camera) {
  if (!camera.last_capture) return badge("", "No crops");
  if (delay(camera) < -AHEAD_SECONDS) return badge("bad", "Clock ahead", "alert");
  if (camera.crops_last_hour) {
    return delay(camera) > LATE_SECONDS ? badge("warn", "Arriving late") : badge("good", "Active");
  }
  const silence = duration(secondsBetween(camera.last_capture, Date.now()));
  return camera.crops_last_day ? badge("", `Quiet for ${silence}`) : badge("warn", "Silent for over a day", "alert");
}

const row = (camera) => [
  cameraName(camera.camera_id),
  state(camera),
  camera.last_capture ? timeElement(camera.last_capture) : "–",
  camera.last_capture ? `${delay(camera) <= -1 ? "−" : ""}${duration(delay(camera))}` : "–",
  number(camera.crops_last_hour),
  number(camera.crops_last_day),
];

export const health = (cameras) =>
  cameras.length
    ? table(COLUMNS, cameras.toSorted((one, other) => byName(one.camera_id, other.camera_id)).map(row))
    : empty("camera", "No cameras yet", "A camera appears here with its first crop. It needs no registration.");
