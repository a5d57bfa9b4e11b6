// Fetches what the page is about to draw. Drawing never waits: it gets what is at hand, and is repeated on an answer.

import { messageOf, request } from "./api.js";

/** @import {Parameters} from "./api.js" */
/** @import {Answers} from "./types.js" */

/**
 * @template Answer
 * @typedef {{answer?: Answer, error?: string}} Resource
 */

/**
 * The last answer of one endpoint. `query` and `edition` are those of the request that it, or the error, came from.
 * @typedef {Resource<any> & {subject: string, query?: string, edition?: string, isFetching: boolean,
 *   refreshAfter: number}} Slot
 */

/** After a slow answer, a refresh waits this many times as long, so that an open page cannot keep the server busy. */
const REST_FACTOR = 3;

/** @type {Map<string, Slot>} */
const slots = new Map();
/** @type {() => void} */
let answered = () => {};
let isWaiting = false;

/** @param {() => void} listener @returns {void} */
export function onAnswer(listener) {
  answered = listener;
}

/**
 * Returns the last answer of an endpoint, and asks again if the parameters or the edition have changed. An endpoint
 * has one request under way at a time.
 *
 * Until the new answer comes, the old one is returned if it has the same `subject`. If the request fails, the old
 * answer stays only if it has the same parameters.
 * @template {keyof Answers} Endpoint
 * @param {Endpoint} endpoint
 * @param {Parameters} parameters
 * @param {{subject?: string, edition?: string}} options
 * @returns {Resource<Answers[Endpoint]>}
 */
export function load(endpoint, parameters, { subject = "", edition }) {
  let slot = slots.get(endpoint);
  if (slot?.subject !== subject) {
    slot = { subject, isFetching: false, refreshAfter: 0 };
    slots.set(endpoint, slot);
  }
  const query = JSON.stringify(parameters);
  const isOtherQuery = slot.query !== query;
  const needsRefresh = slot.edition !== edition && performance.now() >= slot.refreshAfter;
  isWaiting ||= isOtherQuery;
  if (!slot.isFetching && (isOtherQuery || needsRefresh)) fetchInto(slot, endpoint, parameters, edition);
  return slot;
}

/**
 * @param {Slot} slot
 * @param {string} endpoint
 * @param {Parameters} parameters
 * @param {string=} edition
 * @returns {Promise<void>}
 */
async function fetchInto(slot, endpoint, parameters, edition) {
  const query = JSON.stringify(parameters);
  const began = performance.now();
  slot.isFetching = true;
  try {
    slot.answer = await (await request(endpoint, parameters)).json();
    slot.error = undefined;
  } catch (error) {
    if (slot.query !== query) slot.answer = undefined;
    slot.error = messageOf(error);
  }
  const ended = performance.now();
  Object.assign(slot, { query, edition, isFetching: false, refreshAfter: ended + (ended - began) * REST_FACTOR });
  answered();
}

/**
 * The last answer of an endpoint, whatever it was asked.
 * @template {keyof Answers} Endpoint
 * @param {Endpoint} endpoint
 * @returns {Answers[Endpoint] | undefined}
 */
export function lastAnswer(endpoint) {
  return slots.get(endpoint)?.answer;
}

/**
 * Makes the next drawing repeat the requests that failed.
 * @returns {void}
 */
export function retryFailed() {
  for (const slot of slots.values()) if (slot.error) slot.query = undefined;
}

/**
 * Whether anything that was loaded since the last call still lacks the answer to its parameters.
 * @returns {boolean}
 */
export function takeIsWaiting() {
  const wasWaiting = isWaiting;
  isWaiting = false;
  return wasWaiting;
}
