// The dialog that asks for the access token.

import { savedToken, saveToken } from "./api.js";
import { byId, byIdAs } from "./dom.js";

const dialog = byIdAs("login", HTMLDialogElement);

/** @returns {void} */
export function askForToken() {
  const refusal = "That token was not accepted. driftlog serve makes a new one each time that it starts.";
  byId("login-error").textContent = savedToken() ? refusal : "";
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
    const typed = byIdAs("token", HTMLInputElement).value.trim();
    saveToken(/token=(\w+)/.exec(typed)?.[1] ?? typed);
    byId("login-error").textContent = "";
    onToken();
  });
}
