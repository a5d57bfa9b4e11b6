// The entry point. It redraws the page whenever the route changes, and polls a recording that is still growing.

import { cachedRequester, request, saveToken, Unauthorized } from "./api.js";
import { drawDetail, drawTabs, tabOf } from "./detail.js";
import { byId, byIdAs, create, replaceChildren } from "./dom.js";
import { drawFindings, filteredStories } from "./findings.js";
import { listenToKeys, resetZoom } from "./keys.js";
import { drawAxis, drawLanes, listenToPointer } from "./lanes.js";
import { currentRoute, navigate, onRouteChange, replaceRoute, stateOf, zoom } from "./route.js";
import { formatDuration, formatTime } from "./time.js";

/**
 * @typedef {import("./api.js").Detail} Detail
 * @typedef {import("./api.js").Overview} Overview
 * @typedef {import("./route.js").PageState} PageState
 */

const POLL_INTERVAL_MS = 2000;
const INITIAL_LANES = 60;

/** @type {Overview} */
let overview;
let laneLimit = INITIAL_LANES;
let isDrawing = false;
/** Whether the route has changed since the current round of requests began. */
let isStale = false;
/** The selected object, if a link led to it and its lane was not among those drawn. It is then pinned. */
let linkedObject = "";
/**
 * The last error of each activity.
 * @type {Map<string, string>}
 */
const errors = new Map();
/** @type {ReturnType<typeof cachedRequester<Detail>>} */
const fetchStory = cachedRequester();
/** @type {ReturnType<typeof cachedRequester<Detail>>} */
const fetchDetail = cachedRequester();
/** @type {ReturnType<typeof cachedRequester<{lanes: import("./api.js").Lane[], total: number}>>} */
const fetchLanes = cachedRequester();

/** @returns {PageState} */
function state() {
  return stateOf(overview);
}

/**
 * Runs `work`, and shows its error until the same activity succeeds.
 * @param {string} activity
 * @param {() => Promise<void>} work
 * @returns {Promise<void>}
 */
async function runAndReport(activity, work) {
  try {
    await work();
    errors.delete(activity);
  } catch (error) {
    if (error instanceof Unauthorized) byIdAs("login", HTMLDialogElement).showModal();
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
    const { at } = state();
    const gap = overview.gaps.find(({ from, to }) => from < at && at < (to ?? Number.POSITIVE_INFINITY));
    if (gap) notices.add(`Nothing was recorded at this moment: ${gap.reason}`);
  }

  if (byId("notices").textContent === [...notices].join("")) return;
  replaceChildren(
    byId("notices"),
    [...notices].map((text) => create("div", {}, text)),
  );
}

/**
 * Fills one of the two drop-down filters.
 * @param {"namespace" | "kind"} name
 * @param {string[]} choices
 * @returns {void}
 */
function drawChoices(name, choices) {
  const select = byIdAs(name, HTMLSelectElement);
  const chosen = currentRoute()[name] ?? "";
  const values = [...new Set(["", ...choices, chosen])];
  if (String(values) !== String([...select.options].map((option) => option.value))) {
    replaceChildren(
      select,
      values.map((value) => create("option", { value }, value || `All ${name}s`)),
    );
  }
  select.value = chosen;
}

/**
 * Draws the parts that need only the overview.
 * @param {PageState} shown
 * @returns {void}
 */
function drawFrame(shown) {
  const [from, to] = overview.opening ?? shown.whole;
  const extent = overview.isSnapshot ? "Snapshot of" : `${formatDuration(to - from)} recorded, up to`;
  byId("extent").textContent = overview.whole ? `${extent} ${formatTime(to)} UTC` : "";
  byIdAs("text", HTMLInputElement).value = shown.route.text ?? "";
  drawChoices("namespace", overview.namespaces);
  drawChoices("kind", overview.kinds);
  drawFindings(shown);
  drawAxis(shown);
  drawTabs(shown);
}

/**
 * Draws the parts that need a request: the lanes and the detail panel.
 * @param {PageState} shown
 * @returns {Promise<void>}
 */
