// Sends requests to the server, and declares the types of its answers.
//
// A `Story` is an entry in the list on the left: a finding, or a remedy that needed no finding. In an `Overview`,
// `edition` changes whenever the log grows, `whole` is the range of all that is known, `opening` is the range to show
// first, and `at` is the moment from `serve --at`.

/**
 * @typedef {import("./time.js").Range} Range
 * @typedef {{id: string, title: string, severity: string, state: string, subject: string, lane: string,
 *   namespace: string, kind: string, text: string, rule: string, from: number, to: number | null}} Story
 * @typedef {{from: number, to: number | null, reason: string}} Gap
 * @typedef {{edition: string, whole: Range | null, opening: Range | null, at: number | null, isSnapshot: boolean,
 *   canGrow: boolean, warnings: string[], stories: Story[], gaps: Gap[], namespaces: string[], kinds: string[],
 *   views: string[], legend: [string, string][]}} Overview
 * @typedef {{class: string, from: number, to: number | null, title: string, story: string | null}} Shape
 * @typedef {{id: string, name: string, place: string, shapes: Shape[]}} Lane
 * @typedef {{type: "heading" | "prose", text: string} | {type: "blank"}
 *   | {type: "field", label: string, text: string, link: {object: string, at: number} | null}
 *   | {type: "changes", changes: [string, string][]} | {type: "table", columns: string[], rows: string[][]}
 *   | {type: "listing", title: string, text: string}} Block
 * @typedef {{page: {blocks: Block[]}, related?: string[], earlier?: number | null, later?: number | null}} Detail
 * @typedef {Record<string, string | number | string[] | undefined>} Parameters
 */

/** The server did not accept the token. */
export class Unauthorized extends Error {}

/**
 * Keeps the token in the browser rather than in the URL, so that a shared link does not hold it.
 * @param {string} token
 * @returns {void}
 */
export function saveToken(token) {
  localStorage.setItem("token", token);
}

/** @param {string} endpoint @param {Parameters} parameters @returns {Promise<Response>} */
export async function request(endpoint, parameters) {
  const query = new URLSearchParams();
  for (const [name, given] of Object.entries(parameters)) {
    for (const value of [given ?? []].flat()) query.append(name, String(value));
  }
  const headers = { authorization: `Bearer ${localStorage.getItem("token")}` };
  const response = await fetch(`api/${endpoint}?${query}`, { headers }).catch(() => {
    throw new Error("driftlog serve does not answer. What you see may be out of date.");
  });
  if (response.ok) return response;
  const message = await response.text();
  throw response.status === 401 ? new Unauthorized(message) : new Error(message);
}

/**
 * Returns a function that sends a request, or returns its last answer if the request is the same as the last one.
 * @template Answer
 * @returns {(endpoint: string, parameters: Parameters) => Promise<Answer>}
 */
export function cachedRequester() {
  /** @type {{key: string, answer: Answer} | undefined} */
  let last;
  return async (endpoint, parameters) => {
    const key = JSON.stringify([endpoint, parameters]);
    if (last?.key !== key) {
      const response = await request(endpoint, parameters);
      last = { key, answer: await response.json() };
    }
    return last.answer;
  };
}
