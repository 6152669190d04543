// A probe is one view of the person: a crop in the gallery, or a picture with an optional box.

import { blobThumbnail, cropThumbnail } from "../shared/thumbnail.js";

export const probeThumbnail = ({ file, preview, cropId, camera }) =>
  file ? blobThumbnail(preview, "Your picture") : cropThumbnail(cropId, camera);

export const cropProbe = ({ crop_id, camera_id, timestamp }) => ({
  cropId: crop_id,
  camera: camera_id,
  time: timestamp,
});

function toDataUrl(blob) {
  const { promise, resolve, reject } = Promise.withResolvers();
  const reader = new FileReader();
  reader.onload = () => resolve(reader.result);
  reader.onerror = () => reject(new Error("That file could not be read."));
  reader.readAsDataURL(blob);
  return promise;
}

async function cutOut(file, { x, y, width, height }) {
  const canvas = new OffscreenCanvas(width, height);
  canvas.getContext("2d").drawImage(await createImageBitmap(file), -x, -y);
  return canvas.convertToBlob();
}

/** `details` may hold camera, time, uncertainty and box. The whole file is sent, so the log has its hash. */
export async function pictureProbe(file, details = {}) {
  const image = (await toDataUrl(file)).split(",")[1];
  return { ...details, file, image, preview: details.box ? await cutOut(file, details.box) : file };
}

export function toRequest({ cropId, image, box, camera, time, uncertainty }) {
  if (cropId) return { crop_id: cropId };
  return {
    image,
    box: box && [box.x, box.y, box.x + box.width, box.y + box.height],
    camera_id: camera || undefined,
    timestamp: time || undefined,
    time_uncertainty_seconds: (time && Number(uncertainty)) || undefined,
  };
}