async function fetchAndDraw(shown) {
  const { route, range, at } = shown;
  const { namespace, kind, text } = route;
  const tab = tabOf(shown);

  // The server reads the whole recording for a story, so one that has ended is not fetched again as the log grows.
  const known = overview.stories.find((story) => story.id === route.story);
  const edition = known?.to ? known.state : overview.edition;
  /** @type {Detail | undefined} */
  let story;
  await runAndReport("story", async () => {
    story = route.story ? await fetchStory("story", { id: route.story, edition }) : undefined;
  });

  const pin = story?.related ?? [];
  const [from, to] = range;
  const drawing = { from, to, width: byId("axis").clientWidth, limit: laneLimit, edition: overview.edition };
  const object =
    route.object && !document.querySelector(`[data-object="${CSS.escape(route.object)}"]`) ? route.object : "";
  if (object) linkedObject = object;
  const pinned = linkedObject === route.object ? [...pin, linkedObject] : pin;
  drawLanes(shown, await fetchLanes("lanes", { ...drawing, namespace, kind, text, pin: pinned }), pin);

  if (tab === "story") drawDetail(shown, story ?? { page: { blocks: [] } });
  else if (tab === "object")
    drawDetail(shown, await fetchDetail("object", { id: route.object, at, end: shown.whole[1] }));
  else drawDetail(shown, await fetchDetail("view", { name: tab, at, namespace }));
}

/**
 * Redraws the page. Only one round of requests runs at a time, and changes that come meanwhile are drawn together.
 * @returns {Promise<void>}
 */
async function draw() {
  if (!overview) return;
  drawFrame(state());
  isStale = true;
  if (isDrawing) return;
  isDrawing = true;
  byId("detail").setAttribute("aria-busy", "true");
  while (isStale) {
    isStale = false;
    await runAndReport("draw", () => fetchAndDraw(state()));
  }
  byId("detail").setAttribute("aria-busy", "false");
  isDrawing = false;
}

/**
 * Runs once, when the first overview has come.
 * @returns {void}
 */
function initialize() {
  const samples = overview.legend.map(([names, meaning]) => create("span", {}, create("i", { class: names }), meaning));
  replaceChildren(byId("legend"), samples);
  listenToKeys(state);
  listenToPointer(state);
  listenToControls();
  const { story, object, tab } = currentRoute();
  const first = filteredStories(state())[0];
  if (first && !story && !object && !tab) replaceRoute({ story: first.id });
}

/** @returns {Promise<void>} */
async function refreshOverview() {
  /** @type {Overview | null} */
  const newer = await (await request("overview", { edition: overview?.edition })).json();
  if (!newer) return;
  const isFirst = !overview;
  overview = newer;
  if (isFirst) initialize();
  await draw();
}

/** @returns {Promise<void>} */
async function saveReport() {
  const { route, range } = state();
  const id = tabOf(state()) === "story" ? route.story : undefined;
  const href = URL.createObjectURL(await (await request("report", { id, from: range[0], to: range[1] })).blob());
  create("a", { href, download: `driftlog-${id ?? "report"}.html` }).click();
  URL.revokeObjectURL(href);
}

/** @returns {void} */
function listenToControls() {
  /** @type {Record<string, () => void>} */
  const clicks = {
    "zoom-in": () => zoom(state(), 0.5, state().at),
    "zoom-out": () => zoom(state(), 2, state().at),
    "zoom-reset": resetZoom,
    report: () => runAndReport("report", saveReport),
    help: () => byIdAs("keys", HTMLDialogElement).showModal(),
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
  for (const [id, action] of Object.entries(clicks)) byId(id).addEventListener("click", action);
  byId("text").addEventListener("input", () => replaceRoute({ text: byIdAs("text", HTMLInputElement).value }));
  for (const name of ["namespace", "kind"]) {
    byId(name).addEventListener("change", () => navigate({ [name]: byIdAs(name, HTMLSelectElement).value }));
  }
  addEventListener("resize", draw);
}

/** @returns {void} */
function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
}

/** @returns {Promise<void>} */
async function poll() {
  if (!overview || !document.hidden) await runAndReport("poll", refreshOverview);
  if (!overview || overview.canGrow) setTimeout(poll, POLL_INTERVAL_MS);
}

byId("token").addEventListener("change", () => {
  saveToken(/[0-9a-f]{48}/.exec(byIdAs("token", HTMLInputElement).value)?.[0] ?? "");
  location.reload();
});
applyTheme();
onRouteChange(draw);
poll();
