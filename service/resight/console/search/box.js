// Drawing a box on a frame, by pointer or by keyboard. Boxes are in the upright picture's pixels.

import { html } from "../shared/dom.js";

const SMALLEST = 8;
const SHOWN_PIXELS = 1600;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const clamp = (value, least, most) => Math.round(Math.min(Math.max(value, least), most));

function paint(bitmap) {
  const scale = Math.min(1, SHOWN_PIXELS / Math.max(bitmap.width, bitmap.height));
  const canvas = html("canvas", { width: Math.ceil(bitmap.width * scale), height: Math.ceil(bitmap.height * scale) });
  canvas.getContext("2d").drawImage(bitmap, 0, 0, canvas.width, canvas.height);
  return canvas;
}

/** Returns the element, and a function that gives its box, or undefined for the whole picture. */
export function boxEditor(bitmap, box) {
  const outline = html("div", { class: "box" });
  const canvas = paint(bitmap);
  let anchor;

  function set(next) {
    box = next;
    outline.hidden = !box;
    if (!box) return;
    const [across, down] = [100 / bitmap.width, 100 / bitmap.height];
    Object.assign(outline.style, {
      left: `${box.x * across}%`,
      top: `${box.y * down}%`,
      width: `${box.width * across}%`,
      height: `${box.height * down}%`,
    });
  }

  function pointOf({ clientX, clientY }) {
    const shown = canvas.getBoundingClientRect();
    return {
      x: clamp(((clientX - shown.left) / shown.width) * bitmap.width, 0, bitmap.width),
      y: clamp(((clientY - shown.top) / shown.height) * bitmap.height, 0, bitmap.height),
    };
  }

  function onpointerdown(event) {
    event.currentTarget.setPointerCapture(event.pointerId);
    anchor = pointOf(event);
    set(undefined);
  }

  function onpointermove(event) {
    if (!event.currentTarget.hasPointerCapture(event.pointerId)) return;
    const { x, y } = pointOf(event);
    const [width, height] = [Math.abs(x - anchor.x), Math.abs(y - anchor.y)];
    const corner = { x: Math.min(x, anchor.x), y: Math.min(y, anchor.y) };
    set(Math.min(width, height) >= SMALLEST ? { ...corner, width, height } : undefined);
  }

  function onkeydown(event) {
    if (event.key === "Enter") return event.currentTarget.closest("form").requestSubmit();
    if (!ARROWS[event.key]) return;
    event.preventDefault();
    const [dx, dy] = ARROWS[event.key].map((sign) => sign * Math.ceil(bitmap.width / 100));
    const old = box ?? {
      x: bitmap.width * 0.44,
      y: bitmap.height / 4,
      width: bitmap.width / 8,
      height: bitmap.height / 2,
    };
    const [resize, move] = event.shiftKey ? [1, 0] : [0, 1];
    const width = clamp(old.width + dx * resize, SMALLEST, bitmap.width);
    const height = clamp(old.height + dy * resize, SMALLEST, bitmap.height);
    const x = clamp(old.x + dx * move, 0, bitmap.width - width);
    set({ x, y: clamp(old.y + dy * move, 0, bitmap.height - height), width, height });
  }

  set(box);
  const attributes = { tabindex: 0, role: "application", "aria-label": "Box round the person" };
  const handlers = { onpointerdown, onpointermove, onkeydown };
  const frame = html("div", { class: "frame", ...attributes, ...handlers }, canvas, outline);
  return { element: html("div", { class: "frame-stage" }, frame), box: () => box };
}
