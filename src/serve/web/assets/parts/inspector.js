// Draws the panel beside or below the page that shows one object: its change, its YAML, its Events and its logs.

import { byId, h } from "../dom.js";
import { load } from "../resources.js";
import { currentRoute, href, navigate, pageHref } from "../route.js";
import { formatShortTime, formatTime } from "../time.js";
import { pageView } from "./blocks.js";
import { count, statusIcon, whenLoaded } from "./common.js";
import { inspecting, nameOf, objectLink, placeOf } from "./links.js";
import { eventsPane, logsPane } from "./logs.js";

/** @import {Content, View} from "../dom.js" */
/** @import {State} from "../route.js" */
/** @import {Inspected} from "../types.js" */

/** @type {[string | undefined, string][]} */
const PANES = [
  [undefined, "Change"],
  ["yaml", "YAML"],
  ["events", "Events"],
  ["logs", "Logs"],
];

/** The object and the pane that were last drawn. */
let drawn = "";
/**
 * What had the focus before the inspector took it.
 * @type {Element | null}
 */
let opener = null;

/** @returns {void} */
export function closeInspector() {
  if (currentRoute().object) navigate(href(inspecting(undefined)));
}

/** @param {State} state @param {Inspected} answer @returns {Content} */
function versionList({ whole }, { versions, versionTotal }) {
  if (versionTotal < 2) return null;
  const items = versions.map(({ record, time, text, isStatusOnly, isShown }) => {
    const link = h(
      "a",
      { href: href({ record: String(record) }), class: isStatusOnly && "faint", "aria-current": isShown && "true" },
      h("time", {}, formatShortTime(time, whole[1])),
      h("span", {}, isStatusOnly ? `status ${text}` : text),
    );
    return h("li", { key: record }, link);
  });
  return h(
    "div",
    { class: "versions" },
    h("h3", { class: "title" }, count(versionTotal, "version")),
    h("ol", { class: "list" }, items),
  );
}

/** @param {State} state @param {Inspected} answer @returns {Content} */
function objectPane(state, answer) {
  const { blocks } = answer.page;
  const listings = blocks.filter((block) => block.type === "listing");
  if (state.route.pane === "yaml") return pageView({ blocks: listings.length > 0 ? listings : blocks.slice(-1) });
  // Without a diff there is little else to say, as for an object that was created or never changed.
  const hasDiff = blocks.some((block) => block.type === "changes");
  const shown = blocks.filter((block) => !hasDiff || block.type !== "listing");
  return h("div", { class: "history" }, pageView({ blocks: shown }), versionList(state, answer));
}

/** @param {State} state @param {Inspected | undefined} answer @returns {View} */
function heading({ route, edition }, answer) {
  const object = answer?.object ?? nameOf(route.object ?? "");
  const owner = answer?.owner && [" · owned by ", objectLink(answer.owner)];
  const asOf = edition !== undefined && !route.record ? undefined : answer?.at;
  const question = answer?.status === "failing" ? "Why is it failing?" : "Investigate";
  return h(
    "div",
    { class: "row" },
    statusIcon(answer?.status ?? null),
    h("div", { class: "named" }, h("h2", {}, object.name), h("small", {}, placeOf(object), owner)),
    h("a", { id: "investigate", class: "button", href: pageHref({ why: object.id, asOf }) }, question),
    h("button", { id: "close", type: "button", "aria-label": "Close", onclick: closeInspector }, "×"),
  );
}

/** @param {State} state @param {Inspected | undefined} answer @returns {View} */
function tabs({ route }, answer) {
  const panes = PANES.map(([pane, text]) =>
    h("a", { key: text, href: href({ pane }), "aria-current": pane === route.pane && "true" }, text),
  );
  /** @param {string} id @param {string} text @param {number | null | undefined} at @returns {View} */
  const step = (id, text, at) => {
    const onclick = () => typeof at === "number" && navigate(href({ at, record: undefined }));
    return h(
      "button",
      { id, type: "button", "aria-label": id, "aria-disabled": String(typeof at !== "number"), onclick },
      text,
    );
  };
  return h(
    "div",
    { class: "row" },
    h("nav", { class: "tabs", "aria-label": "Panes" }, panes),
    answer && h("time", {}, formatTime(answer.at)),
    step("earlier", "←", answer?.earlier),
    step("later", "→", answer?.later),
  );
}

/** @param {State} state @returns {Content} */
export function inspector(state) {
  const { object, record, at, pane } = state.route;
  if (!object) return null;
  const inspected = load("object", { id: object, record, at }, { subject: object, edition: state.recording.edition });
  const other = { events: eventsPane, logs: logsPane }[pane ?? ""];
  const content = other ? other(state) : whenLoaded(inspected, (answer) => objectPane(state, answer));
  return h(
    "aside",
    { id: "inspector", "aria-label": "Inspector" },
    h("div", { class: "head" }, heading(state, inspected.answer), tabs(state, inspected.answer)),
    h("div", { id: "detail", class: pane, tabindex: 0 }, h("div", { key: `${object} ${pane}` }, content)),
  );
}

/**
 * Runs after each drawing. The inspector takes the focus when a link opens it, and gives it back when it closes.
 * @param {State} state
 * @returns {void}
 */
export function followInspector({ route: { object, pane } }) {
  const shown = object ? `${object} ${pane}` : "";
  if (shown === drawn) return;
  drawn = shown;
  const focused = document.activeElement;
  const detail = document.getElementById("detail");
  if (!detail) {
    const successor = opener instanceof HTMLElement && opener.isConnected ? opener : byId("main");
    if (focused === document.body) successor.focus({ preventScroll: true });
    return;
  }
  detail.scrollTop = 0;
  if (focused?.closest("#lanes, #inspector")) return;
  if (focused !== document.body) opener = focused;
  detail.focus({ preventScroll: true });
}
