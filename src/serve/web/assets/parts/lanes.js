// Draws the time axis and one lane for each object. Of a long list, only the lanes near the screen are fetched.

import { h } from "../dom.js";
import { lastAnswer, load } from "../resources.js";
import { href, replaceRoute } from "../route.js";
import { formatTime, ticks } from "../time.js";
import { count, slider, whenLoaded } from "./common.js";
import { onPress, onWheel, resetZoom, zoom } from "./gestures.js";
import { inspecting } from "./links.js";

/** @import {Content, View} from "../dom.js" */
/** @import {State} from "../route.js" */
/** @import {Incident, Lane, Lanes, Range, Shape} from "../types.js" */

const PIXELS_PER_TICK = 100;
/** The height of a lane in the long list. */
const LANE_HEIGHT = 36;
/** The window of the long list moves by this many lanes at a time, and has as many to spare on each side. */
const WINDOW_STEP = 8;
/** The width of a lane is rounded to this many pixels, so that a small resize needs no new request. */
const WIDTH_STEP = 50;

let trackWidth = 800;
let scrolledTo = "";

/**
 * The range of the lanes. Without a choice it is that of the incident, or else it follows the recording as it grows.
 * @param {State} state
 * @returns {Range}
 */
export function shownRange({ route, page, opening, recording }) {
  const incident = page === "incident" ? lastAnswer(route.story ? "finding" : "why") : undefined;
  const fitted = incident?.range ?? recording.fitted ?? opening;
  const from = route.from ?? fitted[0];
  const to = route.to ?? (route.from === undefined ? fitted[1] : opening[1]);
  return from < to ? [from, to] : fitted;
}

/**
 * The CSS that places something on the axis. Without `to`, it is a point.
 * @param {Range} range
 * @param {number} from
 * @param {number | null} to
 * @returns {string}
 */
export function placement([start, end], from, to) {
  /** @param {number} time @returns {number} */
  const percent = (time) => Math.min(Math.max((time - start) / (end - start), 0), 1) * 100;
  const left = `left: ${percent(from).toFixed(3)}%`;
  return to === null ? left : `${left}; width: ${(percent(to) - percent(from)).toFixed(3)}%`;
}

/** @param {Shape} shape @param {number} index @param {Range} range @returns {View | false} */
function shapeView({ class: classes, title, from, to }, index, range) {
  const isVisible = from <= range[1] && (to ?? from) >= range[0];
  return isVisible && h("div", { class: classes, title, "data-shape": index, style: placement(range, from, to) });
}

/**
 * The track of each lane, with the range that it was drawn for. A redraw with the same range then skips it.
 * @type {WeakMap<Lane, {range: string, track: View}>}
 */
const tracks = new WeakMap();

/** @param {Lane} lane @param {Range} range @returns {View} */
function trackView(lane, range) {
  const known = tracks.get(lane);
  if (known?.range === String(range)) return known.track;
  const shapes = lane.shapes.map((shape, index) => shapeView(shape, index, range));
  const track = h("div", { class: "track" }, shapes);
  tracks.set(lane, { range: String(range), track });
  return track;
}

/** @param {State} state @param {Lane} lane @param {Range} range @returns {View} */
function laneView({ route }, lane, range) {
  const name = h(
    "a",
    { class: "name", href: href(inspecting(lane.id)), tabindex: -1, title: `${lane.name}\n${lane.place}` },
    h("b", {}, lane.name),
    " ",
    h("small", {}, lane.depth > 0 ? lane.kind : lane.place),
  );
  const attributes = {
    id: `lane-${lane.id}`,
    class: lane.depth > 0 ? "lane owned" : "lane",
    role: "option",
    style: `--depth: ${lane.depth}`,
    "data-object": lane.id,
    "aria-selected": String(lane.id === route.object),
  };
  return h("div", attributes, name, trackView(lane, range));
}

/** @param {State} state @param {Range} range @returns {View} */
function axis(state, range) {
  const [from, to] = range;
  const margin = (to - from) / 40;
  const labels = ticks(range, trackWidth / PIXELS_PER_TICK)
    .filter(([time]) => from + margin < time && time < to - margin)
    .map(([time, text]) => h("span", { style: placement(range, time, null) }, text));
  const isZoomed = state.route.from !== undefined || state.route.to !== undefined;
  const buttons = [
    h("button", { id: "zoom-in", type: "button", "aria-label": "Zoom in", onclick: () => zoom(state, 0.5) }, "+"),
    h("button", { id: "zoom-out", type: "button", "aria-label": "Zoom out", onclick: () => zoom(state, 2) }, "−"),
    h("button", { id: "zoom-reset", type: "button", "aria-disabled": String(!isZoomed), onclick: resetZoom }, "Fit"),
    h("span", { id: "range", title: `${formatTime(from)} to ${formatTime(to)}` }, formatTime(from).slice(0, 10)),
  ];
  return h(
    "div",
    { class: "axis" },
    h("div", { class: "zoom" }, buttons),
    h("div", { id: "ticks", class: "track" }, labels, slider("lane-slider", state, range)),
  );
}

