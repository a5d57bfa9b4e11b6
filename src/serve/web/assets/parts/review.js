// Lets a person approve or reject a waiting command on the page. The cluster decides whether they may.

import { messageOf, sendOrder } from "../api.js";
import { enteredValue, h } from "../dom.js";
import { replaceRoute } from "../route.js";
import { capitalized } from "./common.js";

/** @import {View} from "../dom.js" */

/**
 * How far the review of one command has come. With a `verb`, the person has chosen and has yet to confirm.
 * @typedef {{verb?: "approve" | "reject", reason?: string, isSending?: boolean, done?: string, error?: string}} Review
 */

/** @type {Map<string, Review>} */
const reviews = new Map();

/** @param {string} id @param {Review} review @returns {void} */
function show(id, review) {
  reviews.set(id, review);
  replaceRoute({});
}

/**
 * A command's id is a hash of its change, so the order covers only the change that the page shows.
 * @param {string} id
 * @returns {Promise<void>}
 */
async function send(id) {
  const review = reviews.get(id);
  if (!review?.verb || review.isSending) return;
  show(id, { ...review, isSending: true });
  try {
    const { by, warnings = [] } = await sendOrder({ [review.verb]: { remedy: id } }, review.reason ?? "");
    const done = `${review.verb === "approve" ? "Approved" : "Rejected"} as ${by.name}.`;
    show(id, { done: [done, ...warnings.map((warning) => `${capitalized(warning)}.`)].join(" ") });
  } catch (error) {
    show(id, { error: `That failed: ${messageOf(error)}` });
  }
}

/** @param {string} id @param {Review} review @returns {View} */
function confirmation(id, review) {
  /** @param {Event} event @returns {void} */
  const submit = (event) => {
    event.preventDefault();
    send(id);
  };
  return h(
    "form",
    { class: "row", onsubmit: submit },
    h("input", {
      type: "text",
      placeholder: "Your reason, for the audit trail",
      "aria-label": "Your reason",
      maxlength: 500,
      oninput: (event) => Object.assign(review, { reason: enteredValue(event) }),
    }),
    h("button", { type: "submit", class: "confirm", disabled: review.isSending }, `Yes, ${review.verb} this change`),
    h("button", { type: "button", disabled: review.isSending, onclick: () => show(id, {}) }, "Cancel"),
  );
}

/** @param {string} id @returns {View} */
export function reviewControls(id) {
  const review = reviews.get(id) ?? {};
  if (review.done) return h("p", { class: "reviewed", role: "status" }, review.done);
  if (review.verb) return confirmation(id, review);
  return h(
    "div",
    { class: "review" },
    h(
      "div",
      { class: "row" },
      h("button", { type: "button", class: "approve", onclick: () => show(id, { verb: "approve" }) }, "Approve"),
      h("button", { type: "button", class: "reject", onclick: () => show(id, { verb: "reject" }) }, "Reject"),
    ),
    review.error && h("p", { class: "refusal", role: "alert" }, review.error),
  );
}
