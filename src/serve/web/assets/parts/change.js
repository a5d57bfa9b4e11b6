// Draws one change in short: the object, what happened to it, who did that, and the first of its fields.

import { h } from "../dom.js";
import { formatShortTime, formatTime } from "../time.js";
import { count } from "./common.js";
import { objectLink } from "./links.js";

/** @import {Content, View} from "../dom.js" */
/** @import {Change, Field} from "../types.js" */

/**
 * For example, "ConfigMap shop/settings modified by kubectl-edit". The name leads to that very version.
 * @param {Change} change
 * @returns {(View | string)[]}
 */
export function changeSentence({ object, verb, writer, record, time }) {
  const link = objectLink(object, record === null ? { at: time } : { record: String(record) });
  const hasWriter = ["added", "modified", "deleted"].includes(verb);
  const by = writer ? [" by ", h("b", { class: "writer" }, writer)] : [hasWriter ? " by an unknown writer" : ""];
  return [link, ` ${verb}`, ...by];
}

/**
 * The date is left out if it is that of `reference`.
 * @param {Change} change
 * @param {number} reference
 * @returns {View}
 */
export function changeTime({ time, isTimeExact, record }, reference) {
  const doubt = record === null ? "about " : "before ";
  const title = `${formatTime(time)} UTC${record === null ? ", inferred" : ""}`;
  return h("time", { title }, `${isTimeExact ? "" : doubt}${formatShortTime(time, reference)}`);
}

/** @param {Field} field @returns {View} */
function fieldLine({ path, from, to }) {
  const sign = from === null ? "+ " : to === null ? "− " : "";
  const values = [
    from !== null && h("del", {}, from),
    from !== null && to !== null && " → ",
    to !== null && h("ins", {}, to),
  ];
  return h("div", { class: "brief" }, h("span", { class: "faint" }, `${sign}${path} `), values);
}

/** @param {Change} change @param {number} limit @returns {Content} */
export function changeFields({ fields, moreFields, note }, limit) {
  const omitted = moreFields + Math.max(fields.length - limit, 0);
  return [
    note && h("div", { class: "brief faint" }, note),
    ...fields.slice(0, limit).map(fieldLine),
    omitted > 0 && h("div", { class: "brief faint" }, `and ${count(omitted, "more field")}`),
  ];
}

/** @param {Change} change @param {number} reference @param {number} fieldLimit @returns {View} */
export function changeItem(change, reference, fieldLimit) {
  const answer = change.isAnswer && h("span", { class: "faint" }, ", in answer to another change");
  return h(
    "li",
    { class: "change", key: change.record ?? `${change.object.id} ${change.time}` },
    changeTime(change, reference),
    h("div", {}, h("div", {}, changeSentence(change), answer), changeFields(change, fieldLimit)),
  );
}
