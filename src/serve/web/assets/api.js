// Sends requests to the server, with the access token.

/** @typedef {Record<string, string | number | boolean | string[] | undefined>} Parameters */

/** The server did not accept the token. */
export class Unauthorized extends Error {}

/** The server did not answer at all. */
export class Unreachable extends Error {}

/**
 * Keeps the token in the browser rather than in the URL, so that a shared link does not hold it.
 * @param {string} token
 * @returns {void}
 */
export function saveToken(token) {
  localStorage.setItem("token", token);
}

/** @returns {string} */
export function savedToken() {
  return localStorage.getItem("token") ?? "";
}

/** @param {string} endpoint @param {Parameters} parameters @returns {Promise<Response>} */
export async function request(endpoint, parameters) {
  const query = new URLSearchParams();
  for (const [name, given] of Object.entries(parameters)) {
    for (const value of [given ?? []].flat()) query.append(name, String(value));
  }
  const headers = { authorization: `Bearer ${encodeURIComponent(savedToken())}` };
  const response = await fetch(`api/${endpoint}?${query}`, { headers }).catch(() => {
    throw new Unreachable("driftlog serve does not answer.");
  });
  if (response.ok) return response;
  const message = await response.text();
  throw response.status === 401 ? new Unauthorized(message) : new Error(message);
}

/** @param {unknown} error @returns {string} */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}
