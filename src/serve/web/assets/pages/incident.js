// The page for one finding or one failing object: its cause, its chain, its lanes, and what was done about it.

import { h } from "../dom.js";
import { diffView, pageView } from "../parts/blocks.js";
import { changeFields, changeSentence, changeTime } from "../parts/change.js";
import { commandCard } from "../parts/command.js";
import { capitalized, commandLine, field, section, statusIcon, whenLoaded } from "../parts/common.js";
import { graphView } from "../parts/graph.js";
import { lanesPanel } from "../parts/lanes.js";
import { inspecting, linkTo, objectLink, pathOf, withLinks } from "../parts/links.js";
import { logView } from "../parts/logs.js";
import { iconOf, incidentHref, loadProblems } from "../parts/problems.js";
import { lastAnswer, load } from "../resources.js";
import { href, pageHref } from "../route.js";
import { formatDuration, formatTime } from "../time.js";

/** @import {Content, View} from "../dom.js" */
/** @import {Resource} from "../resources.js" */
/** @import {State} from "../route.js" */
/** @import {Cause, Crash, Incident} from "../types.js" */

/**
 * The address of the problem before or after this one in the overview's list. From another page, it is the first.
 * @param {State} state
 * @param {number} step
 * @returns {string | undefined}
 */
export function neighbouringProblem(state, step) {
  const { route, page, whole } = state;
  const answer = lastAnswer("problems") ?? loadProblems(state).answer;
  if (!answer) return undefined;
  const index = answer.problems.findIndex(({ story, object }) =>
    story ? story === route.story : object.id === route.why,
  );
  const problem = answer.problems[page === "incident" && index >= 0 ? index + step : 0];
  const isOfLatest = route.at === undefined || answer.at >= whole[1];
  return problem && incidentHref(problem, isOfLatest ? undefined : answer.at);
}

/** @param {State} state @returns {Resource<Incident>} */
function loadIncident({ route: { story, why, asOf }, recording }) {
  if (!story)
    return load("why", { id: why, at: asOf }, { subject: why, edition: asOf ? undefined : recording.edition });
  // The server reads the whole recording for a finding, so one that has ended is not fetched again as the log grows.
  const known = lastAnswer("finding");
  const hasEnded = known?.story === story && known.state === "resolved";
  return load("finding", { id: story }, { subject: story, edition: hasEnded ? undefined : recording.edition });
}

/** @param {State} state @returns {View} */
function navigation(state) {
  /** @param {string} text @param {number} step @returns {View} */
  const link = (text, step) => h("a", { key: text, class: "button", href: neighbouringProblem(state, step) }, text);
  const back = h("a", { id: "back", href: pageHref({ at: undefined }) }, "← Overview");
  return h("nav", { class: "row crumbs", "aria-label": "Problems" }, back, link("Previous", -1), link("Next", 1));
}

/** @param {Incident} incident @param {number} end @returns {string} */
function period({ since, until, at }, end) {
  if (since === null) return at ? `As of ${formatTime(at)} UTC` : "";
  if (until === since) return `At ${formatTime(since)} UTC`;
  const asOf = at && at < end ? `, as of ${formatTime(at)}` : "";
  const length = formatDuration((until ?? at ?? end) - since);
  return `${until ? "From" : "Since"} ${formatTime(since)} UTC, for ${length}${asOf}`;
}

/**
 * An incident stays as it is while the slider moves. For a failing object, this offers to ask again about that moment.
 * @param {State} state
 * @param {Incident} incident
 * @returns {View | false}
 */
function otherMoment({ route }, { at }) {
  if (at === undefined || route.at === undefined || route.at === at) return false;
  const link = h("a", { href: href({ asOf: route.at }) }, `Ask about ${formatTime(route.at)} instead.`);
  return h("p", { class: "faint" }, `This is how it was at ${formatTime(at)}. `, link);
}

/** @param {State} state @param {Incident} incident @returns {View} */
function heading(state, incident) {
  const { subject, title, story, severity, objects } = incident;
  const name = title
    ? [`${title} on `, objectLink(subject)]
    : [h("span", { class: "kind" }, `${subject.kind} `), linkTo(subject.id, pathOf(subject))];
  const panes = ["Logs", "Events", "YAML"].map((text) =>
    h("a", { key: text, class: "button", href: href(inspecting(subject.id, { pane: text.toLowerCase() })) }, text),
  );
  const chip = h(
    "span",
    { class: `chip ${iconOf(incident)}` },
    story ? `${severity}, ${incident.state}` : incident.state,
  );
  return h(
    "div",
    { id: "headline", class: "hero" },
    statusIcon(iconOf(incident)),
    h(
      "div",
      {},
      h("div", { class: "row" }, h("h1", {}, name), h("div", { id: "shortcuts" }, panes)),
      h("p", { class: "faint" }, chip, ` ${period(incident, state.whole[1])}`, story && ` · ${story}`),
      incident.summary.map((line) => h("p", { class: "summary" }, withLinks(line, objects))),
      incident.notices?.map((notice) => h("p", { class: "note" }, capitalized(notice))),
      otherMoment(state, incident),
    ),
  );
}

