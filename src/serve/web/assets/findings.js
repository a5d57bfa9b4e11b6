// The list of findings, and of commands that needed none.

import { button, make, part, refill } from "./dom.js";
import { length, SECOND, stamp } from "./time.js";
import { go, within } from "./view.js";

/**
 * @typedef {import("./api.js").Story} Story
 * @typedef {import("./view.js").Scene} Scene
 */

const MOST_LISTED = 300;

/** @param {Scene} scene @returns {Story[]} */
export function listed({ view, overview }) {
  const words = (view.text ?? "").toLowerCase().split(/\s+/);
  return overview.stories.filter((story) => {
    const text = [story.id, story.title, story.subject, story.text, story.rule].join(" ").toLowerCase();
    const fits = (!view.namespace || view.namespace === story.namespace) && (!view.kind || view.kind === story.kind);
    return fits && words.every((word) => text.includes(word));
  });
}

/** Zooms to a story and tells it. @param {Scene} scene @param {Story} story @returns {void} */
export function open({ whole, overview }, story) {
  const end = story.to ?? whole[1];
  const room = Math.max((end - story.from) / 2, 30 * SECOND);
  const from = Math.max(story.from - room, Math.min(story.from, overview.opening?.[0] ?? 0));
  const range = overview.isSnapshot ? {} : { ...within(whole, [from, Math.min(end + room, whole[1])]), at: story.from };
  go({ story: story.id, object: undefined, tab: "story", ...range });
}

/** @param {Scene} scene @param {Story} story @returns {HTMLElement} */
function card(scene, story) {
  const span = (story.to ?? scene.whole[1]) - story.from;
  const isChosen = String(story.id === scene.view.story);
  return button(
    { id: `story-${story.id}`, class: `story ${story.severity}`, title: story.text, "aria-current": isChosen },
    () => open(scene, story),
    make("b", {}, story.title),
    make("span", { class: `state ${story.state}` }, story.state),
    make("span", { class: "about" }, story.subject),
    make("small", {}, `${story.severity} · ${stamp(story.from)}${span > 0 ? ` · ${length(span)}` : ""}`),
  );
}

let scrolledTo = "";

/** @param {Scene} scene @returns {void} */
export function drawFindings(scene) {
  const stories = listed(scene);
  const findings = stories.filter((story) => story.severity !== "upkeep");
  const unresolved = findings.filter((story) => story.to === null).length;
  part("tally").textContent = `${findings.length} finding${findings.length === 1 ? "" : "s"}, ${unresolved} unresolved`;
  const shown = stories.filter((story, index) => index < MOST_LISTED || story.id === scene.view.story);
  const cards = shown.map((story) => card(scene, story));
  if (stories.length > shown.length) cards.push(make("p", {}, `${stories.length - shown.length} more: use a filter.`));
  if (stories.length === 0) {
    const isFiltered = scene.overview.stories.length > 0;
    const why = isFiltered
      ? "None fits the filter."
      : "No rule found a fault. Objects that failed are the first lanes.";
    cards.push(make("p", {}, why));
  }
  refill(part("findings"), cards);
  if (scrolledTo !== scene.view.story) {
    scrolledTo = scene.view.story ?? "";
    document.getElementById(`story-${scrolledTo}`)?.scrollIntoView({ block: "nearest" });
  }
}
