// The dialog that asks for the access token.

import { saveClusterToken, savedToken, saveToken } from "./api.js";
import { byId, byIdAs } from "./dom.js";

const dialog = byIdAs("login", HTMLDialogElement);
const input = byIdAs("token", HTMLInputElement);
let isForCluster = false;

/** @param {boolean} needsClusterToken @returns {void} */
export function askForToken(needsClusterToken) {
  isForCluster = needsClusterToken;
  byId("login-serve").hidden = isForCluster;
  byId("login-cluster").hidden = !isForCluster;
  byId("login-title").textContent = isForCluster ? "Sign in to the cluster" : "This timeline needs its token";
  input.type = isForCluster ? "password" : "text";
  const why = isForCluster ? "It may have expired." : "driftlog serve makes a new one each time that it starts.";
  byId("login-error").textContent = savedToken() ? `That token was not accepted. ${why}` : "";
  if (!dialog.open) dialog.showModal();
}

/** @returns {void} */
export function closeLogin() {
  dialog.close();
}

/** @param {() => void} onToken @returns {void} */
export function listenToLogin(onToken) {
  byId("login-form").addEventListener("submit", (event) => {
    event.preventDefault();
    const typed = input.value.trim();
    if (isForCluster) saveClusterToken(typed);
    else saveToken(/token=(\w+)/.exec(typed)?.[1] ?? typed);
    input.value = "";
    byId("login-error").textContent = "";
    onToken();
  });
}
