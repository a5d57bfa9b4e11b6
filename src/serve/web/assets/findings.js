// Draws the list of findings, and of the routine writes that needed no finding.

import { button, byId, create, replaceChildren } from "./dom.js";
import { clampRange, navigate } from "./route.js";
import { formatDuration, formatTime, SECOND } from "./time.js";

/**
 * @typedef {import("./api.js").Story} Story
 * @typedef {import("./route.js").PageState} PageState
 */

const MAX_LISTED = 300;

/**
 * Returns the stories that pass the text, namespace and kind filters.
 * @param {PageState} state
 * @returns {Story[]}
 */
export function filteredStories({ route, overview }) {
  const words = (route.text ?? "").toLowerCase().split(/\s+/);
  return overview.stories.filter((story) => {
    const text = [story.id, story.title, story.subject, story.text, story.rule].join(" ").toLowerCase();
    const fits =
      (!route.namespace || route.namespace === story.namespace) && (!route.kind || route.kind === story.kind);
    return fits && words.every((word) => text.includes(word));
  });
}

/**
 * Zooms to a story, and explains it in the detail panel.
 * @param {PageState} state
 * @param {Story} story
 * @returns {void}
 */
export function openStory({ whole, overview }, story) {
  const end = story.to ?? whole[1];
  const margin = Math.max((end - story.from) / 2, 30 * SECOND);
  const from = Math.max(story.from - margin, Math.min(story.from, overview.opening?.[0] ?? 0));
  const range = overview.isSnapshot
    ? {}
    : { ...clampRange(whole, [from, Math.min(end + margin, whole[1])]), at: story.from };
  navigate({ story: story.id, object: undefined, tab: "story", ...range });
}

/** @param {PageState} state @param {Story} story @returns {HTMLElement} */
function card(state, story) {
  const span = (story.to ?? state.whole[1]) - story.from;
  const isChosen = String(story.id === state.route.story);
  return button(
    { id: `story-${story.id}`, class: `story ${story.severity}`, title: story.text, "aria-current": isChosen },
    () => openStory(state, story),
    create("b", {}, story.title),
    create("span", { class: `state ${story.state}` }, story.state),
    create("span", { class: "about" }, story.subject),
    create("small", {}, `${story.severity} · ${formatTime(story.from)}${span > 0 ? ` · ${formatDuration(span)}` : ""}`),
  );
}

let scrolledTo = "";

/** @param {PageState} state @returns {void} */
export function drawFindings(state) {
  const stories = filteredStories(state);
  const findings = stories.filter((story) => story.severity !== "upkeep");
  const unresolved = findings.filter((story) => story.to === null).length;
  byId("tally").textContent = `${findings.length} finding${findings.length === 1 ? "" : "s"}, ${unresolved} unresolved`;

  const shown = stories.filter((story, index) => index < MAX_LISTED || story.id === state.route.story);
  const cards = shown.map((story) => card(state, story));
  if (stories.length > shown.length)
    cards.push(create("p", {}, `${stories.length - shown.length} more: use a filter.`));
  if (stories.length === 0) {
    const isFiltered = state.overview.stories.length > 0;
    const why = isFiltered
      ? "No finding matches the filter."
      : "No rule found a fault. Objects that failed are at the top of the timeline.";
    cards.push(create("p", {}, why));
  }
  replaceChildren(byId("findings"), cards);

  if (scrolledTo !== state.route.story) {
    scrolledTo = state.route.story ?? "";
    document.getElementById(`story-${scrolledTo}`)?.scrollIntoView({ block: "nearest" });
  }
}
