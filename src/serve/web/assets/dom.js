// Describes elements, and changes the document to match a description. An element that stays keeps its focus, its
// selected text and its scroll position. Text is only ever added as text nodes, so nothing is parsed as HTML.

/**
 * An attribute whose name starts with `on` is a listener. `key` tells an element from its siblings.
 * @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => void)>} Attributes
 * @typedef {{tag: string, attributes: Attributes, children: (View | string)[]}} View
 * @typedef {View | string | false | null | undefined} Single
 * @typedef {Single | Single[] | (Single | Single[])[]} Content
 */

/** These are set as properties: the attribute is only a default, or the Content Security Policy forbids it. */
const PROPERTIES = ["value", "checked", "style"];

/** @type {WeakMap<Node, View>} */
const viewOf = new WeakMap();

/** @param {Content[]} content @returns {(View | string)[]} */
function flattened(content) {
  return /** @type {(View | string)[]} */ (content.flat(3).filter(Boolean));
}

/** @param {string} tag @param {Attributes} attributes @param {Content[]} content @returns {View} */
export function h(tag, attributes, ...content) {
  return { tag, attributes, children: flattened(content) };
}

/** @param {View | string | undefined} view @returns {string} */
function identityOf(view) {
  if (typeof view !== "object") return "text";
  const { key, id, class: classes } = view.attributes;
  return `${view.tag} ${key ?? id ?? String(classes).split(" ")[0]}`;
}

/** @param {Element} element @param {string} name @param {Attributes[string]} value @returns {void} */
function setAttribute(element, name, value) {
  if (name.startsWith("on") || PROPERTIES.includes(name)) Reflect.set(element, name, value ?? "");
  else if (value === false || value === null || value === undefined) element.removeAttribute(name);
  else element.setAttribute(name, value === true ? "" : String(value));
}

/** @param {ChildNode | undefined} existing @param {View | string} view @returns {ChildNode} */
function update(existing, view) {
  if (typeof view === "string") {
    const text = existing ?? document.createTextNode(view);
    if (text.nodeValue !== view) text.nodeValue = view;
    return text;
  }
  const element = existing instanceof Element ? existing : document.createElement(view.tag);
  const previous = viewOf.get(element);
  if (previous === view) return element;
  viewOf.set(element, view);

  // The children come first, because a <select> takes only the value of an option that it has.
  updateChildren(element, view.children);
  for (const name of Object.keys({ ...previous?.attributes, ...view.attributes })) {
    const value = view.attributes[name];
    if (name !== "key" && value !== previous?.attributes[name]) setAttribute(element, name, value);
  }
  return element;
}

/** @param {Element} parent @param {(View | string)[]} views @returns {void} */
function updateChildren(parent, views) {
  const unused = Map.groupBy(parent.childNodes, (node) => identityOf(viewOf.get(node)));
  const nodes = views.map((view) => update(unused.get(identityOf(view))?.shift(), view));
  for (const node of [...unused.values()].flat()) node.remove();

  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** @param {Element} parent @param {Content[]} content @returns {void} */
export function render(parent, ...content) {
  const focused = document.activeElement;
  updateChildren(parent, flattened(content));
  // An element loses the focus when it moves among its siblings.
  if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
}

/**
 * Returns the element with this id, and checks its class.
 * @template {HTMLElement} Kind
 * @param {string} id
 * @param {new () => Kind} kind
 * @returns {Kind}
 */
export function byIdAs(id, kind) {
  const element = document.getElementById(id);
  if (!(element instanceof kind)) throw new Error(`the page has no #${id}`);
  return element;
}

/** @param {string} id @returns {HTMLElement} */
export function byId(id) {
  return byIdAs(id, HTMLElement);
}

/**
 * The value of the field or the menu that an event is about.
 * @param {Event} event
 * @returns {string}
 */
export function enteredValue({ target }) {
  return target instanceof HTMLInputElement || target instanceof HTMLSelectElement ? target.value : "";
}