/**
 * The gaps in the recording, and a line at the moment that the inspector or the slider is on.
 * @param {State} state
 * @param {Range} range
 * @returns {View}
 */
function overlay({ recording, route, whole }, range) {
  const gaps = recording.gaps.filter((gap) => gap.from <= range[1] && (gap.to ?? whole[1]) >= range[0]);
  const shapes = gaps.map((gap) => h("div", { class: "gap", style: placement(range, gap.from, gap.to ?? whole[1]) }));
  const cursor = route.record ? lastAnswer("object")?.at : route.at;
  const isVisible = cursor !== undefined && range[0] <= cursor && cursor <= range[1];
  const line = isVisible && h("div", { class: "cursor", style: placement(range, cursor, null) });
  return h("div", { id: "overlay", class: "track" }, shapes, line);
}

/** @returns {{offset: number, limit: number}} */
function visibleWindow() {
  const scrolled = -(document.getElementById("lanes")?.getBoundingClientRect().top ?? 0) / LANE_HEIGHT;
  const offset = Math.max(Math.floor(scrolled / WINDOW_STEP) - 1, 0) * WINDOW_STEP;
  return { offset, limit: Math.ceil(innerHeight / LANE_HEIGHT) + 3 * WINDOW_STEP };
}

/** @param {State} state @param {Lanes} answer @param {Range} range @param {boolean} isLong @returns {Content} */
function laneList(state, { lanes, offset, total }, range, isLong) {
  if (total === 0) return h("p", { class: "placeholder" }, "No object passes the filter in this range.");
  const spacing = `--lane-height: ${LANE_HEIGHT}px; --before: ${offset}; --total: ${total}`;
  const attributes = {
    id: "lanes",
    class: isLong && "long",
    style: isLong ? spacing : "",
    role: "listbox",
    tabindex: 0,
    "aria-label": count(total, "object"),
    "aria-activedescendant": lanes.some(({ id }) => id === state.route.object) && `lane-${state.route.object}`,
    onpointerdown: (/** @type {PointerEvent} */ event) => onPress(state, lanes, event),
    onwheel: (/** @type {WheelEvent} */ event) => onWheel(state, event),
  };
  const rows = lanes.map((lane) => laneView(state, lane, range));
  return h("div", { class: "canvas" }, h("div", attributes, rows), overlay(state, range));
}

/**
 * The lanes of an incident or, without one, of all objects that pass the filter.
 * @param {State} state
 * @param {Incident=} incident
 * @returns {View}
 */
export function lanesPanel(state, incident) {
  const range = shownRange(state);
  const only = incident?.objects.map(({ id }) => id);
  const selection = only ? { only, limit: only.length } : { ...state.filter, ...visibleWindow() };
  const lanes = load(
    "lanes",
    { from: range[0], to: range[1], width: trackWidth, ...selection },
    { subject: only?.[0], edition: state.recording.edition },
  );
  const samples = state.recording.legend.map(([classes, text]) => h("span", {}, h("i", { class: classes }), text));
  const legend = h("div", { class: "legend" }, samples);
  const list = whenLoaded(lanes, (answer) => laneList(state, answer, range, !incident));
  return h("div", { class: "lanes card" }, !incident && legend, axis(state, range), list, incident && legend);
}

/** @param {State} state @param {number} step @returns {void} */
export function stepLane({ route }, step) {
  const lanes = lastAnswer("lanes")?.lanes ?? [];
  const selected = lanes.findIndex((lane) => lane.id === route.object);
  const firstOnScreen = () =>
    lanes.find(({ id }) => (document.getElementById(`lane-${id}`)?.getBoundingClientRect().top ?? 0) > 0);
  const lane = selected < 0 ? firstOnScreen() : lanes[selected + step];
  if (lane) replaceRoute(inspecting(lane.id, { pane: route.pane }));
}

/**
 * Runs after each drawing. It keeps a lane that was chosen in the lanes on the screen, and measures their width.
 * @param {State} state
 * @returns {boolean} Whether the lanes must be drawn again for another width.
 */
export function followLanes({ route }) {
  if (scrolledTo !== route.object && document.activeElement?.closest("#lanes")) {
    document.getElementById(`lane-${route.object}`)?.scrollIntoView({ block: "nearest" });
  }
  scrolledTo = route.object ?? "";

  const drawnWidth = trackWidth;
  const width = document.getElementById("ticks")?.clientWidth ?? trackWidth;
  trackWidth = Math.max(Math.round(width / WIDTH_STEP), 1) * WIDTH_STEP;
  return trackWidth !== drawnWidth;
}
