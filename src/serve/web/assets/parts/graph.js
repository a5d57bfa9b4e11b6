// Draws the graph that leads from an incident's subject to its cause.

import { h } from "../dom.js";
import { count, statusIcon } from "./common.js";
import { linkTo, placeOf } from "./links.js";

/** @import {View} from "../dom.js" */
/** @import {Graph, GraphNode} from "../types.js" */

/** @param {GraphNode} node @returns {View} */
function box({ object, status, note, isCause }) {
  return h(
    "div",
    { class: isCause ? "node cause" : "node" },
    statusIcon(status),
    h("div", {}, linkTo(object.id, object.name), h("small", {}, [placeOf(object), note].filter(Boolean).join(", "))),
    isCause && h("span", { class: "chip cause" }, "cause"),
  );
}

/**
 * A node and all that hangs from it. An only child stands straight below, and several branch off to the side.
 * @param {GraphNode[]} nodes
 * @param {number} index
 * @returns {(View | false)[]}
 */
function branch(nodes, index) {
  const children = nodes.flatMap((node, child) => {
    if (node.parent !== index) return [];
    return h("li", { key: node.object.id }, h("div", { class: "edge" }, node.relation), branch(nodes, child));
  });
  return [
    box(nodes[index]),
    children.length > 0 && h("ul", { class: children.length > 1 ? "fork" : "line" }, children),
  ];
}

/** @param {Graph} graph @returns {View} */
export function graphView({ nodes, omitted }) {
  const rest = omitted > 0 && h("p", { class: "faint" }, `and ${count(omitted, "more object")}`);
  return h("div", { class: "graph" }, branch(nodes, 0), rest);
}
