// The keyboard.

import { find, make, part, refill } from "./dom.js";
import { listed, open } from "./findings.js";
import { drawnLanes, scrub } from "./lanes.js";
import { adjust, go, within, zoom } from "./view.js";

/** @typedef {import("./view.js").Scene} Scene */

/** @template {{id: string}} Item @param {Item[]} items @param {string | undefined} id @param {number} step @returns {Item | undefined} */
function neighbour(items, id, step) {
  const index = items.findIndex((item) => item.id === id);
  return items[index < 0 ? 0 : index + step];
}

/** @param {Scene} scene @param {number} step @returns {void} */
function stepStory(scene, step) {
  const story = neighbour(listed(scene), scene.view.story, step);
  if (story) open(scene, story);
}

/** @param {Scene} scene @param {number} step @returns {void} */
function stepLane({ view }, step) {
  const lane = neighbour(drawnLanes(), view.object, step);
  if (lane) adjust({ object: lane.id, tab: "object" });
}

/** @param {Scene} scene @param {number} step @returns {void} */
function pan({ whole, range: [from, to] }, step) {
  const shift = (step * (to - from)) / 4;
  adjust(within(whole, [from + shift, to + shift]));
}

/** @returns {void} */
export function resetZoom() {
  go({ from: undefined, to: undefined });
}

/** The keys, what they do, and the action, which is told the index of the key.
 * @type {[string[], string, (scene: Scene, index: number) => void][]} */
const BINDINGS = [
  [["k", "j"], "previous, next finding", (scene, index) => stepStory(scene, index * 2 - 1)],
  [["ArrowUp", "ArrowDown"], "previous, next object", (scene, index) => stepLane(scene, index * 2 - 1)],
  [
    ["ArrowLeft", "ArrowRight"],
    "the object's previous, next change",
    (_, index) => document.getElementById(index ? "later" : "earlier")?.click(),
  ],
  [
    [",", "."],
    "move the moment",
    (scene, index) => scrub(scene, scene.at + ((index * 2 - 1) * (scene.range[1] - scene.range[0])) / 50),
  ],
  [["-", "+", "="], "zoom out, in", (scene, index) => zoom(scene, index ? 0.5 : 2, scene.at)],
  [["[", "]"], "move the range", (scene, index) => pan(scene, index * 2 - 1)],
  [["0"], "reset the zoom", resetZoom],
  [["s", "o"], "the story, the object", (_, index) => go({ tab: index ? "object" : "story" })],
  [
    ["1", "2", "3", "4", "5", "6"],
    "the five views, health",
    (scene, index) => go({ tab: scene.overview.views[index] ?? "health" }),
  ],
  [["/"], "filter; Escape leaves the box", () => part("text").focus()],
  [["?"], "this list", () => find("keys", HTMLDialogElement).showModal()],
];

/** @param {() => Scene} scene @returns {void} */
export function listenToKeys(scene) {
  /** @type {Record<string, string>} */
  const arrows = { ArrowUp: "↑", ArrowDown: "↓", ArrowLeft: "←", ArrowRight: "→" };
  const rows = BINDINGS.map(([keys, meaning]) =>
    make("tr", {}, make("td", {}, keys.map((key) => arrows[key] ?? key).join("  ")), make("td", {}, meaning)),
  );
  refill(part("key-list"), rows);
  addEventListener("keydown", (event) => {
    const target = event.target instanceof Element ? event.target : document.body;
    if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
    if (target.id === "text" && ["Escape", "Enter"].includes(event.key)) {
      event.preventDefault();
      part("lanes").focus();
    }
    if (target.matches("#text, select") || (target.id === "scrubber" && event.key.startsWith("Arrow"))) return;
    for (const [keys, , action] of BINDINGS) {
      if (!keys.includes(event.key)) continue;
      event.preventDefault();
      action(scene(), keys.indexOf(event.key));
    }
  });
}
