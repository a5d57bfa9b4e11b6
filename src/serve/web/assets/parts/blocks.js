// Draws the pages and the diffs that the server has laid out.

import { h } from "../dom.js";
import { count, field } from "./common.js";
import { linkTo, nameOf, withLinks } from "./links.js";

/** @import {Content, View} from "../dom.js" */
/** @import {Block, Diff, DiffLine, Link, Name, Page} from "../types.js" */

/** @param {DiffLine} line @returns {View} */
function diffLine({ sign, pieces }) {
  const text = pieces.map(([differs, piece]) => (differs ? h("mark", {}, piece) : piece));
  return h("div", { class: "line", "data-sign": sign }, h("span", { class: "sign" }, sign), h("span", {}, text));
}

/** @param {Diff} diff @returns {Content} */
export function diffView({ hunks, omitted }) {
  if (hunks.length === 0) return null;
  const lines = hunks.flatMap(({ path, lines }) => [path && h("div", { class: "path" }, path), ...lines.map(diffLine)]);
  const rest = omitted > 0 && h("div", { class: "path" }, `and ${count(omitted, "more line")}`);
  return h("div", { class: "diff" }, lines, rest);
}

/** @param {string} text @param {Link} link @returns {Content} */
function linkedText(text, { object, at }) {
  const content = withLinks(text, [nameOf(object)], { at });
  return content.length > 1 ? content : linkTo(object, text, { at });
}

/** @param {string[]} cells @param {Link | null | undefined} link @returns {View} */
function tableRow(cells, link) {
  const linked = link ? cells.lastIndexOf(nameOf(link.object).name) : -1;
  const content = cells.map((cell, index) => h("td", {}, link && index === linked ? linkTo(link.object, cell) : cell));
  return h("tr", { key: link?.object }, content);
}

/** @param {Block} block @param {Name[]} objects @returns {Content} */
function blockView(block, objects) {
  switch (block.type) {
    case "heading":
      return h("h3", {}, block.text);
    case "prose":
      return h("p", {}, block.text);
    case "blank":
      return h("div", { class: "blank" });
    case "field":
      return field(block.label, block.link ? linkedText(block.text, block.link) : withLinks(block.text, objects));
    case "changes":
      return diffView(block.diff);
    case "table": {
      const titles = block.columns.map((title) => h("th", {}, title));
      const rows = block.rows.map((cells, index) => tableRow(cells, block.links?.[index]));
      return h(
        "div",
        { class: "scrolling" },
        h("table", {}, h("thead", {}, h("tr", {}, titles)), h("tbody", {}, rows)),
      );
    }
    case "listing":
      return [h("p", { class: "faint" }, block.title), h("pre", {}, block.text)];
  }
}

/**
 * The names of `objects` become links wherever they occur.
 * @param {Page} page
 * @param {Name[]} objects
 * @returns {View}
 */
export function pageView({ blocks }, objects = []) {
  return h("div", { class: "page" }, ...blocks.map((block) => blockView(block, objects)));
}
