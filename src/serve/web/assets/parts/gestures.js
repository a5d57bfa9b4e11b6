// Handles clicks, drags and the wheel on the lanes, and zooms.

import { byId } from "../dom.js";
import { href, navigate, pageHref, replaceRoute } from "../route.js";
import { SECOND } from "../time.js";
import { placement, shownRange } from "./lanes.js";
import { inspecting } from "./links.js";

/** @import {Route, State} from "../route.js" */
/** @import {Lane, Range, Shape} from "../types.js" */

const MIN_DRAG_PIXELS = 6;
/** A click beside a mark still takes it, if it is the nearest and no further away than this. */
const SNAP_PIXELS = 7;
const MIN_RANGE = SECOND / 100;

/**
 * Returns the nearest range of the wanted length that lies inside the recording. Without `to`, it follows the end.
 * @param {Range} whole
 * @param {Range} wanted
 * @returns {Route}
 */
function clamped([first, last], [from, to]) {
  const span = Math.round(Math.min(Math.max(to - from, MIN_RANGE), last - first));
  const start = Math.round(Math.min(Math.max(from, first), last - span));
  return { from: start, to: start + span < last ? start + span : undefined };
}

/**
 * Zooms around `centre`, which is by default the chosen moment or else the middle.
 * @param {State} state
 * @param {number} factor
 * @param {number=} centre
 * @returns {void}
 */
export function zoom(state, factor, centre = state.route.at) {
  if (!document.getElementById("ticks")) return;
  const [from, to] = shownRange(state);
  const fixed = centre !== undefined && from <= centre && centre <= to ? centre : (from + to) / 2;
  replaceRoute(clamped(state.whole, [fixed - (fixed - from) * factor, fixed + (to - fixed) * factor]));
}

/** @param {State} state @param {number} step @returns {void} */
export function pan(state, step) {
  if (!document.getElementById("ticks")) return;
  const [from, to] = shownRange(state);
  const shift = (step * (to - from)) / 4;
  replaceRoute(clamped(state.whole, [from + shift, to + shift]));
}

/** @returns {void} */
export function resetZoom() {
  navigate(href({ from: undefined, to: undefined }));
}

/** @param {Range} range @param {number} x @returns {number} */
function timeAt([from, to], x) {
  const { left, width } = byId("ticks").getBoundingClientRect();
  return Math.round(from + Math.min(Math.max((x - left) / width, 0), 1) * (to - from));
}

/**
 * The shape that was clicked or, for a click on a band or beside it, the nearest mark.
 * @param {Lane} lane
 * @param {Range} range
 * @param {HTMLElement} target
 * @param {number} x
 * @returns {Shape | undefined}
 */
function shapeAt(lane, range, target, x) {
  const hit = lane.shapes[Number(target.dataset.shape)];
  if (hit && !target.matches(".band")) return hit;
  const time = timeAt(range, x);
  const earliest = timeAt(range, x - SNAP_PIXELS);
  const latest = timeAt(range, x + SNAP_PIXELS);
  const near = lane.shapes.filter(({ from, to }) => to === null && earliest <= from && from <= latest);
  return near.sort((one, other) => Math.abs(one.from - time) - Math.abs(other.from - time))[0];
}

/** @param {State} state @param {Lane[]} lanes @param {HTMLElement} target @param {number} x @returns {void} */
function onClick(state, lanes, target, x) {
  const lane = lanes.find(({ id }) => id === target.closest(".lane")?.getAttribute("data-object"));
  if (!lane) return;
  const range = shownRange(state);
  const shape = shapeAt(lane, range, target, x);
  const command = shape?.command ?? undefined;
  if (!shape?.story) navigate(href(inspecting(lane.id, { at: shape?.from ?? timeAt(range, x) })));
  else if (state.page === "incident" && shape.story === state.route.story) navigate(href({ command }));
  else navigate(pageHref({ story: shape.story, command }));
}

/**
 * Treats a press on a track as a click or, once the pointer has moved, as a drag over the range to zoom to.
 * @param {State} state
 * @param {Lane[]} lanes
 * @param {PointerEvent} pressed
 * @returns {void}
 */
export function onPress(state, lanes, pressed) {
  const { target, button, clientX: start } = pressed;
  if (button !== 0 || !(target instanceof HTMLElement) || !target.closest(".track")) return;
  const range = shownRange(state);
  const brush = document.createElement("div");
  brush.className = "brush";
  /** @param {PointerEvent} event @returns {Range | undefined} */
  const dragged = ({ clientX: end }) => {
    const covered = [Math.min(start, end), Math.max(start, end)].map((x) => timeAt(range, x));
    return Math.abs(end - start) >= MIN_DRAG_PIXELS ? [covered[0], covered[1]] : undefined;
  };
  /** @param {PointerEvent} event @returns {void} */
  const onMove = (event) => {
    const covered = dragged(event);
    if (!covered) return;
    brush.style.cssText = placement(range, ...covered);
    byId("overlay").append(brush);
  };
  /** @param {PointerEvent} event @returns {void} */
  const onRelease = (event) => {
    gesture.abort();
    const covered = dragged(event);
    if (covered) navigate(href(clamped(state.whole, covered)));
    else onClick(state, lanes, target, start);
  };

  const gesture = new AbortController();
  const { signal } = gesture;
  signal.addEventListener("abort", () => brush.remove());
  addEventListener("pointermove", onMove, { signal });
  addEventListener("pointerup", onRelease, { signal });
  addEventListener("pointercancel", () => gesture.abort(), { signal });
}

/** @param {State} state @param {WheelEvent} event @returns {void} */
export function onWheel(state, event) {
  if (!event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  zoom(state, event.deltaY > 0 ? 1.25 : 0.8, timeAt(shownRange(state), event.clientX));
}
