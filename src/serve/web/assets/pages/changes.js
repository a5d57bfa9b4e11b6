// The feed of what people and automation changed, newest first.

import { h } from "../dom.js";
import { changeItem } from "../parts/change.js";
import { count, pager, sinceNotice, whenLoaded } from "../parts/common.js";
import { load } from "../resources.js";
import { replaceRoute } from "../route.js";
import { formatTime } from "../time.js";

/** @import {Content, View} from "../dom.js" */
/** @import {State} from "../route.js" */
/** @import {Changes} from "../types.js" */

const PAGE_LENGTH = 50;
const FIELDS_SHOWN = 3;

/**
 * Says why the feed is empty.
 * @param {State} state
 * @returns {string}
 */
export function noChanges({ filter, recording, at }) {
  if (recording.since !== null && at < recording.since) return "serve --since leaves out the changes of this time.";
  if (Object.values(filter).some(Boolean)) return "No recorded change passes the filter.";
  if (recording.isSnapshot)
    return "A snapshot shows no change but the rollouts of Deployments, and this one shows none.";
  if (recording.start === null || at < recording.start) return "Nothing had been recorded by this moment.";
  return `No change was recorded from ${formatTime(recording.start)} UTC to this moment.`;
}

/** @param {State} state @param {Changes} answer @returns {View} */
function answersSwitch({ route }, { hiddenAnswers }) {
  const onchange = () => replaceRoute({ answers: route.answers ? undefined : "true", offset: undefined });
  const hidden = hiddenAnswers > 0 ? ` (${hiddenAnswers.toLocaleString("en")})` : "";
  const box = h("input", { id: "answers", type: "checkbox", checked: Boolean(route.answers), onchange });
  return h("label", {}, box, ` Also what controllers did in answer${hidden}`);
}

/** @param {State} state @param {Changes} answer @returns {Content} */
function feed(state, answer) {
  const { changes, total, routine } = answer;
  const inferred = "This is one snapshot. It shows only rollouts, which are inferred from ReplicaSets.";
  const leftOut = `Left out are changes of status, and ${count(routine, "routine change")} of ReplicaSets and Pods.`;
  const items = changes.map((change) => changeItem(change, 0, FIELDS_SHOWN));
  return [
    h(
      "div",
      { id: "headline", class: "heading" },
      h("h1", {}, "Changes"),
      h("p", { class: "faint" }, `${count(total, "change")} up to ${formatTime(state.at)} UTC, newest first`),
      answersSwitch(state, answer),
    ),
    sinceNotice(state),
    state.recording.isSnapshot && h("p", { class: "note" }, inferred),
    total > 0 ? h("ol", { id: "feed", class: "list card" }, items) : h("p", { class: "placeholder" }, noChanges(state)),
    pager(answer),
    routine > 0 && h("p", { class: "faint" }, leftOut),
  ];
}

/** @param {State} state @returns {Content} */
export function changesPage(state) {
  const { route, filter, edition } = state;
  const parameters = {
    ...filter,
    at: route.at,
    offset: route.offset,
    limit: PAGE_LENGTH,
    answers: Boolean(route.answers),
  };
  return whenLoaded(load("changes", parameters, { subject: "feed", edition }), (answer) => feed(state, answer));
}
