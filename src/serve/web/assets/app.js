// Draws the view whenever it changes, and follows a recording that grows.

import { asker, keepToken, Refused, request } from "./api.js";
import { drawDetail, drawTabs, tabOf } from "./detail.js";
import { find, make, part, refill } from "./dom.js";
import { drawFindings, listed } from "./findings.js";
import { listenToKeys, resetZoom } from "./keys.js";
import { drawAxis, drawLanes, listenToPointer } from "./lanes.js";
import { length, stamp } from "./time.js";
import { adjust, current, follow, go, sceneOf, zoom } from "./view.js";

/**
 * @typedef {import("./api.js").Detail} Detail
 * @typedef {import("./api.js").Overview} Overview
 * @typedef {import("./view.js").Scene} Scene
 */

const LOOK_EVERY_MS = 2000;
const LANES_AT_FIRST = 60;

/** @type {Overview} */
let overview;
let laneLimit = LANES_AT_FIRST;
let isDrawing = false;
let isStale = false;
/** The last error of each activity. @type {Map<string, string>} */
const errors = new Map();
/** @type {ReturnType<typeof asker<Detail>>} */
const askStory = asker();
/** @type {ReturnType<typeof asker<Detail>>} */
const askDetail = asker();
/** @type {ReturnType<typeof asker<{lanes: import("./api.js").Lane[], total: number}>>} */
const askLanes = asker();

/** @returns {Scene} */
function scene() {
  return sceneOf(overview);
}

/** @param {string} activity @param {() => Promise<void>} work @returns {Promise<void>} */
async function attempt(activity, work) {
  try {
    await work();
    errors.delete(activity);
  } catch (error) {
    if (error instanceof Refused) find("login", HTMLDialogElement).showModal();
    else errors.set(activity, error instanceof Error ? error.message : String(error));
  }
  drawNotices();
}

/** @returns {void} */
function drawNotices() {
  const notices = new Set([...errors.values(), ...(overview?.warnings ?? [])]);
  if (overview?.isSnapshot) {
    notices.add("This is one snapshot. Its timeline is inferred from conditions, Events and ReplicaSets.");
  }
  if (overview && !overview.whole) notices.add("Nothing is recorded yet.");
  if (overview?.whole) {
    const { at } = scene();
    const gap = overview.gaps.find(({ from, to }) => from < at && at < (to ?? Number.POSITIVE_INFINITY));
    if (gap) notices.add(`Nothing was recorded at this moment: ${gap.reason}`);
  }
  if (part("notices").textContent === [...notices].join("")) return;
  refill(
    part("notices"),
    [...notices].map((text) => make("div", {}, text)),
  );
}

/** @param {"namespace" | "kind"} name @param {string[]} choices @returns {void} */
function drawChoices(name, choices) {
  const [select, chosen] = [find(name, HTMLSelectElement), current()[name] ?? ""];
  const values = [...new Set(["", ...choices, chosen])];
  if (String(values) !== String([...select.options].map((option) => option.value))) {
    refill(
      select,
      values.map((value) => make("option", { value }, value || `All ${name}s`)),
    );
  }
  select.value = chosen;
}

/** @param {Scene} shown @returns {void} */
function drawFrame(shown) {
  const [from, to] = overview.opening ?? shown.whole;
  const extent = overview.isSnapshot ? "Snapshot of" : `${length(to - from)} recorded, up to`;
  part("extent").textContent = overview.whole ? `${extent} ${stamp(to)} UTC` : "";
  find("text", HTMLInputElement).value = shown.view.text ?? "";
  drawChoices("namespace", overview.namespaces);
  drawChoices("kind", overview.kinds);
  drawFindings(shown);
  drawAxis(shown);
  drawTabs(shown);
}

