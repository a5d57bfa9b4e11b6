// The route is what the user has chosen. It is kept in the URL's fragment, so a link shows others the same page.

import { saveToken } from "./api.js";
import { parseTime, SECOND, toIso } from "./time.js";

/** @import {Range, Recording} from "./types.js" */

/**
 * @typedef {object} Route
 * @property {string=} tab A page, or the name of a view.
 * @property {string=} story The finding whose incident is shown.
 * @property {string=} command The corrective command to point out in that incident.
 * @property {string=} why The failing object whose incident is shown.
 * @property {number=} asOf The moment at which that object is failing. It stays when `at` moves.
 * @property {string=} object The object in the inspector.
 * @property {string=} record The version of it to show, in place of the one at `at`.
 * @property {string=} pane The inspector's pane.
 * @property {string=} pod With `container` and `run`, the log to show.
 * @property {string=} container
 * @property {string=} run
 * @property {string=} namespace With `kind` and `text`, the filter.
 * @property {string=} kind
 * @property {string=} text
 * @property {string=} offset How many items of the page's list to pass over.
 * @property {string=} answers Set if the feed also lists what controllers did in answer.
 * @property {number=} from With `to`, the range of the lanes, or the two moments that are compared.
 * @property {number=} to
 * @property {number=} at The moment. Without it, the page follows the end of the recording.
 */

/**
 * The route together with the recording, and with its defaults filled in. `edition` is set while the moment follows
 * the end of the recording.
 * @typedef {"overview" | "incident" | "timeline" | "changes" | "compare" | "views"} PageName
 * @typedef {{route: Route, recording: Recording, page: PageName, whole: Range, opening: Range, at: number,
 *   edition: string | undefined, filter: Pick<Route, "namespace" | "kind" | "text">}} State
 */

const TEXT_PARAMETERS = /** @type {const} */ ([
  "tab",
  "story",
  "command",
  "why",
  "object",
  "record",
  "pane",
  "pod",
  "container",
  "run",
  "namespace",
  "kind",
  "text",
  "offset",
  "answers",
]);
const TIME_PARAMETERS = /** @type {const} */ (["asOf", "from", "to", "at"]);
/** Browsers limit how often the URL may change, so it follows a drag or typing after this delay. */
const URL_DELAY_MS = 150;

/** @type {Route} */
let route = {};
/** @type {() => void} */
let changed = () => {};
let pendingUrlUpdate = 0;

/** @param {Route} shown @returns {string} */
function toHash(shown) {
  const query = new URLSearchParams();
  for (const name of TEXT_PARAMETERS) if (shown[name]) query.set(name, shown[name]);
  for (const name of TIME_PARAMETERS) if (shown[name] !== undefined) query.set(name, toIso(shown[name]));
  // A browser scrolls to the top for an empty fragment.
  return `#${String(query).replaceAll("%2F", "/").replaceAll("%3A", ":") || "/"}`;
}

/** @returns {boolean} Whether the fragment had a token. */
function readHash() {
  clearTimeout(pendingUrlUpdate);
  const query = new URLSearchParams(location.hash.slice(1));
  const token = query.get("token");
  // Someone who follows a link and then pastes the address with the token still wants the link's page.
  if (!token || query.size > 1) {
    route = {};
    for (const name of TEXT_PARAMETERS) route[name] = query.get(name) ?? undefined;
    for (const name of TIME_PARAMETERS) route[name] = parseTime(query.get(name) ?? "");
  }
  if (token) {
    saveToken(token);
    history.replaceState(null, "", toHash(route));
  }
  return Boolean(token);
}

/** @param {() => void} onChange @param {() => void} onToken @returns {void} */
export function listenToRoute(onChange, onToken) {
  changed = onChange;
  readHash();
  addEventListener("hashchange", () => {
    if (readHash()) onToken();
    changed();
  });
}

/** @returns {Route} */
export function currentRoute() {
  return route;
}

/**
 * The address of this page with some choices changed.
 * @param {Route} change
 * @returns {string}
 */
export function href(change) {
  return toHash({ ...route, ...change });
}

/**
 * The address of another page. It keeps the filter and the moment.
 * @param {Route} page
 * @returns {string}
 */
export function pageHref(page) {
  const { namespace, kind, text, at } = route;
  return toHash({ namespace, kind, text, at, ...page });
}

/**
 * Goes to an address, as a step that the Back button undoes.
 * @param {string} address
 * @returns {void}
 */
export function navigate(address) {
  history.replaceState(null, "", toHash(route));
  history.pushState(null, "", address);
  readHash();
  changed();
}

/**
 * Changes the route without adding to the history.
 * @param {Route} change
 * @returns {void}
 */
export function replaceRoute(change) {
  route = { ...route, ...change };
  clearTimeout(pendingUrlUpdate);
  const { hash } = location;
  pendingUrlUpdate = setTimeout(() => {
    // A link or the Back button changes the address some time before `hashchange` fires, and must not be undone.
    if (location.hash === hash) history.replaceState(null, "", toHash(route));
  }, URL_DELAY_MS);
  changed();
}

/** @param {Recording} recording @returns {PageName} */
function pageName({ views }) {
  const { tab = "", story, why } = route;
  if (tab === "timeline" || tab === "changes" || tab === "compare") return tab;
  if (views.includes(tab)) return "views";
  return story || why ? "incident" : "overview";
}

/** @param {Recording} recording @returns {State} */
export function stateOf(recording) {
  const whole = recording.whole ?? [0, SECOND];
  const { namespace, kind, text } = route;
  return {
    route,
    recording,
    page: pageName(recording),
    whole,
    opening: recording.opening ?? whole,
    at: Math.min(route.at ?? whole[1], whole[1]),
    edition: route.at === undefined || route.at >= whole[1] ? recording.edition : undefined,
    filter: { namespace, kind, text },
  };
}

/**
 * Moves the moment. At the end of the recording, the page follows that end again.
 * @param {State} state
 * @param {number} time
 * @returns {void}
 */
export function moveMoment({ whole }, time) {
  const at = time < whole[1] ? Math.round(Math.max(time, whole[0])) : undefined;
  replaceRoute({ at, record: undefined, offset: undefined });
}
