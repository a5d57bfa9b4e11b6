// Draws the inspector's panes for the logs of an object's pods, and for its Events.

import { enteredValue, h } from "../dom.js";
import { load } from "../resources.js";
import { replaceRoute } from "../route.js";
import { formatShortTime } from "../time.js";
import { commandLine, count, statusIcon, whenLoaded } from "./common.js";
import { linkTo } from "./links.js";

/** @import {Content, View} from "../dom.js" */
/** @import {Route, State} from "../route.js" */
/** @import {Events, Logs} from "../types.js" */

const ERROR_LINE = /\b(error|fatal|panic|exception)\b|^[EF]\d{4} /i;

/** @param {string[]} lines @returns {View} */
export function logView(lines) {
  const rows = lines.map((line) => h("div", { class: ERROR_LINE.test(line) && "error" }, line || " "));
  return h("div", { class: "log" }, rows);
}

/**
 * @param {string} label
 * @param {[string, string][]} choices Each has a value and a text.
 * @param {string} value
 * @param {(value: string) => Route} change
 * @returns {View}
 */
function menu(label, choices, value, change) {
  const options = choices.map(([choice, text]) => h("option", { key: choice, value: choice }, text));
  /** @param {Event} event @returns {void} */
  const onchange = (event) => replaceRoute(change(enteredValue(event)));
  return h("select", { key: label, "aria-label": label, value, onchange }, options);
}

/** @param {Logs} logs @returns {View} */
function logMenus({ pods, pod, containers, container, isPrevious }) {
  /** @type {[string, string][]} */
  const runs = [
    ["current", "Current run"],
    ["previous", "Previous run"],
  ];
  return h(
    "div",
    { class: "menus" },
    menu(
      "Pod",
      pods.map(({ id, name }) => [id, name]),
      pod,
      (id) => ({ pod: id, container: undefined, run: undefined }),
    ),
    menu(
      "Container",
      containers.map((name) => [name, name]),
      container,
      (name) => ({ container: name, run: undefined }),
    ),
    menu("Run", runs, isPrevious ? "previous" : "current", (run) => ({ run })),
  );
}

/** @param {Logs} logs @returns {Content} */
function logContent(logs) {
  const { pods, lines, omitted, isCapture, command } = logs;
  if (pods.length === 0) return h("p", { class: "faint" }, "No pod of this object exists at the end of the recording.");
  if (lines.length > 0) {
    const cut = omitted > 0 && h("p", { class: "faint" }, `The first ${count(omitted, "line")} are left out.`);
    return [logMenus(logs), cut, logView(lines)];
  }
  const why = isCapture ? "The capture has no such log, or it is empty." : "A store holds no logs.";
  return [logMenus(logs), h("p", {}, `${why} This asks the cluster:`), commandLine(command)];
}

/** @param {State} state @returns {Content} */
export function logsPane({ route: { object, pod, container, run }, recording }) {
  const parameters = { id: object, pod, container, previous: run && run === "previous" };
  const edition = recording.daemon.state === "none" ? undefined : recording.edition;
  return whenLoaded(load("logs", parameters, { subject: object, edition }), logContent);
}

/** @param {Events} answer @param {State} state @returns {Content} */
function eventList({ events, total, later, areRecorded }, { whole }) {
  const items = events.map(({ object, time, isWarning, text }) =>
    h(
      "li",
      { class: "event" },
      h("time", {}, formatShortTime(time, whole[1])),
      statusIcon(isWarning ? "warning" : "present"),
      h("div", {}, text, h("small", {}, `${object.kind} `, linkTo(object.id, object.name, { at: time }))),
    ),
  );
  const notes = [
    !areRecorded && "Events were not recorded in full here, so some may be missing.",
    areRecorded && total === 0 && "No Event about this object, or about what it owns, was recorded up to this moment.",
    total > events.length && `These are the latest ${events.length} of ${count(total, "Event")}.`,
    later > 0 && `${count(later, "Event")} came after this moment.`,
  ];
  return [...notes.map((note) => note && h("p", { class: "faint" }, note)), h("ol", { class: "list" }, items)];
}

/** @param {State} state @returns {Content} */
export function eventsPane(state) {
  const { object, at } = state.route;
  const events = load("events", { id: object, at }, { subject: object, edition: state.recording.edition });
  return whenLoaded(events, (answer) => eventList(answer, state));
}