/** @param {Scene} shown @returns {Promise<void>} */
async function drawAnswers(shown) {
  const { view, range, at } = shown;
  const { namespace, kind, text } = view;
  const tab = tabOf(shown);
  // A story is asked for again only when it may have changed: telling it reads the whole recording.
  const known = overview.stories.find((story) => story.id === view.story);
  const edition = known?.to ? known.state : overview.edition;
  /** @type {Detail | undefined} */
  let story;
  await attempt("story", async () => {
    story = view.story ? await askStory("story", { id: view.story, edition }) : undefined;
  });
  const pin = story?.related ?? [];
  const [from, to] = range;
  const drawing = { from, to, width: part("axis").clientWidth, limit: laneLimit, edition: overview.edition };
  const object =
    view.object && !document.querySelector(`[data-object="${CSS.escape(view.object)}"]`) ? view.object : "";
  if (object) strayObject = object;
  const pinned = strayObject === view.object ? [...pin, strayObject] : pin;
  drawLanes(shown, await askLanes("lanes", { ...drawing, namespace, kind, text, pin: pinned }), pin);
  if (tab === "story") drawDetail(shown, story ?? { page: { blocks: [] } });
  else if (tab === "object") drawDetail(shown, await askDetail("object", { id: view.object, at, end: shown.whole[1] }));
  else drawDetail(shown, await askDetail("view", { name: tab, at, namespace }));
}

/** The chosen object, if a link led to it and its lane was not among those drawn. */
let strayObject = "";

/** One round of questions at a time: changes that come meanwhile are drawn together. @returns {Promise<void>} */
async function draw() {
  if (!overview) return;
  drawFrame(scene());
  isStale = true;
  if (isDrawing) return;
  isDrawing = true;
  part("detail").setAttribute("aria-busy", "true");
  while (isStale) {
    isStale = false;
    await attempt("draw", () => drawAnswers(scene()));
  }
  part("detail").setAttribute("aria-busy", "false");
  isDrawing = false;
}

/** @returns {void} */
function begin() {
  const samples = overview.legend.map(([names, meaning]) => make("span", {}, make("i", { class: names }), meaning));
  refill(part("legend"), samples);
  listenToKeys(scene);
  listenToPointer(scene);
  listenToControls();
  const { story, object, tab } = current();
  const first = listed(scene())[0];
  if (first && !story && !object && !tab) adjust({ story: first.id });
}

/** @returns {Promise<void>} */
async function look() {
  /** @type {Overview | null} */
  const newer = await (await request("overview", { edition: overview?.edition })).json();
  if (!newer) return;
  const isFirst = !overview;
  overview = newer;
  if (isFirst) begin();
  await draw();
}

/** @returns {Promise<void>} */
async function saveReport() {
  const { view, range } = scene();
  const id = tabOf(scene()) === "story" ? view.story : undefined;
  const href = URL.createObjectURL(await (await request("report", { id, from: range[0], to: range[1] })).blob());
  make("a", { href, download: `driftlog-${id ?? "report"}.html` }).click();
  URL.revokeObjectURL(href);
}

/** @returns {void} */
function listenToControls() {
  /** @type {Record<string, () => void>} */
  const clicks = {
    "zoom-in": () => zoom(scene(), 0.5, scene().at),
    "zoom-out": () => zoom(scene(), 2, scene().at),
    "zoom-reset": resetZoom,
    report: () => attempt("report", saveReport),
    help: () => find("keys", HTMLDialogElement).showModal(),
    more: () => {
      laneLimit *= 2;
      draw();
    },
    theme: () => {
      const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
      localStorage.setItem("theme", (localStorage.getItem("theme") ?? system) === "dark" ? "light" : "dark");
      applyTheme();
    },
  };
  for (const [id, action] of Object.entries(clicks)) part(id).addEventListener("click", action);
  part("text").addEventListener("input", () => adjust({ text: find("text", HTMLInputElement).value }));
  for (const name of ["namespace", "kind"]) {
    part(name).addEventListener("change", () => go({ [name]: find(name, HTMLSelectElement).value }));
  }
  addEventListener("resize", draw);
}

/** @returns {void} */
function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
}

/** @returns {Promise<void>} */
async function keepLooking() {
  if (!overview || !document.hidden) await attempt("look", look);
  if (!overview || overview.canGrow) setTimeout(keepLooking, LOOK_EVERY_MS);
}

part("token").addEventListener("change", () => {
  keepToken(/[0-9a-f]{48}/.exec(find("token", HTMLInputElement).value)?.[0] ?? "");
  location.reload();
});
applyTheme();
follow(draw);
keepLooking();
