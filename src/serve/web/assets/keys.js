// The keyboard shortcuts, and the dialog that lists them. Keys that scroll are left to the browser outside the lanes.

import { byId, byIdAs, h, render } from "./dom.js";
import { neighbouringProblem } from "./pages/incident.js";
import { pan, resetZoom, zoom } from "./parts/gestures.js";
import { closeInspector } from "./parts/inspector.js";
import { shownRange, stepLane } from "./parts/lanes.js";
import { moveMoment, navigate } from "./route.js";

/** @import {State} from "./route.js" */

/**
 * `act` gets the index of the key that was pressed. With `within`, the keys work only while the focus is there.
 * @typedef {{keys: string[], meaning: string, within?: string, act: (state: State, index: number) => void}} Binding
 */

/** The keys `,` and `.` cross the range in this many steps. */
const STEPS_PER_RANGE = 50;
/** @type {Record<string, string>} */
const KEY_NAMES = { ArrowUp: "↑", ArrowDown: "↓", ArrowLeft: "←", ArrowRight: "→", Escape: "Esc" };

/**
 * The first key of a pair goes back, and the second goes forward.
 * @param {number} index
 * @returns {number}
 */
function directionOf(index) {
  return index === 0 ? -1 : 1;
}

/** @param {string} selector @param {number} index @returns {void} */
function click(selector, index = 0) {
  const element = document.querySelectorAll(selector)[index];
  if (element instanceof HTMLElement) element.click();
}

/** @param {State} state @param {number} step @returns {void} */
function stepProblem(state, step) {
  const address = neighbouringProblem(state, step);
  if (address) navigate(address);
}

/** @param {State} state @param {number} step @returns {void} */
function stepMoment(state, step) {
  const [from, to] = shownRange(state);
  moveMoment(state, Math.min(state.at, to) + (step * (to - from)) / STEPS_PER_RANGE);
}

/** @type {Binding[]} */
const BINDINGS = [
  { keys: ["k", "j"], meaning: "previous, next problem", act: (state, key) => stepProblem(state, directionOf(key)) },
  { keys: ["1", "2", "3", "4", "5"], meaning: "the pages", act: (_, key) => click("#pages a", key) },
  { keys: ["/"], meaning: "filter", act: () => byId("text").focus() },
  { keys: [",", "."], meaning: "move the moment", act: (state, key) => stepMoment(state, directionOf(key)) },
  { keys: ["l"], meaning: "follow the end of the recording", act: () => click("#live") },
  { keys: ["t"], meaning: "go to the lanes", act: () => document.getElementById("lanes")?.focus() },
  {
    keys: ["ArrowUp", "ArrowDown"],
    meaning: "in the lanes: previous, next object",
    within: "#lanes",
    act: (state, key) => stepLane(state, directionOf(key)),
  },
  {
    keys: ["ArrowLeft", "ArrowRight"],
    meaning: "in the lanes or the inspector: earlier, later change",
    within: "#lanes, #inspector",
    act: (_, key) => click(key === 0 ? "#earlier" : "#later"),
  },
  { keys: ["-", "+", "="], meaning: "zoom out, in", act: (state, key) => zoom(state, key === 0 ? 2 : 0.5) },
  { keys: ["[", "]"], meaning: "move the range", act: (state, key) => pan(state, directionOf(key)) },
  { keys: ["0"], meaning: "reset the zoom", act: resetZoom },
  { keys: ["Escape"], meaning: "close the inspector, or leave a field", act: closeInspector },
  { keys: ["?"], meaning: "this list", act: () => click("#help") },
];

/** @returns {void} */
function prepareDialog() {
  const rows = BINDINGS.map(({ keys, meaning }) => {
    const caps = keys.map((key) => h("kbd", {}, KEY_NAMES[key] ?? key));
    return h("tr", {}, h("td", {}, caps), h("td", {}, meaning));
  });
  render(byId("key-list"), rows);

  // A click outside the dialog's content has the dialog itself as its target.
  const dialog = byIdAs("keys", HTMLDialogElement);
  dialog.addEventListener("click", ({ target }) => {
    if (target === dialog || target === byId("close-keys")) dialog.close();
  });
}

/** @param {() => State | undefined} currentState @returns {void} */
export function listenToKeys(currentState) {
  prepareDialog();
  addEventListener("keydown", (event) => {
    const state = currentState();
    if (!state || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
    const target = event.target instanceof Element ? event.target : document.body;
    if (target.matches("select, input[type=text], input[type=search]")) {
      if (event.key !== "Escape" && !(event.key === "Enter" && target.id === "text")) return;
      event.preventDefault();
      return byId("main").focus({ preventScroll: true });
    }

    const binding = BINDINGS.find(
      ({ keys, within }) => keys.includes(event.key) && (!within || target.closest(within)),
    );
    if (!binding) return;
    event.preventDefault();
    binding.act(state, binding.keys.indexOf(event.key));
  });
}
