// Sends requests to the server, with the access token.

/** @typedef {Record<string, string | number | boolean | string[] | undefined>} Parameters */

/** The server did not accept the token. */
export class Unauthorized extends Error {
  /** Whether it is a daemon, which takes a token for the cluster in place of one from `driftlog serve`. */
  needsClusterToken = false;
}

/** The server did not answer at all. */
export class Unreachable extends Error {}

/**
 * Keeps the token of `driftlog serve` in the browser rather than in the URL, so that a shared link does not hold it.
 * @param {string} token
 * @returns {void}
 */
export function saveToken(token) {
  localStorage.setItem("token", token);
  sessionStorage.removeItem("token");
}

/**
 * A token for the cluster opens more than this page, so it is kept only until the tab is closed.
 * @param {string} token
 * @returns {void}
 */
export function saveClusterToken(token) {
  sessionStorage.setItem("token", token);
}

/** @returns {string} */
export function savedToken() {
  return sessionStorage.getItem("token") ?? localStorage.getItem("token") ?? "";
}

/** @param {string} endpoint @param {Parameters} parameters @returns {Promise<Response>} */
export function request(endpoint, parameters) {
  const query = new URLSearchParams();
  for (const [name, given] of Object.entries(parameters)) {
    for (const value of [given ?? []].flat()) query.append(name, String(value));
  }
  return send(`api/${endpoint}?${query}`);
}

/** @param {object} action @param {string} reason @returns {Promise<{by: {name: string}, warnings?: string[]}>} */
export async function sendOrder(action, reason) {
  return (await send("v1/orders", JSON.stringify({ actions: [action], reason }))).json();
}

/** @param {string} path @param {string=} body JSON to post. @returns {Promise<Response>} */
async function send(path, body) {
  const headers = new Headers(body ? { "content-type": "application/json" } : {});
  // Without a token of the page's own, a proxy that has signed the user in adds one.
  if (savedToken()) headers.set("authorization", `Bearer ${savedToken().replace(/[^!-~]/g, "?")}`);
  const response = await fetch(path, { method: body ? "POST" : "GET", headers, body }).catch(() => {
    throw new Unreachable("driftlog does not answer.");
  });
  if (response.ok) return response;
  const message = await response.text();
  if (response.status !== 401) throw new Error(message);
  throw Object.assign(new Unauthorized(message), { needsClusterToken: response.headers.has("x-driftlog-version") });
}

/** @param {unknown} error @returns {string} */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}
