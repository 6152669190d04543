// Pictures from the service. Each view is audited, so one is fetched only when it is about to be seen.

import { getFile, underCase } from "./api.js";
import { fill, html } from "./dom.js";
import { session } from "./session.js";

const CACHED = 500;
const cache = new Map();

const observer = new IntersectionObserver(
  (entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      observer.unobserve(target);
      show(target);
    }
  },
  { rootMargin: "150px" },
);

function fetchOnce(path) {
  const name = `${session.case?.id} ${path}`;
  if (!cache.has(name)) {
    if (cache.size >= CACHED) cache.delete(cache.keys().next().value);
    cache.set(name, getFile(path, { ...underCase(), viewable: true }));
    cache.get(name).catch(() => cache.delete(name));
  }
  return cache.get(name);
}

async function show(frame) {
  try {
    showBlob(frame, await fetchOnce(frame.dataset.path));
  } catch (error) {
    fill(frame, error.status === 404 ? "No image" : "Not loaded").title = error.message;
  }
}

function showBlob(frame, blob) {
  const src = URL.createObjectURL(blob);
  const image = html("img", { src, alt: "", draggable: "false" });
  image
    .decode()
    .catch(() => fill(frame, "No preview"))
    .finally(() => URL.revokeObjectURL(src));
  return fill(frame, image);
}

const newFrame = (label, path) =>
  html("div", { class: "thumbnail", role: "img", "aria-label": label, "data-path": path });

function thumbnail(path, label) {
  const frame = newFrame(label, path);
  observer.observe(frame);
  return frame;
}

export const cropThumbnail = (cropId, camera) => thumbnail(`gallery/${cropId}/image`, `Crop from ${camera}`);

export const storedThumbnail = ({ id }) =>
  thumbnail(`cases/${session.case.id}/probes/${id}/image`, "Picture searched with");

export const blobThumbnail = (blob, label) => showBlob(newFrame(label), blob);

export const forgetPictures = () => cache.clear();
