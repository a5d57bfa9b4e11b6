// The panel under the lanes: a story, an object's change, or a view at the chosen moment.

import { button, make, part, refill } from "./dom.js";
import { stamp } from "./time.js";
import { address, go, showing } from "./view.js";

/**
 * @typedef {import("./api.js").Block} Block
 * @typedef {import("./api.js").Detail} Detail
 * @typedef {import("./view.js").Scene} Scene
 */

/** @param {Scene} scene @returns {string} */
export function tabOf({ view, overview }) {
  if (view.tab && [...overview.views, "health"].includes(view.tab)) return view.tab;
  if (view.object && (view.tab === "object" || !view.story)) return "object";
  return view.story ? "story" : "health";
}

/** @param {Scene} scene @returns {void} */
export function drawTabs(scene) {
  /** @param {string} name @param {boolean} isEnabled @returns {HTMLElement} */
  const tab = (name, isEnabled) => {
    const attributes = { id: `tab-${name}`, "aria-pressed": String(name === tabOf(scene)) };
    return Object.assign(
      button(attributes, () => go({ tab: name }), name),
      { disabled: !isEnabled },
    );
  };
  refill(part("tabs"), [
    tab("story", Boolean(scene.view.story)),
    tab("object", Boolean(scene.view.object)),
    make("span", {}, `At ${stamp(scene.at).slice(11)}:`),
    ...[...scene.overview.views, "health"].map((name) => tab(name, true)),
  ]);
}

let isListingOpen = true;

/** @param {Scene} scene @param {Block} block @returns {HTMLElement} */
function element(scene, block) {
  switch (block.type) {
    case "heading":
      return make("h2", {}, block.text);
    case "prose":
      return make("p", {}, block.text);
    case "blank":
      return make("div", { class: "blank" });
    case "field": {
      const { link } = block;
      const href = link && address({ ...scene.view, tab: "object", object: link.object, ...showing(scene, link.at) });
      const text = make("span", { class: "text" }, href ? make("a", { href }, block.text) : block.text);
      return make("div", { class: "field" }, make("span", { class: "label" }, block.label), text);
    }
    case "changes": {
      const lines = block.changes.map(([sign, text]) => make("div", { "data-sign": sign }, `${sign} ${text}`));
      return make("div", { class: "changes" }, ...lines);
    }
    case "table": {
      /** @param {"th" | "td"} tag @param {string[]} cells @returns {HTMLElement} */
      const row = (tag, cells) => make("tr", {}, ...cells.map((cell) => make(tag, {}, cell)));
      return make("table", {}, row("th", block.columns), ...block.rows.map((cells) => row("td", cells)));
    }
    case "listing": {
      const listing = make("details", {}, make("summary", { id: "listing" }, block.title), make("pre", {}, block.text));
      listing.open = isListingOpen;
      listing.addEventListener("toggle", () => {
        isListingOpen = listing.open;
      });
      return listing;
    }
  }
}

/** @param {Scene} scene @param {Detail} detail @returns {HTMLElement} */
function steps(scene, { earlier, later }) {
  /** @param {string} id @param {string} text @param {number | null | undefined} at @returns {HTMLElement} */
  const step = (id, text, at) =>
    Object.assign(
      button({ id }, () => go(showing(scene, at ?? scene.at)), text),
      { disabled: typeof at !== "number" },
    );
  return make("div", { class: "steps" }, step("earlier", "← Earlier", earlier), step("later", "Later →", later));
}

let drawnFor = "";
let drawnBlocks = "";

/** @param {Scene} scene @param {Detail} detail @returns {void} */
export function drawDetail(scene, detail) {
  const [panel, tab] = [part("detail"), tabOf(scene)];
  // Drawing the same again would drop the text that someone is selecting.
  const blocks = JSON.stringify([detail, scene.view]);
  if (blocks === drawnBlocks) return;
  drawnBlocks = blocks;
  const elements = detail.page.blocks.map((block) => element(scene, block));
  refill(panel, tab === "object" ? [steps(scene, detail), ...elements] : elements);
  const subject = JSON.stringify([tab, scene.view.story, scene.view.object]);
  if (subject !== drawnFor) panel.scrollTop = 0;
  drawnFor = subject;
}
