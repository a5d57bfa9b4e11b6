// Draws the bar at the top: the pages, the name of the recording, and whether anything is recording.

import { messageOf, request } from "../api.js";
import { byId, byIdAs, h } from "../dom.js";
import { pageHref, replaceRoute } from "../route.js";
import { formatDuration, formatTime } from "../time.js";
import { capitalized } from "./common.js";
import { shownRange } from "./lanes.js";

/** @import {Content, View} from "../dom.js" */
/** @import {PageName, State} from "../route.js" */

/** @type {[PageName, string, string | undefined][]} */
const PAGES = [
  ["overview", "Overview", undefined],
  ["timeline", "Timeline", "timeline"],
  ["changes", "Changes", "changes"],
  ["compare", "Compare", "compare"],
  ["views", "Views", "health"],
];

/** What became of the last report that was asked for, if it is not saved yet. */
let reportNotice = "";

/** @returns {void} */
export function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
}

/** @returns {void} */
function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  localStorage.setItem("theme", (localStorage.getItem("theme") ?? system) === "dark" ? "light" : "dark");
  applyTheme();
}

/** @param {string} notice @returns {void} */
function setReportNotice(notice) {
  reportNotice = notice;
  replaceRoute({});
}

/**
 * Saves the incident that is shown, or else the period up to the moment, under the page's filter.
 * @param {State} state
 * @returns {Promise<void>}
 */
async function saveReport(state) {
  const { route, page, filter, whole, at } = state;
  const [from, to] = shownRange(state);
  const period =
    page === "timeline" || page === "compare" ? { from, to } : { from: from < at ? from : whole[0], to: at };
  const incident = { id: route.story, object: route.why, at: route.asOf };
  setReportNotice("Writing the report…");
  try {
    const response = await request("report", page === "incident" ? incident : { ...period, ...filter });
    const link = document.createElement("a");
    link.href = URL.createObjectURL(await response.blob());
    link.download = `driftlog-${(page === "incident" && route.story) || "report"}.html`;
    link.click();
    URL.revokeObjectURL(link.href);
    setReportNotice("");
  } catch (error) {
    setReportNotice(`The report could not be written: ${messageOf(error)}`);
  }
}

/**
 * The tone and the words for the state of the recorder, and a warning if the page is not of the present.
 * @param {State} state
 * @returns {{tone: string, text: string, warning?: string}}
 */
function recorderStatus({ recording, whole }) {
  const { daemon, gaps, isSnapshot, start } = recording;
  const stale = recording.whole ? `Nothing is known after ${formatTime(whole[1])} UTC.` : "";
  const outage = gaps.find((gap) => gap.to === null);
  switch (daemon.state) {
    case "none":
      return { tone: "idle", text: isSnapshot ? "Snapshot" : `${formatDuration(whole[1] - (start ?? 0))} recorded` };
    case "stopped":
      return { tone: "failing", text: "Daemon not running", warning: `The daemon is not running. ${stale}` };
    case "failing":
      return { tone: "failing", text: "Not recording", warning: `The daemon cannot record: ${daemon.cause}. ${stale}` };
    case "unknown":
      return { tone: "warning", text: "Daemon unknown", warning: `The daemon could not be asked: ${daemon.cause}.` };
    case "starting":
      return { tone: "warning", text: "Daemon starting" };
    default: {
      if (!outage) return { tone: "recording", text: "Recording" };
      const warning = `Some kinds have not been watched since ${formatTime(outage.from)} UTC: ${outage.reason}`;
      return { tone: "warning", text: "Watches down", warning };
    }
  }
}

/** @param {State} state @returns {View} */
function pageLinks(state) {
  const current = state.page === "incident" ? "overview" : state.page;
  const links = PAGES.map(([page, text, tab]) =>
    h("a", { key: page, href: pageHref({ tab }), "aria-current": page === current && "page" }, text),
  );
  return h("nav", { id: "pages", "aria-label": "Pages" }, links);
}

/**
 * `failure` is why the server could not be asked.
 * @param {State | undefined} state
 * @param {string} failure
 * @returns {Content}
 */
export function header(state, failure) {
  const status = failure
    ? { tone: "failing", text: "No connection", warning: failure }
    : state && recorderStatus(state);
  const names = [state?.recording.name, state?.recording.cluster].filter(Boolean).join(" · ");
  const hint = "Save this incident, or else this period, as one HTML file";
  const bar = h(
    "header",
    {},
    h("button", { id: "skip", type: "button", onclick: () => byId("main").focus() }, "Skip to the content"),
    h("a", { id: "brand", href: "#/" }, h("img", { src: "icon.svg", alt: "" }), "driftlog"),
    state && pageLinks(state),
    h("span", { id: "source", title: names }, names),
    status && h("span", { id: "recorder", class: status.tone }, status.text),
    state?.recording.whole &&
      h("button", { id: "report", type: "button", title: hint, onclick: () => saveReport(state) }, "Report"),
    h("button", { id: "theme", type: "button", onclick: switchTheme }, "Theme"),
    h("button", { id: "help", type: "button", onclick: () => byIdAs("keys", HTMLDialogElement).showModal() }, "Keys"),
  );
  const restriction = state?.recording.restriction && `${capitalized(state.recording.restriction)}.`;
  const notices = [status?.warning, restriction, reportNotice].map((text) => text && h("p", { title: text }, text));
  return [bar, h("div", { id: "notices", role: "status" }, notices)];
}
