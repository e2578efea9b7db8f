// Zooming and moving the drawing.
import { byId } from "../shared/dom.js";

const viewport = byId("viewport");
const STEP = 1.25;
let scale = 1;

/** Keeps the point at `x`, `y` of the viewport where it is. */
function zoomTo(wanted, x = viewport.clientWidth / 2, y = viewport.clientHeight / 2) {
  const ratio = Math.min(Math.max(wanted, 0.1), 2) / scale;
  const [left, top] = [(viewport.scrollLeft + x) * ratio - x, (viewport.scrollTop + y) * ratio - y];
  scale *= ratio;
  viewport.style.setProperty("--zoom", scale);
  viewport.scrollTo(left, top);
  byId("zoom-reset").textContent = `${Math.round(scale * 100)}%`;
}

/** So that the whole of the chosen issue's group is in sight, or else of the first. */
function fit() {
  const canvas =
    viewport.querySelector(".canvas:has(.chosen)") ?? viewport.querySelector(".canvas");
  if (!canvas) return;
  const { width, height } = canvas.getBoundingClientRect();
  const room = Math.min((viewport.clientWidth - 40) / width, (viewport.clientHeight - 80) / height);
  zoomTo(Math.min(scale * room, 1));
  canvas.parentElement.scrollIntoView({ block: "start", inline: "start" });
}

export function bringIntoSight(box) {
  const [inner, outer] = [box.getBoundingClientRect(), viewport.getBoundingClientRect()];
  const isAcross = inner.left >= outer.left && inner.right <= outer.right;
  // On a phone, the zoom buttons lie over the drawing.
  const bottom = Math.min(outer.bottom, byId("zoom-fit").getBoundingClientRect().top);
  if (isAcross && inner.top >= outer.top && inner.bottom <= bottom) return;
  box.scrollIntoView({ block: "center", inline: "center" });
}

function zoomByWheel(event) {
  if (!event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  const { left, top } = viewport.getBoundingClientRect();
  zoomTo(scale * STEP ** (-event.deltaY / 100), event.clientX - left, event.clientY - top);
}

function drag(event) {
  const isDragging = event.pointerType === "mouse" && event.buttons === 1;
  if (isDragging && event.target !== viewport)
    viewport.scrollBy(-event.movementX, -event.movementY);
}

export function steerViewport() {
  byId("zoom-in").addEventListener("click", () => zoomTo(scale * STEP));
  byId("zoom-out").addEventListener("click", () => zoomTo(scale / STEP));
  byId("zoom-reset").addEventListener("click", () => zoomTo(1));
  byId("zoom-fit").addEventListener("click", fit);
  viewport.addEventListener("wheel", zoomByWheel, { passive: false });
  viewport.addEventListener("pointermove", drag);
}