/** @param {Cause} cause @param {Incident} incident @returns {View} */
function causeCard({ change, diff, effect, certainty, through = [] }, { objects }) {
  return h(
    "article",
    { class: "cause card", key: change.record ?? change.time },
    h("div", { class: "row" }, h("h3", {}, changeSentence(change)), changeTime(change, 0)),
    diffView(diff) ?? changeFields(change, 0),
    through.map((step) => field("Through", changeSentence(step))),
    effect && field("Effect", withLinks(effect, objects)),
    certainty && field("Certainty", certainty),
  );
}

/** @param {Incident} incident @returns {View | false} */
function adviceSection({ causes, advice, objects, until }) {
  const undo = causes[0]?.undo;
  const lines = undo ? [undo.text] : advice;
  const content = lines.map((line) => h("p", {}, withLinks(line, objects)));
  const card = h("div", { class: "card padded" }, content, undo?.command && commandLine(undo.command));
  return lines.length > 0 && section("advice", until ? "Advice at the time" : "What to do", card);
}

/** @param {Incident} incident @returns {Content} */
function causeSections(incident) {
  const { causes, noCause, crashes = [] } = incident;
  const [best, ...others] = [...Map.groupBy(causes, (cause) => cause.label)].map(([label, alike], index) => {
    const cards = alike.map((cause) => causeCard(cause, incident));
    return section(index === 0 ? "cause" : "other-causes", label, cards);
  });
  return [
    best ?? (noCause && section("cause", "Cause", h("p", { class: "card padded" }, noCause))),
    ...crashes.filter(({ message, log }) => message || log.length > 0).map(crashSection),
    adviceSection(incident),
    ...others,
  ];
}

/** @param {Crash} crash @param {number} index @returns {View} */
function crashSection({ pod, container, exitCode, message, log }, index) {
  const wholeLog = href(inspecting(pod.id, { pane: "logs", container }));
  const sentence = h("p", {}, `Container ${container} of `, objectLink(pod), ` exited with code ${exitCode}.`);
  const lines = [message, ...log].filter(Boolean);
  const content = [h("div", { class: "row" }, sentence, h("a", { href: wholeLog }, "Whole log")), logView(lines)];
  return section(`crash-${index}`, "Last exit", h("div", { class: "crash card padded" }, content));
}

/** @param {Incident} incident @returns {Content} */
function relatedFindings({ findings = [] }) {
  const items = findings.map(({ story, title, text }) =>
    h("p", { key: story }, h("a", { href: pageHref({ story }) }, title), ` ${text}`),
  );
  return items.length > 0 && section("findings", "Findings in this chain", h("div", { class: "card padded" }, items));
}

/** @param {Incident} incident @returns {View | false} */
function groundsSection({ details, objects, story }) {
  const card = h("div", { class: "card padded" }, pageView(details, objects));
  return details.blocks.length > 0 && section("grounds", story ? "Evidence" : "Also found", card);
}

/** @param {State} state @param {Incident} incident @returns {Content} */
function incidentView(state, incident) {
  const { commands = [], causes, objects } = incident;
  const cards = commands.map((command) => commandCard(state, command, objects));
  const commandSection = cards.length > 0 && section("commands", "Corrective commands", cards);
  const grounds = groundsSection(incident);

  // A command that waits needs the reader first, and without a cause the evidence is the best that there is.
  const isWaiting = commands.some((command) => command.orders);
  const hasCause = causes.length > 0;
  const wide = h("div", { class: "wide" }, isWaiting && commandSection, causeSections(incident), !hasCause && grounds);
  const narrow = h(
    "div",
    { class: "narrow" },
    section("chain", "Chain", graphView(incident.graph)),
    relatedFindings(incident),
  );
  return [
    heading(state, incident),
    h("div", { class: "columns" }, wide, narrow),
    section("incident-lanes", "Timeline", lanesPanel(state, incident)),
    h("div", { class: "halves" }, !isWaiting && commandSection, hasCause && grounds),
  ];
}

/** @param {State} state @returns {Content} */
export function incidentPage(state) {
  const content = whenLoaded(loadIncident(state), (incident) => incidentView(state, incident));
  return [navigation(state), h("div", { id: "incident" }, content)];
}
