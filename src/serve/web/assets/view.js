// What is being looked at. It lives in the address, so a link shows another person the same.

import { keepToken } from "./api.js";
import { iso, parse, SECOND } from "./time.js";

/**
 * @typedef {import("./time.js").Range} Range
 * @typedef {{story?: string, object?: string, tab?: string, namespace?: string, kind?: string, text?: string,
 *   from?: number, to?: number, at?: number}} View
 * @typedef {{view: View, overview: import("./api.js").Overview, whole: Range, range: Range, at: number}} Scene
 */

const WORDS = /** @type {const} */ (["story", "object", "tab", "namespace", "kind", "text"]);
const TIMES = /** @type {const} */ (["from", "to", "at"]);
const SHORTEST_RANGE = SECOND / 100;

/** @type {View} */
let view = {};
/** @type {() => void} */
let changed = () => {};
let rewrite = 0;

/** @param {View} shown @returns {string} */
export function address(shown) {
  const query = new URLSearchParams();
  for (const name of WORDS) if (shown[name]) query.set(name, shown[name]);
  for (const name of TIMES) if (shown[name] !== undefined) query.set(name, iso(shown[name]));
  return `#${String(query).replaceAll("%2F", "/").replaceAll("%3A", ":")}`;
}

/** @returns {void} */
function read() {
  clearTimeout(rewrite);
  const query = new URLSearchParams(location.hash.slice(1));
  view = {};
  for (const name of WORDS) view[name] = query.get(name) ?? undefined;
  for (const name of TIMES) view[name] = parse(query.get(name));
  const token = query.get("token");
  if (token) {
    keepToken(token);
    history.replaceState(null, "", address(view));
  }
}

/** @param {() => void} listener @returns {void} */
export function follow(listener) {
  changed = listener;
  read();
  addEventListener("hashchange", () => {
    read();
    changed();
  });
}

/** @returns {View} */
export function current() {
  return view;
}

/** A step that the Back button undoes. @param {View} change @returns {void} */
export function go(change) {
  clearTimeout(rewrite);
  history.replaceState(null, "", address(view));
  view = { ...view, ...change };
  history.pushState(null, "", address(view));
  changed();
}

/** One of many small changes; browsers limit how often an address may change. @param {View} change @returns {void} */
export function adjust(change) {
  view = { ...view, ...change };
  clearTimeout(rewrite);
  rewrite = setTimeout(() => history.replaceState(null, "", address(view)), 150);
  changed();
}

/** @param {import("./api.js").Overview} overview @returns {Scene} */
export function sceneOf(overview) {
  const whole = overview.whole ?? [0, SECOND];
  const opening = overview.opening ?? whole;
  // Without an end, the range follows the recording as it grows.
  const [from, to] = [view.from ?? opening[0], view.to ?? opening[1]];
  return { view, overview, whole, range: from < to ? [from, to] : opening, at: view.at ?? overview.at ?? whole[1] };
}

/** The nearest range of that length inside the recording. @param {Range} whole @param {Range} wanted @returns {View} */
export function within([first, last], [from, to]) {
  const span = Math.round(Math.min(Math.max(to - from, SHORTEST_RANGE), last - first));
  const start = Math.round(Math.min(Math.max(from, first), last - span));
  return { from: start, to: start + span < last ? start + span : undefined };
}

/** @param {Scene} scene @param {number} factor @param {number} centre @returns {void} */
export function zoom({ whole, range: [from, to] }, factor, centre) {
  const fixed = Math.min(Math.max(centre, from), to);
  adjust(within(whole, [fixed - (fixed - from) * factor, fixed + (to - fixed) * factor]));
}

/** Moves the range as little as it takes to show `at`. @param {Scene} scene @param {number} at @returns {View} */
export function showing({ whole, range: [from, to] }, at) {
  if (at >= from && at <= to) return { at };
  return { at, ...within(whole, [at - (to - from) / 2, at + (to - from) / 2]) };
}
