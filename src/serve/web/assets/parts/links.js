// Links to objects. Most open the inspector beside the page.

import { h } from "../dom.js";
import { href, pageHref } from "../route.js";

/** @import {Content, View} from "../dom.js" */
/** @import {Route} from "../route.js" */
/** @import {Name, Names} from "../types.js" */

/** @param {string} id @returns {Name} */
export function nameOf(id) {
  const [, kind = "", namespace = "", ...name] = id.split("/");
  return { id, kind, namespace, name: name.join("/") };
}

/** @param {Name} object @returns {string} */
export function pathOf({ namespace, name }) {
  return namespace ? `${namespace}/${name}` : name;
}

/** @param {Name} object @returns {string} */
export function placeOf({ kind, namespace }) {
  return namespace ? `${kind} in ${namespace}` : kind;
}

/**
 * The route that shows an object in the inspector, or closes it if there is no `id`.
 * @param {string | undefined} id
 * @param {Route} choices
 * @returns {Route}
 */
export function inspecting(id, choices = {}) {
  const forgotten = { record: undefined, pane: undefined, pod: undefined, container: undefined, run: undefined };
  return { ...forgotten, object: id, ...choices };
}

/** @param {string} id @param {Content} text @param {Route} choices @returns {View} */
export function linkTo(id, text, choices = {}) {
  return h("a", { key: id, href: href(inspecting(id, choices)) }, text);
}

/**
 * The object's kind, followed by its name as a link.
 * @param {Name} object
 * @param {Route} choices
 * @returns {View}
 */
export function objectLink(object, choices = {}) {
  const kind = h("span", { class: "kind" }, `${object.kind} `);
  return h("span", { class: "object" }, kind, linkTo(object.id, pathOf(object), choices));
}

/**
 * Links to the incident of each object.
 * @param {Names} objects
 * @param {number | undefined} asOf
 * @returns {(View | string)[]}
 */
export function incidentLinks({ names, total }, asOf) {
  const links = names.flatMap((object, index) => [
    `${index > 0 ? ", " : ""}${object.kind === names[index - 1]?.kind ? "" : `${object.kind} `}`,
    h("a", { key: object.id, href: pageHref({ why: object.id, asOf }) }, pathOf(object)),
  ]);
  return total > names.length ? [...links, ` and ${total - names.length} more`] : links;
}

/**
 * Turns the names of these objects into links. A name that could be an ordinary word must follow its kind.
 * @param {string} text
 * @param {Name[]} objects
 * @param {Route} choices
 * @returns {(View | string)[]}
 */
export function withLinks(text, objects, choices = {}) {
  const pieces = text.split(/(\w(?:[\w.:/-]*\w)?)/);
  /** @type {(View | string)[]} */
  const content = [];
  let plain = "";
  pieces.forEach((word, index) => {
    const named = objects.filter((object) => word === pathOf(object) || word === object.name);
    const isUnmistakable = named.length === 1 && /[\d/.-]/.test(word);
    const object = named.find(({ kind }) => kind === pieces[index - 2]) ?? (isUnmistakable ? named[0] : undefined);
    if (object) content.push(plain, linkTo(object.id, word, choices));
    plain = object ? "" : plain + word;
  });
  return [...content, plain];
}
