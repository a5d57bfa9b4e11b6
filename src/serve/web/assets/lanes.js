// The axis and the lanes, and what the pointer does on them.

import { find, make, part, refill } from "./dom.js";
import { stamp, ticks } from "./time.js";
import { adjust, go, within, zoom } from "./view.js";

/**
 * @typedef {import("./api.js").Lane} Lane
 * @typedef {import("./time.js").Range} Range
 * @typedef {import("./view.js").Scene} Scene
 */

const LEAST_DRAG = 6;
const PIXELS_PER_TICK = 90;
const scrubber = find("scrubber", HTMLInputElement);

/** @param {HTMLElement} element @param {Range} range @param {number} from @param {number | null} to @returns {HTMLElement} */
function place(element, [start, end], from, to) {
  const percent = (/** @type {number} */ time) => Math.min(Math.max((time - start) / (end - start), 0), 1) * 100;
  element.style.left = `${percent(from)}%`;
  if (to !== null) element.style.width = `${percent(to) - percent(from)}%`;
  return element;
}

/** @param {Range} range @param {number} x @returns {number} */
function timeAt([from, to], x) {
  const { left, width } = part("axis").getBoundingClientRect();
  return Math.round(from + Math.min(Math.max((x - left) / width, 0), 1) * (to - from));
}

/** @param {Scene} scene @returns {void} */
export function drawAxis({ range, at, overview, whole }) {
  const [from, to] = range;
  const labels = ticks(range, part("axis").clientWidth / PIXELS_PER_TICK).filter(
    ([time]) => time < to - (to - from) / 60,
  );
  refill(
    part("ticks"),
    labels.map(([time, text]) => place(make("span", {}, text), range, time, null)),
  );
  scrubber.value = String(((at - from) / (to - from)) * Number(scrubber.max));
  scrubber.setAttribute("aria-valuetext", stamp(at));
  part("moment").textContent = stamp(at);
  const gaps = overview.gaps.filter((gap) => gap.from <= to && (gap.to ?? whole[1]) >= from);
  const shapes = gaps.map((gap) => place(make("div", { class: "gap" }), range, gap.from, gap.to ?? whole[1]));
  if (at >= from && at <= to) shapes.push(place(make("div", { class: "cursor" }), range, at, null));
  refill(part("overlay"), shapes);
}

/** @param {Lane} lane @param {number} index @param {Range} range @returns {HTMLElement} */
function row(lane, index, range) {
  const shapes = lane.shapes.map((shape) => {
    const element = make("div", { class: shape.class, title: shape.title });
    if (shape.story) element.dataset.story = shape.story;
    if (shape.to === null) element.dataset.at = String(shape.from);
    return place(element, range, shape.from, shape.to);
  });
  return make(
    "div",
    { class: "lane", role: "option", id: `lane-${index}`, "data-object": lane.id },
    make("div", { class: "name", title: `${lane.name}\n${lane.place}` }, lane.name, make("small", {}, lane.place)),
    make("div", { class: "track" }, ...shapes),
  );
}

/** @type {Lane[]} */
let drawn = [];
let drawnFor = "";
let scrolledTo = "";

/** @returns {Lane[]} */
export function drawnLanes() {
  return drawn;
}

/** @param {Scene} scene @param {{lanes: Lane[], total: number}} answer @param {string[]} related @returns {void} */
export function drawLanes({ range, view }, { lanes, total }, related) {
  if (lanes !== drawn) {
    drawn = lanes;
    const rows = lanes.map((lane, index) => row(lane, index, range));
    refill(part("lanes"), rows.length > 0 ? rows : [make("p", {}, "No object fits this filter in this range.")]);
    part("more").hidden = lanes.length >= total;
    part("more").textContent = `${lanes.length} of ${total} objects: show more`;
  }
  const subject = JSON.stringify([related, view.namespace, view.kind, view.text]);
  if (drawnFor !== subject) part("scroller").scrollTop = 0;
  drawnFor = subject;
  part("lanes").removeAttribute("aria-activedescendant");
  lanes.forEach((lane, index) => {
    const element = part(`lane-${index}`);
    element.classList.toggle("related", related.includes(lane.id));
    element.setAttribute("aria-selected", String(lane.id === view.object));
    if (lane.id !== view.object) return;
    part("lanes").setAttribute("aria-activedescendant", element.id);
    if (scrolledTo !== lane.id) element.scrollIntoView({ block: "nearest" });
  });
  scrolledTo = view.object ?? "";
}

/** Scrubbing asks how things stood then, which a story does not tell. @param {Scene} scene @param {number} at @returns {void} */
export function scrub({ view, whole }, at) {
  const tab = !view.tab || view.tab === "story" ? "components" : view.tab;
  adjust({ tab, at: Math.round(Math.min(Math.max(at, whole[0]), whole[1])) });
}

/** @param {Scene} scene @param {PointerEvent} pressed @returns {void} */
function choose(scene, pressed) {
  if (!(pressed.target instanceof HTMLElement)) return;
  const { story, at } = pressed.target.dataset;
  const object = pressed.target.closest(".lane")?.getAttribute("data-object");
  const moment = pressed.target.closest(".track") ? Number(at ?? timeAt(scene.range, pressed.clientX)) : scene.at;
  if (story) go({ story, tab: "story", at: moment });
  else if (object) go({ object, tab: "object", at: moment });
}

/** A press is a click or, once it has moved, a range to zoom to. @param {Scene} scene @param {PointerEvent} pressed @returns {void} */
function press(scene, pressed) {
  const brush = make("div", { class: "brush" });
  const isDrag = (/** @type {PointerEvent} */ event) => Math.abs(event.clientX - pressed.clientX) >= LEAST_DRAG;
  /** @param {PointerEvent} event @returns {Range} */
  const covered = (event) => {
    const ends = [pressed, event].map(({ clientX }) => timeAt(scene.range, clientX));
    return [Math.min(...ends), Math.max(...ends)];
  };
  const gesture = new AbortController();
  const { signal } = gesture;
  signal.addEventListener("abort", () => brush.remove());
  addEventListener(
    "pointermove",
    (event) => {
      if (isDrag(event)) part("overlay").append(place(brush, scene.range, ...covered(event)));
    },
    { signal },
  );
  addEventListener("pointercancel", () => gesture.abort(), { signal });
  addEventListener(
    "pointerup",
    (event) => {
      gesture.abort();
      const [from, to] = covered(event);
      if (isDrag(event) && from < to) go(within(scene.whole, [from, to]));
      else choose(scene, pressed);
    },
    { signal },
  );
}

/** @param {() => Scene} scene @returns {void} */
export function listenToPointer(scene) {
  scrubber.addEventListener("input", () => {
    const [from, to] = scene().range;
    scrub(scene(), from + ((to - from) * Number(scrubber.value)) / Number(scrubber.max));
  });
  part("lanes").addEventListener("pointerdown", (event) => {
    if (event.button === 0) press(scene(), event);
  });
  part("canvas").addEventListener(
    "wheel",
    (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      zoom(scene(), event.deltaY > 0 ? 1.25 : 0.8, timeAt(scene().range, event.clientX));
    },
    { passive: false },
  );
}
