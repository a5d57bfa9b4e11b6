// The keyboard shortcuts, and the dialog that lists them.

import { byId, byIdAs, create, replaceChildren } from "./dom.js";
import { filteredStories, openStory } from "./findings.js";
import { drawnLanes, scrub } from "./lanes.js";
import { clampRange, navigate, replaceRoute, zoom } from "./route.js";

/** @typedef {import("./route.js").PageState} PageState */

/**
 * @template {{id: string}} Item
 * @param {Item[]} items
 * @param {string | undefined} id
 * @param {number} step
 * @returns {Item | undefined}
 */
function neighbour(items, id, step) {
  const index = items.findIndex((item) => item.id === id);
  return items[index < 0 ? 0 : index + step];
}

/** @param {PageState} state @param {number} step @returns {void} */
function stepStory(state, step) {
  const story = neighbour(filteredStories(state), state.route.story, step);
  if (story) openStory(state, story);
}

/** @param {PageState} state @param {number} step @returns {void} */
function stepLane({ route }, step) {
  const lane = neighbour(drawnLanes(), route.object, step);
  if (lane) replaceRoute({ object: lane.id, tab: "object" });
}

/** @param {PageState} state @param {number} step @returns {void} */
function pan({ whole, range: [from, to] }, step) {
  const shift = (step * (to - from)) / 4;
  replaceRoute(clampRange(whole, [from + shift, to + shift]));
}

/**
 * The first key of a pair goes back, and the second goes forward.
 * @param {number} index
 * @returns {number}
 */
function directionOf(index) {
  return index === 0 ? -1 : 1;
}

/** @returns {void} */
export function resetZoom() {
  navigate({ from: undefined, to: undefined });
}

/**
 * Each binding has its keys, a description, and an action, which gets the index of the key that was pressed.
 * @type {[string[], string, (scene: PageState, index: number) => void][]}
 */
const BINDINGS = [
  [["k", "j"], "previous, next finding", (state, index) => stepStory(state, directionOf(index))],
  [["ArrowUp", "ArrowDown"], "previous, next object", (state, index) => stepLane(state, directionOf(index))],
  [
    ["ArrowLeft", "ArrowRight"],
    "the object's previous, next change",
    (_, index) => document.getElementById(index ? "later" : "earlier")?.click(),
  ],
  [
    [",", "."],
    "move the moment",
    (state, index) => scrub(state, state.at + (directionOf(index) * (state.range[1] - state.range[0])) / 50),
  ],
  [["-", "+", "="], "zoom out, in", (state, index) => zoom(state, index ? 0.5 : 2, state.at)],
  [["[", "]"], "move the range", (state, index) => pan(state, directionOf(index))],
  [["0"], "reset the zoom", resetZoom],
  [["s", "o"], "the story, the object", (_, index) => navigate({ tab: index ? "object" : "story" })],
  [
    ["1", "2", "3", "4", "5", "6", "7"],
    "the views, in the order of their tabs",
    (state, index) => navigate({ tab: state.overview.views[index] }),
  ],
  [["/"], "filter; Escape leaves the box", () => byId("text").focus()],
  [["?"], "this list", () => byIdAs("keys", HTMLDialogElement).showModal()],
];

/** @param {() => PageState} state @returns {void} */
export function listenToKeys(state) {
  /** @type {Record<string, string>} */
  const arrows = { ArrowUp: "↑", ArrowDown: "↓", ArrowLeft: "←", ArrowRight: "→" };
  const rows = BINDINGS.map(([keys, meaning]) =>
    create("tr", {}, create("td", {}, keys.map((key) => arrows[key] ?? key).join("  ")), create("td", {}, meaning)),
  );
  replaceChildren(byId("key-list"), rows);

  addEventListener("keydown", (event) => {
    const target = event.target instanceof Element ? event.target : document.body;
    if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
    if (target.id === "text" && ["Escape", "Enter"].includes(event.key)) {
      event.preventDefault();
      byId("lanes").focus();
    }
    if (target.matches("#text, select") || (target.id === "scrubber" && event.key.startsWith("Arrow"))) return;
    for (const [keys, , action] of BINDINGS) {
      if (!keys.includes(event.key)) continue;
      event.preventDefault();
      action(state(), keys.indexOf(event.key));
    }
  });
}
