// Questions to the server, and the shapes of its answers.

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

export class Refused extends Error {}

/** Kept by the browser and taken out of the address, so that a shared link does not hold it.
 * @param {string} token @returns {void} */
export function keepToken(token) {
  localStorage.setItem("token", token);
}

/** @param {string} question @param {Parameters} parameters @returns {Promise<Response>} */
export async function request(question, parameters) {
  const query = new URLSearchParams();
  for (const [name, given] of Object.entries(parameters)) {
    for (const value of [given ?? []].flat()) query.append(name, String(value));
  }
  const headers = { authorization: `Bearer ${localStorage.getItem("token")}` };
  const response = await fetch(`api/${question}?${query}`, { headers }).catch(() => {
    throw new Error("driftlog serve does not answer. What you see may be out of date.");
  });
  if (response.ok) return response;
  throw new (response.status === 401 ? Refused : Error)(await response.text());
}

/**
 * Asks, unless the same was asked last.
 * @template Answer
 * @returns {(question: string, parameters: Parameters) => Promise<Answer>}
 */
export function asker() {
  /** @type {{key: string, answer: Answer} | undefined} */
  let last;
  return async (question, parameters) => {
    const key = JSON.stringify([question, parameters]);
    if (last?.key !== key) last = { key, answer: await (await request(question, parameters)).json() };
    return last.answer;
  };
}
