// The page that compares two moments.

import { h } from "../dom.js";
import { diffView } from "../parts/blocks.js";
import { count, field, pager, section, timeField, whenLoaded } from "../parts/common.js";
import { incidentLinks, objectLink } from "../parts/links.js";
import { load } from "../resources.js";
import { replaceRoute } from "../route.js";
import { formatDuration, formatTime } from "../time.js";

/** @import {Content, View} from "../dom.js" */
/** @import {State} from "../route.js" */
/** @import {Comparison, Names, ObjectDiff} from "../types.js" */

/** @param {ObjectDiff} difference @param {number} at @returns {View} */
function objectItem({ object, change, writes, diff }, at) {
  return h(
    "li",
    { class: "difference", key: object.id },
    h("div", { class: "row" }, h("h3", {}, objectLink(object, { at })), h("span", { class: `chip ${change}` }, change)),
    writes.map((write) => h("p", { class: "faint" }, write)),
    diffView(diff),
  );
}

/** @param {string} label @param {Names} objects @param {number} asOf @returns {View | false} */
function healthLine(label, objects, asOf) {
  return objects.total > 0 && field(label, incidentLinks(objects, asOf));
}

/** @param {Comparison} answer @param {number} from @param {number} to @returns {Content} */
function differences(answer, from, to) {
  const { health, created, objects, total, transient, recordedSince } = answer;
  const lines = [healthLine("Began to fail", health.began, to), healthLine("Ended", health.ended, from)];
  const unrecorded =
    recordedSince !== null &&
    `Nothing was recorded before ${formatTime(recordedSince)} UTC. Health before then is inferred, and the only ` +
      "differences that show are objects that were created.";
  const items = objects.map((difference) => objectItem(difference, to));
  const none = h("p", { class: "card padded faint" }, "No recorded object that passes the filter differs.");
  return [
    unrecorded && h("p", { class: "note" }, unrecorded),
    lines.some(Boolean) && section("health-changes", "Health", h("div", { class: "card padded" }, lines)),
    created.total > 0 &&
      section("created", "Created in between", h("p", { class: "card padded" }, incidentLinks(created, to))),
    (total > 0 || created.total === 0) &&
      section(
        "differences",
        `${count(total, "object")} that changed, edited ones first`,
        total > 0 ? h("ol", { class: "list card" }, items) : none,
      ),
    pager(answer),
    transient > 0 && h("p", { class: "faint" }, `In between, ${count(transient, "other object")} came and went.`),
  ];
}

/** @param {State} state @returns {Content} */
export function comparisonPage({ route, filter, opening, whole, at }) {
  // Both moments are fixed once, so that a growing recording is not compared again and again. If the slider stands in
  // the past, it gives the earlier one.
  const { from = at < whole[1] ? at : opening[0], to = whole[1] } = route;
  if (route.from === undefined || route.to === undefined) replaceRoute({ from, to });

  const moments = h(
    "p",
    { class: "moments" },
    "from ",
    timeField("from", "The earlier moment, in UTC", from, (time) => replaceRoute({ from: time, offset: undefined })),
    " to ",
    timeField("to", "The later moment, in UTC", to, (time) => replaceRoute({ to: time, offset: undefined })),
    from < to && h("span", { class: "faint" }, ` ${formatDuration(to - from)} apart`),
  );
  const comparison = load("comparison", { ...filter, from, to, offset: route.offset }, { subject: `${from} ${to}` });
  return [
    h("div", { id: "headline", class: "heading" }, h("h1", {}, "Compare"), moments),
    h(
      "div",
      { id: "comparison" },
      whenLoaded(comparison, (answer) => differences(answer, from, to)),
    ),
  ];
}
