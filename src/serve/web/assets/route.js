// The route is what the user has selected: a story, an object, a tab, filters, a range and a moment. It is kept in the
// URL's fragment, so a link shows another person the same page. A `PageState` is the route with its defaults filled in.

import { saveToken } from "./api.js";
import { parseIso, SECOND, toIso } from "./time.js";

/**
 * @typedef {import("./time.js").Range} Range
 * @typedef {{story?: string, object?: string, tab?: string, namespace?: string, kind?: string, text?: string,
 *   from?: number, to?: number, at?: number}} Route
 * @typedef {{route: Route, overview: import("./api.js").Overview, whole: Range, range: Range, at: number}} PageState
 */

const TEXT_PARAMETERS = /** @type {const} */ (["story", "object", "tab", "namespace", "kind", "text"]);
const TIME_PARAMETERS = /** @type {const} */ (["from", "to", "at"]);
const MIN_RANGE = SECOND / 100;

/** @type {Route} */
let route = {};
/** @type {() => void} */
let changed = () => {};
let pendingHashUpdate = 0;

/** @param {Route} shown @returns {string} */
export function toHash(shown) {
  const query = new URLSearchParams();
  for (const name of TEXT_PARAMETERS) if (shown[name]) query.set(name, shown[name]);
  for (const name of TIME_PARAMETERS) if (shown[name] !== undefined) query.set(name, toIso(shown[name]));
  return `#${String(query).replaceAll("%2F", "/").replaceAll("%3A", ":")}`;
}

/** @returns {void} */
function readHash() {
  clearTimeout(pendingHashUpdate);
  const query = new URLSearchParams(location.hash.slice(1));
  route = {};
  for (const name of TEXT_PARAMETERS) route[name] = query.get(name) ?? undefined;
  for (const name of TIME_PARAMETERS) route[name] = parseIso(query.get(name));
  const token = query.get("token");
  if (token) {
    saveToken(token);
    history.replaceState(null, "", toHash(route));
  }
}

/** @param {() => void} listener @returns {void} */
export function onRouteChange(listener) {
  changed = listener;
  readHash();
  addEventListener("hashchange", () => {
    readHash();
    changed();
  });
}

/** @returns {Route} */
export function currentRoute() {
  return route;
}

/**
 * Changes the route, as a step that the Back button undoes.
 * @param {Route} change
 * @returns {void}
 */
export function navigate(change) {
  clearTimeout(pendingHashUpdate);
  history.replaceState(null, "", toHash(route));
  route = { ...route, ...change };
  history.pushState(null, "", toHash(route));
  changed();
}

/**
 * Changes the route without adding to the history. The URL follows after a delay, because browsers limit how often it
 * may change.
 * @param {Route} change
 * @returns {void}
 */
export function replaceRoute(change) {
  route = { ...route, ...change };
  clearTimeout(pendingHashUpdate);
  pendingHashUpdate = setTimeout(() => history.replaceState(null, "", toHash(route)), 150);
  changed();
}

/** @param {import("./api.js").Overview} overview @returns {PageState} */
export function stateOf(overview) {
  const whole = overview.whole ?? [0, SECOND];
  const opening = overview.opening ?? whole;
  // Without an end, the range follows the recording as it grows.
  const from = route.from ?? opening[0];
  const to = route.to ?? opening[1];
  return { route, overview, whole, range: from < to ? [from, to] : opening, at: route.at ?? overview.at ?? whole[1] };
}

/**
 * Returns the nearest range of the wanted length that lies inside the recording.
 * @param {Range} whole
 * @param {Range} wanted
 * @returns {Route}
 */
export function clampRange([first, last], [from, to]) {
  const span = Math.round(Math.min(Math.max(to - from, MIN_RANGE), last - first));
  const start = Math.round(Math.min(Math.max(from, first), last - span));
  return { from: start, to: start + span < last ? start + span : undefined };
}

/** @param {PageState} state @param {number} factor @param {number} centre @returns {void} */
export function zoom({ whole, range: [from, to] }, factor, centre) {
  const fixed = Math.min(Math.max(centre, from), to);
  replaceRoute(clampRange(whole, [fixed - (fixed - from) * factor, fixed + (to - fixed) * factor]));
}

/**
 * Selects the moment `at`, and centres the range on it if it lies outside.
 * @param {PageState} state
 * @param {number} at
 * @returns {Route}
 */
export function reveal({ whole, range: [from, to] }, at) {
  if (at >= from && at <= to) return { at };
  return { at, ...clampRange(whole, [at - (to - from) / 2, at + (to - from) / 2]) };
}
