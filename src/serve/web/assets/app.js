// The entry point. It polls the recording, and draws the page whenever that, the route or an answer changes.

import { messageOf, request, Unauthorized, Unreachable } from "./api.js";
import { byId, h, render } from "./dom.js";
import { listenToKeys } from "./keys.js";
import { askForToken, closeLogin, listenToLogin } from "./login.js";
import { changesPage } from "./pages/changes.js";
import { comparisonPage } from "./pages/comparison.js";
import { incidentPage } from "./pages/incident.js";
import { overviewPage } from "./pages/overview.js";
import { timelinePage } from "./pages/timeline.js";
import { viewsPage } from "./pages/views.js";
import { applyTheme, header } from "./parts/header.js";
import { followInspector, inspector } from "./parts/inspector.js";
import { followLanes } from "./parts/lanes.js";
import { toolbar } from "./parts/toolbar.js";
import { onAnswer, retryFailed, takeIsWaiting } from "./resources.js";
import { currentRoute, listenToRoute, replaceRoute, stateOf } from "./route.js";

/** @import {Content} from "./dom.js" */
/** @import {PageName, State} from "./route.js" */
/** @import {Recording} from "./types.js" */

const POLL_INTERVAL_MS = 2000;
/** @type {Record<PageName, (state: State) => Content>} */
const PAGES = {
  overview: overviewPage,
  incident: incidentPage,
  timeline: timelinePage,
  changes: changesPage,
  compare: comparisonPage,
  views: viewsPage,
};

/** @type {Recording | undefined} */
let recording;
/** Why the last poll failed. */
let failure = "";
let isDrawingScheduled = false;
let isRouteDrawn = true;
let drawnPage = "";
let drawnCommand = "";
/** The last page that was not an incident, and how far it was scrolled. */
let lastList = { page: "", scrolled: 0 };

/** @returns {State | undefined} */
function currentState() {
  return recording && stateOf(recording);
}

/** @param {State | undefined} state @returns {Content} */
function mainContent(state) {
  if (!state) return h("p", { class: "placeholder" }, failure ? "" : "Reading the recording…");
  if (!state.recording.whole) return h("p", { class: "placeholder" }, "Nothing is recorded yet.");
  return PAGES[state.page](state);
}

/** @returns {void} */
function draw() {
  isDrawingScheduled = false;
  isRouteDrawn = true;
  const state = currentState();
  const { tab, story, why, offset } = currentRoute();
  const page = JSON.stringify([state?.page, state?.page === "incident" ? [story, why] : tab]);
  if (!document.getElementById("incident")) lastList = { page: drawnPage, scrolled: scrollY };
  const isRecorded = state?.recording.whole;
  render(
    byId("app"),
    h("div", { id: "top" }, header(state, failure), state && isRecorded && toolbar(state)),
    h("main", { id: "main", tabindex: -1 }, h("div", { key: page, class: "content" }, mainContent(state))),
    state && isRecorded && inspector(state),
  );
  byId("main").setAttribute("aria-busy", String(takeIsWaiting() || !(state || failure)));
  document.title = [document.querySelector("h1")?.textContent, "driftlog"].filter(Boolean).join(" · ");

  followPage(page + offset);
  followCommand();
  if (state) followInspector(state);
  if (state && followLanes(state)) scheduleDrawing();
}

/**
 * A new page starts at its top and has the focus, so that the next key scrolls it or goes to its first link.
 * The list from which someone went to an incident is where they left it.
 * @param {string} page
 * @returns {void}
 */
function followPage(page) {
  if (page === drawnPage) return;
  drawnPage = page;
  scrollTo(0, page === lastList.page ? lastList.scrolled : 0);
  if (!document.activeElement?.closest("#toolbar")) byId("main").focus({ preventScroll: true });
}

/** @returns {void} */
function followCommand() {
  const card = document.querySelector(".remedy[aria-current]");
  if (card?.id !== drawnCommand) card?.scrollIntoView({ block: "nearest" });
  drawnCommand = card?.id ?? "";
}

/** @returns {void} */
function scheduleDrawing() {
  if (!isDrawingScheduled) requestAnimationFrame(draw);
  isDrawingScheduled = true;
}

/** @returns {void} */
function onRouteChange() {
  isRouteDrawn = false;
  document.getElementById("main")?.setAttribute("aria-busy", "true");
  scheduleDrawing();
}

/**
 * A link's address holds the route as it was last drawn. A click that comes before the next frame would undo the
 * newest choice, so the page is drawn before the link is followed.
 * @returns {void}
 */
function beforeClick() {
  if (!isRouteDrawn) draw();
}

/** @returns {Promise<void>} */
async function refreshRecording() {
  try {
    /** @type {Recording | null} */
    const newer = await (await request("recording", { edition: recording?.edition })).json();
    if (!recording && newer?.at && currentRoute().at === undefined) replaceRoute({ at: newer.at });
    if (failure) retryFailed();
    recording = newer ?? recording;
    failure = "";
    closeLogin();
  } catch (error) {
    if (error instanceof Unauthorized) askForToken(error.needsClusterToken);
    const isStale = recording && error instanceof Unreachable;
    failure = messageOf(error) + (isStale ? " What you see may be out of date." : "");
  }
  scheduleDrawing();
}

/** @returns {Promise<void>} */
async function poll() {
  if (!recording || !document.hidden) await refreshRecording();
  setTimeout(poll, POLL_INTERVAL_MS);
}

applyTheme();
onAnswer(scheduleDrawing);
listenToRoute(onRouteChange, refreshRecording);
listenToLogin(refreshRecording);
listenToKeys(currentState);
addEventListener("click", beforeClick, { capture: true });
addEventListener("resize", scheduleDrawing);
addEventListener("scroll", () => currentState()?.page === "timeline" && scheduleDrawing());
draw();
poll();
