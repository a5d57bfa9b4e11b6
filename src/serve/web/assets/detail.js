// Draws the panel under the lanes. It explains a finding, shows an object's change, or shows a view at one moment.

import { button, byId, create, replaceChildren } from "./dom.js";
import { navigate, reveal, toHash } from "./route.js";
import { formatTime } from "./time.js";

/**
 * @typedef {import("./api.js").Block} Block
 * @typedef {import("./api.js").Detail} Detail
 * @typedef {import("./route.js").PageState} PageState
 */

/**
 * Returns the name of the tab to show.
 * @param {PageState} state
 * @returns {string}
 */
export function tabOf({ route, overview }) {
  if (route.tab && overview.views.includes(route.tab)) return route.tab;
  if (route.object && (route.tab === "object" || !route.story)) return "object";
  return route.story ? "story" : "health";
}

/** @param {PageState} state @returns {void} */
export function drawTabs(state) {
  /** @param {string} name @param {boolean} isEnabled @returns {HTMLElement} */
  const tab = (name, isEnabled) => {
    const attributes = { id: `tab-${name}`, "aria-pressed": String(name === tabOf(state)) };
    const element = button(attributes, () => navigate({ tab: name }), name);
    element.disabled = !isEnabled;
    return element;
  };
  replaceChildren(byId("tabs"), [
    tab("story", Boolean(state.route.story)),
    tab("object", Boolean(state.route.object)),
    create("span", {}, `At ${formatTime(state.at).slice(11)}:`),
    ...state.overview.views.map((name) => tab(name, true)),
  ]);
}

let isListingOpen = true;

/** @param {PageState} state @param {Block} block @returns {HTMLElement} */
function renderBlock(state, block) {
  switch (block.type) {
    case "heading":
      return create("h2", {}, block.text);
    case "prose":
      return create("p", {}, block.text);
    case "blank":
      return create("div", { class: "blank" });
    case "field": {
      const { link } = block;
      const href = link && toHash({ ...state.route, tab: "object", object: link.object, ...reveal(state, link.at) });
      const text = create("span", { class: "text" }, href ? create("a", { href }, block.text) : block.text);
      return create("div", { class: "field" }, create("span", { class: "label" }, block.label), text);
    }
    case "changes": {
      const lines = block.changes.map(([sign, text]) => create("div", { "data-sign": sign }, `${sign} ${text}`));
      return create("div", { class: "changes" }, ...lines);
    }
    case "table": {
      /** @param {"th" | "td"} tag @param {string[]} cells @returns {HTMLElement} */
      const row = (tag, cells) => create("tr", {}, ...cells.map((cell) => create(tag, {}, cell)));
      return create("table", {}, row("th", block.columns), ...block.rows.map((cells) => row("td", cells)));
    }
    case "listing": {
      const listing = create(
        "details",
        {},
        create("summary", { id: "listing" }, block.title),
        create("pre", {}, block.text),
      );
      listing.open = isListingOpen;
      listing.addEventListener("toggle", () => {
        isListingOpen = listing.open;
      });
      return listing;
    }
  }
}

/**
 * Returns the buttons that go to the object's previous and next change.
 * @param {PageState} state
 * @param {Detail} detail
 * @returns {HTMLElement}
 */
function stepButtons(state, { earlier, later }) {
  /** @param {string} id @param {string} text @param {number | null | undefined} at @returns {HTMLElement} */
  const step = (id, text, at) => {
    const element = button({ id }, () => navigate(reveal(state, at ?? state.at)), text);
    element.disabled = typeof at !== "number";
    return element;
  };
  return create("div", { class: "steps" }, step("earlier", "← Earlier", earlier), step("later", "Later →", later));
}

let drawnSubject = "";
let drawnBlocks = "";

/** @param {PageState} state @param {Detail} detail @returns {void} */
export function drawDetail(state, detail) {
  const panel = byId("detail");
  const tab = tabOf(state);

  // Drawing the same content again would clear the text that someone is selecting.
  const blocks = JSON.stringify([detail, state.route]);
  if (blocks === drawnBlocks) return;
  drawnBlocks = blocks;
  const elements = detail.page.blocks.map((block) => renderBlock(state, block));
  replaceChildren(panel, tab === "object" ? [stepButtons(state, detail), ...elements] : elements);

  const subject = JSON.stringify([tab, state.route.story, state.route.object]);
  if (subject !== drawnSubject) panel.scrollTop = 0;
  drawnSubject = subject;
}
