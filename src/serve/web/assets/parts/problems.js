// Loads the list of failures and findings, and draws one entry of it.

import { h } from "../dom.js";
import { load } from "../resources.js";
import { pageHref } from "../route.js";
import { formatDuration, formatShortTime, formatTime } from "../time.js";
import { changeFields, changeSentence, changeTime } from "./change.js";
import { statusIcon } from "./common.js";
import { incidentLinks, pathOf, withLinks } from "./links.js";

/** @import {Content, View} from "../dom.js" */
/** @import {Resource} from "../resources.js" */
/** @import {State} from "../route.js" */
/** @import {Names, Problem, Problems} from "../types.js" */

/** @param {State} state @returns {Resource<Problems>} */
export function loadProblems({ route, page, filter, edition }) {
  const offset = page === "overview" ? route.offset : undefined;
  return load("problems", { ...filter, at: route.at, offset }, { edition });
}

/**
 * The address of a problem's incident. `asOf` is the moment of the list that it is in, unless that is the latest.
 * @param {Problem} problem
 * @param {number | undefined} asOf
 * @returns {string}
 */
export function incidentHref({ story, object, asOf: lastFailing }, asOf) {
  return pageHref(story ? { story } : { why: object.id, asOf: lastFailing ?? asOf });
}

/** @param {{state: string, severity: string}} problem @returns {string} */
export function iconOf({ state, severity }) {
  return ["resolved", "ended"].includes(state) ? "resolved" : severity;
}

/** @param {State} state @param {string} label @param {Names | undefined} others @returns {Content} */
function othersLine({ route }, label, others) {
  return others?.total ? h("p", { class: "others faint" }, `${label}: `, incidentLinks(others, route.at)) : null;
}

/** @param {Problem} problem @param {number} now @returns {Content} */
function causeBox({ cause, isCurrent, story }, now) {
  if (!cause) return isCurrent && !story && h("p", { class: "faint" }, "No recorded change explains it.");
  const changes = cause.changes.map((change) =>
    h("div", {}, h("div", {}, changeSentence(change), " ", changeTime(change, now)), changeFields(change, 1)),
  );
  return h("div", { class: "lead" }, h("span", { class: "title" }, cause.label), h("div", {}, changes));
}

/** @param {Problem} problem @param {number} now @returns {string} */
function period({ since, until }, now) {
  if (since === null) return "";
  const start = formatShortTime(since, now);
  if (until === since) return start;
  return until ? `${start}, for ${formatDuration(until - since)}` : `for ${formatDuration(now - since)}`;
}

/** @param {State} state @param {Problem} problem @param {number} now @returns {View} */
export function problemItem(state, problem, now) {
  const { object, title, since } = problem;
  const about = title ? `${object.kind} ${pathOf(object)}` : object.kind;
  const label = problem.story && problem.isCurrent ? `${problem.severity}, ${problem.state}` : problem.state;
  const heading = h(
    "div",
    { class: "row" },
    h(
      "h3",
      {},
      h("a", { href: incidentHref(problem, state.route.at) }, title ?? pathOf(object)),
      " ",
      h("small", {}, withLinks(about, title ? [object] : [])),
    ),
    h("time", { title: since && `Since ${formatTime(since)} UTC` }, period(problem, now)),
    h("span", { class: `chip ${iconOf(problem)}` }, label),
  );
  return h(
    "li",
    { class: "problem", key: problem.story ?? object.id },
    statusIcon(iconOf(problem)),
    h(
      "div",
      {},
      heading,
      h("p", { class: "summary" }, problem.summary),
      othersLine(state, "Failing in the same way", problem.alike),
      othersLine(state, "Failing with the node", problem.affected),
      causeBox(problem, now),
    ),
  );
}
