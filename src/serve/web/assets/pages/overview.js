// The first page: what is failing and what was found, the latest changes, and what driftlog could not see.

import { h } from "../dom.js";
import { changeItem } from "../parts/change.js";
import { commandCard } from "../parts/command.js";
import { count, labelled, pager, section, statusIcon, whenLoaded } from "../parts/common.js";
import { incidentLinks } from "../parts/links.js";
import { loadProblems, problemItem } from "../parts/problems.js";
import { load } from "../resources.js";
import { pageHref } from "../route.js";
import { formatDuration, formatTime } from "../time.js";
import { noChanges } from "./changes.js";

/** @import {Content, View} from "../dom.js" */
/** @import {State} from "../route.js" */
/** @import {Problems} from "../types.js" */

const LATEST_CHANGES = 5;

/**
 * The list of the current problems, and that of the ones that have ended.
 * @param {State} state
 * @param {Problems} answer
 * @returns {(View | false)[]}
 */
function problemLists(state, { problems, current, total, at }) {
  /** @param {string} id @param {string} title @param {boolean} isCurrent @returns {View | false} */
  const list = (id, title, isCurrent) => {
    const items = problems.filter((it) => it.isCurrent === isCurrent).map((it) => problemItem(state, it, at));
    return items.length > 0 && section(id, title, h("ol", { class: "list card" }, items));
  };
  return [
    list("current", "Failing and found, worst first", true),
    list("earlier-problems", `Earlier: ${(total - current).toLocaleString("en")} that ended`, false),
  ];
}

/** @param {State} state @param {Problems} answer @returns {Content} */
function waitingCommands(state, { waiting, waitingTotal }) {
  if (waitingTotal === 0) return null;
  const cards = waiting.map((command) => commandCard(state, command, [command.subject]));
  const rest = waitingTotal > waiting.length && "Use the filter, or `driftlog status`, to see the others.";
  return section(
    "waiting",
    `${count(waitingTotal, "command")} waiting for a person`,
    cards,
    rest && h("p", { class: "faint" }, rest),
  );
}

/**
 * What is going on that is neither a failure nor a finding.
 * @param {State} state
 * @param {Problems} answer
 * @returns {(View | false)[]}
 */
function circumstances(state, { upgrades, alerts, progressing }) {
  const moving = h("div", { class: "card padded" }, incidentLinks(progressing, state.route.at));
  const cards = upgrades.map(({ title, fields }) =>
    h("div", { class: "card padded" }, h("h3", {}, title), labelled(fields)),
  );
  return [
    upgrades.length > 0 && section("upgrades", "Upgrades", cards),
    progressing.total > 0 && section("progressing", "Progressing", moving),
    alerts.length > 0 &&
      section("alerts", "Alerts in the capture", h("div", { class: "card padded" }, labelled(alerts))),
  ];
}

/** @param {State} state @returns {View} */
function latestChanges(state) {
  const { filter, route, edition, at } = state;
  const feed = load("changes", { ...filter, at: route.at, limit: LATEST_CHANGES }, { subject: "latest", edition });
  const list = whenLoaded(feed, ({ changes, total }) => {
    if (total === 0) return h("p", { class: "card padded faint" }, noChanges(state));
    const all = h(
      "li",
      { class: "more" },
      h("a", { href: pageHref({ tab: "changes" }) }, `All ${count(total, "change")}`),
    );
    const items = changes.map((change) => changeItem(change, at, 1));
    return h("ol", { class: "list card compact" }, items, total > changes.length && all);
  });
  return section("latest", "Latest changes", list);
}

/** @param {Problems} answer @returns {View} */
function blindSpots({ limits }) {
  const none = h("p", { class: "faint" }, "No gap and no missing kind is known.");
  return section(
    "unseen",
    "What driftlog could not see",
    h("div", { class: "card padded" }, limits.length > 0 ? labelled(limits) : none),
  );
}

/** @param {State} state @param {Problems} answer @returns {View} */
function headline({ recording, whole, edition }, { headline: verdict, at, waitingTotal }) {
  const { tone, title, notes } = verdict;
  const hasStopped = edition !== undefined && !["none", "recording"].includes(recording.daemon.state);
  const isStale = hasStopped || verdict.isStale;
  const when = at < whole[1] ? `, ${formatDuration(whole[1] - at)} before the end` : "";
  const source = [recording.name, recording.cluster].filter(Boolean).join(" · ");
  return h(
    "div",
    { id: "headline", class: "hero" },
    statusIcon(isStale && tone === "healthy" ? "unknown" : tone),
    h(
      "div",
      {},
      h("h1", {}, isStale ? `When last recorded: ${title.charAt(0).toLowerCase()}${title.slice(1)}` : title),
      h("p", { class: "faint" }, `As of ${formatTime(at)} UTC${when} · ${source}`),
      notes.map((note) => h("p", { class: "note" }, note)),
      waitingTotal > 0 && h("p", { class: "note" }, `Waiting for a person: ${count(waitingTotal, "command")}, below.`),
    ),
  );
}

/** @param {State} state @param {Problems} answer @returns {Content} */
function overview(state, answer) {
  const [current, earlier] = problemLists(state, answer);
  const wide = h(
    "div",
    { class: "wide" },
    current,
    waitingCommands(state, answer),
    circumstances(state, answer),
    earlier,
    pager(answer),
  );
  const narrow = h("div", { class: "narrow" }, latestChanges(state), blindSpots(answer));
  return [
    headline(state, answer),
    h("div", { class: wide.children.length > 0 ? "columns" : "columns quiet" }, wide, narrow),
  ];
}

/** @param {State} state @returns {Content} */
export function overviewPage(state) {
  return whenLoaded(loadProblems(state), (answer) => overview(state, answer));
}
