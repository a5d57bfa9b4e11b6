// Small pieces that several pages use.

import { enteredValue, h } from "../dom.js";
import { href, moveMoment } from "../route.js";
import { formatTime, parseTime } from "../time.js";

/** @import {Content, View} from "../dom.js" */
/** @import {Resource} from "../resources.js" */
/** @import {State} from "../route.js" */
/** @import {Labelled, Paged, Range} from "../types.js" */

const SLIDER_STEPS = 1000;

/** @param {number} number @param {string} noun @returns {string} */
export function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {string} text @returns {string} */
export function capitalized(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/**
 * Each status has a shape of its own, so that it can be told without its colour.
 * @param {string | null} status
 * @returns {View}
 */
export function statusIcon(status) {
  return h("i", { class: `icon ${status ?? "unknown"}`, role: "img", "aria-label": status ?? "unknown" });
}

/** @param {string} id @param {Content} title @param {Content[]} content @returns {View} */
export function section(id, title, ...content) {
  return h("section", { id }, h("h2", { class: "title" }, title), ...content);
}

/** @param {Labelled[]} fields @returns {View[]} */
export function labelled(fields) {
  return fields.map(({ label, text }) => field(label, text));
}

/** @param {string} label @param {Content} text @returns {View} */
export function field(label, text) {
  return h("div", { class: "field" }, h("span", { class: "label" }, label), h("span", { class: "text" }, text));
}

/**
 * Draws an answer, or says that it is on its way, or why it did not come.
 * @template Answer
 * @param {Resource<Answer>} resource
 * @param {(answer: Answer) => Content} draw
 * @returns {Content}
 */
export function whenLoaded({ answer, error }, draw) {
  const message = error && h("p", { class: "notice error", role: "alert" }, error);
  if (!answer) return message || h("p", { class: "placeholder" }, "Loading…");
  return /** @type {Content} */ ([message, draw(answer)].flat(3));
}

/**
 * Links to the other parts of a long list.
 * @param {Paged} list
 * @returns {View | null}
 */
export function pager({ offset, limit, total }) {
  if (total <= limit && offset === 0) return null;
  /** @param {string} text @param {number} to @param {boolean} isPossible @returns {View} */
  const step = (text, to, isPossible) =>
    h("a", { key: text, class: "button", href: isPossible && href({ offset: to > 0 ? String(to) : undefined }) }, text);
  const [first, last, all] = [offset + 1, Math.min(offset + limit, total), total].map((it) => it.toLocaleString("en"));
  return h(
    "nav",
    { class: "pager", "aria-label": "Parts of the list" },
    h("span", {}, offset < total ? `${first} to ${last} of ${all}` : `${all} in all`),
    step("Previous", Math.min(offset, total) - limit, offset > 0),
    step("Next", offset + limit, offset + limit < total),
  );
}

/**
 * A line to paste into a shell, with a button that copies it.
 * @param {string} line
 * @returns {View}
 */
export function commandLine(line) {
  /** @param {{currentTarget: HTMLElement}} event @returns {Promise<void>} */
  const copy = async ({ currentTarget: button }) => {
    await navigator.clipboard.writeText(line);
    button.dataset.copied = "";
    button.addEventListener("blur", () => delete button.dataset.copied, { once: true });
  };
  return h("div", { class: "shell" }, h("code", {}, line), h("button", { type: "button", onclick: copy }, "Copy"));
}

/**
 * A field for a moment in UTC. It takes effect on Enter.
 * @param {string} id
 * @param {string} label
 * @param {number} time
 * @param {(time: number) => void} onChange
 * @returns {View}
 */
export function timeField(id, label, time, onChange) {
  /** @param {Event & {target: HTMLInputElement}} event @returns {void} */
  const onchange = (event) => {
    const typed = parseTime(enteredValue(event));
    event.target.setCustomValidity(typed === undefined ? "Write the time in UTC, as in 2026-03-02 09:15:00." : "");
    if (event.target.reportValidity() && typed !== undefined) onChange(typed);
  };
  // While someone types, the end of a growing recording must not overwrite the field.
  const typing = document.activeElement?.id === id ? document.activeElement.getAttribute("data-shown") : null;
  const value = typing ?? formatTime(time);
  return h("input", { id, class: "time", type: "text", "aria-label": label, value, "data-shown": value, onchange });
}

/**
 * A slider that moves the moment within a range.
 * @param {string} id
 * @param {State} state
 * @param {Range} range
 * @returns {View}
 */
export function slider(id, state, [from, to]) {
  /** @param {Event} event @returns {void} */
  const oninput = (event) => moveMoment(state, from + ((to - from) * Number(enteredValue(event))) / SLIDER_STEPS);
  return h("input", {
    id,
    class: "slider",
    type: "range",
    max: SLIDER_STEPS,
    value: Math.round(((state.at - from) / (to - from)) * SLIDER_STEPS),
    "aria-label": "Moment",
    "aria-valuetext": formatTime(state.at),
    title: `${formatTime(from)} to ${formatTime(to)}`,
    oninput,
  });
}

/**
 * Says that `serve --since` leaves something out, if it does.
 * @param {State} state
 * @returns {View | false}
 */
export function sinceNotice({ recording: { since } }) {
  return (
    since !== null && h("p", { class: "note" }, `serve --since leaves out the events before ${formatTime(since)} UTC.`)
  );
}
