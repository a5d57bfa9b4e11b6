// Draws the time axis and one lane for each object, and handles clicks, drags and the wheel on them.

import { byId, byIdAs, create, replaceChildren } from "./dom.js";
import { clampRange, navigate, replaceRoute, zoom } from "./route.js";
import { formatTime, ticks } from "./time.js";

/**
 * @typedef {import("./api.js").Lane} Lane
 * @typedef {import("./time.js").Range} Range
 * @typedef {import("./route.js").PageState} PageState
 */

const MIN_DRAG_PIXELS = 6;
const PIXELS_PER_TICK = 90;
const scrubber = byIdAs("scrubber", HTMLInputElement);

/**
 * Positions an element on the axis. Without `to`, it is a point.
 * @param {HTMLElement} element
 * @param {Range} range
 * @param {number} from
 * @param {number | null} to
 * @returns {HTMLElement}
 */
function position(element, [start, end], from, to) {
  const percent = (/** @type {number} */ time) => Math.min(Math.max((time - start) / (end - start), 0), 1) * 100;
  element.style.left = `${percent(from)}%`;
  if (to !== null) element.style.width = `${percent(to) - percent(from)}%`;
  return element;
}

/** @param {Range} range @param {number} x @returns {number} */
function timeAt([from, to], x) {
  const { left, width } = byId("axis").getBoundingClientRect();
  return Math.round(from + Math.min(Math.max((x - left) / width, 0), 1) * (to - from));
}

/** @param {PageState} state @returns {void} */
export function drawAxis({ range, at, overview, whole }) {
  const [from, to] = range;
  const labels = ticks(range, byId("axis").clientWidth / PIXELS_PER_TICK).filter(
    ([time]) => time < to - (to - from) / 60,
  );
  replaceChildren(
    byId("ticks"),
    labels.map(([time, text]) => position(create("span", {}, text), range, time, null)),
  );
  scrubber.value = String(((at - from) / (to - from)) * Number(scrubber.max));
  scrubber.setAttribute("aria-valuetext", formatTime(at));
  byId("moment").textContent = formatTime(at);

  const gaps = overview.gaps.filter((gap) => gap.from <= to && (gap.to ?? whole[1]) >= from);
  const shapes = gaps.map((gap) => position(create("div", { class: "gap" }), range, gap.from, gap.to ?? whole[1]));
  if (at >= from && at <= to) shapes.push(position(create("div", { class: "cursor" }), range, at, null));
  replaceChildren(byId("overlay"), shapes);
}

/** @param {Lane} lane @param {number} index @param {Range} range @returns {HTMLElement} */
function row(lane, index, range) {
  const shapes = lane.shapes.map((shape) => {
    const element = create("div", { class: shape.class, title: shape.title });
    if (shape.story) element.dataset.story = shape.story;
    if (shape.to === null) element.dataset.at = String(shape.from);
    return position(element, range, shape.from, shape.to);
  });
  return create(
    "div",
    { class: "lane", role: "option", id: `lane-${index}`, "data-object": lane.id },
    create("div", { class: "name", title: `${lane.name}\n${lane.place}` }, lane.name, create("small", {}, lane.place)),
    create("div", { class: "track" }, ...shapes),
  );
}

/** @type {Lane[]} */
let drawn = [];
let drawnSubject = "";
let scrolledTo = "";

/** @returns {Lane[]} */
export function drawnLanes() {
  return drawn;
}

/** @param {PageState} state @param {{lanes: Lane[], total: number}} answer @param {string[]} related @returns {void} */
export function drawLanes({ range, route }, { lanes, total }, related) {
  if (lanes !== drawn) {
    drawn = lanes;
    const rows = lanes.map((lane, index) => row(lane, index, range));
    replaceChildren(
      byId("lanes"),
      rows.length > 0 ? rows : [create("p", {}, "No object fits this filter in this range.")],
    );
    byId("more").hidden = lanes.length >= total;
    byId("more").textContent = `${lanes.length} of ${total} objects: show more`;
  }

  const subject = JSON.stringify([related, route.namespace, route.kind, route.text]);
  if (drawnSubject !== subject) byId("scroller").scrollTop = 0;
  drawnSubject = subject;

  byId("lanes").removeAttribute("aria-activedescendant");
  lanes.forEach((lane, index) => {
    const element = byId(`lane-${index}`);
    element.classList.toggle("related", related.includes(lane.id));
    element.setAttribute("aria-selected", String(lane.id === route.object));
    if (lane.id !== route.object) return;
    byId("lanes").setAttribute("aria-activedescendant", element.id);
    if (scrolledTo !== lane.id) element.scrollIntoView({ block: "nearest" });
  });
  scrolledTo = route.object ?? "";
}

/**
 * Moves the moment. The story tab is the same at every moment, so this switches from it to a view.
 * @param {PageState} state
 * @param {number} at
 * @returns {void}
 */
export function scrub({ route, whole }, at) {
  const tab = !route.tab || route.tab === "story" ? "components" : route.tab;
  replaceRoute({ tab, at: Math.round(Math.min(Math.max(at, whole[0]), whole[1])) });
}

/** @param {PageState} state @param {PointerEvent} pressed @returns {void} */
function selectAt(state, pressed) {
  if (!(pressed.target instanceof HTMLElement)) return;
  const { story, at } = pressed.target.dataset;
  const object = pressed.target.closest(".lane")?.getAttribute("data-object");
  const moment = pressed.target.closest(".track") ? Number(at ?? timeAt(state.range, pressed.clientX)) : state.at;
  if (story) navigate({ story, tab: "story", at: moment });
  else if (object) navigate({ object, tab: "object", at: moment });
}

/**
 * Treats a press as a click or, once the pointer has moved, as a drag over the range to zoom to.
 * @param {PageState} state
 * @param {PointerEvent} pressed
 * @returns {void}
 */
function onPress(state, pressed) {
  const selection = create("div", { class: "brush" });
  const isDrag = (/** @type {PointerEvent} */ event) => Math.abs(event.clientX - pressed.clientX) >= MIN_DRAG_PIXELS;
  /** @param {PointerEvent} event @returns {Range} */
  const covered = (event) => {
    const ends = [pressed, event].map(({ clientX }) => timeAt(state.range, clientX));
    return [Math.min(...ends), Math.max(...ends)];
  };

  const gesture = new AbortController();
  const { signal } = gesture;
  signal.addEventListener("abort", () => selection.remove());
  addEventListener(
    "pointermove",
    (event) => {
      if (isDrag(event)) byId("overlay").append(position(selection, state.range, ...covered(event)));
    },
    { signal },
  );
  addEventListener("pointercancel", () => gesture.abort(), { signal });
  addEventListener(
    "pointerup",
    (event) => {
      gesture.abort();
      const [from, to] = covered(event);
      if (isDrag(event) && from < to) navigate(clampRange(state.whole, [from, to]));
      else selectAt(state, pressed);
    },
    { signal },
  );
}

/** @param {() => PageState} state @returns {void} */
export function listenToPointer(state) {
  scrubber.addEventListener("input", () => {
    const [from, to] = state().range;
    scrub(state(), from + ((to - from) * Number(scrubber.value)) / Number(scrubber.max));
  });
  byId("lanes").addEventListener("pointerdown", (event) => {
    if (event.button === 0) onPress(state(), event);
  });
  byId("canvas").addEventListener(
    "wheel",
    (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      zoom(state(), event.deltaY > 0 ? 1.25 : 0.8, timeAt(state().range, event.clientX));
    },
    { passive: false },
  );
}
