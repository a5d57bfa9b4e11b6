// Draws the second bar: the filter, and the slider that chooses the moment.

import { enteredValue, h } from "../dom.js";
import { href, moveMoment, navigate, pageHref, replaceRoute } from "../route.js";
import { slider, timeField } from "./common.js";

/** @import {View} from "../dom.js" */
/** @import {Route, State} from "../route.js" */

/**
 * An incident is never filtered, so a new filter leads from it to the overview.
 * @param {State} state
 * @param {Route} change
 * @returns {void}
 */
function setFilter({ page }, change) {
  if (page === "incident") navigate(pageHref(change));
  else replaceRoute({ ...change, offset: undefined });
}

/** @param {State} state @param {"namespace" | "kind"} name @param {string[]} choices @returns {View} */
function filterMenu(state, name, choices) {
  const chosen = state.route[name] ?? "";
  const options = [...new Set(["", ...choices, chosen])].map((value) =>
    h("option", { key: value, value }, value || `All ${name}s`),
  );
  /** @param {Event} event @returns {void} */
  const onchange = (event) => setFilter(state, { [name]: enteredValue(event) });
  return h("select", { id: name, class: chosen && "set", "aria-label": name, value: chosen, onchange }, options);
}

/**
 * One bar for each slice of the recording. Its height is the number of changes, and a line below marks trouble.
 * @param {[number, boolean][]} slices
 * @returns {View}
 */
function activityChart(slices) {
  const most = Math.max(1, ...slices.map(([changes]) => changes));
  const bars = slices.map(([changes, isTroubled]) =>
    h("i", { class: isTroubled && "troubled", style: `--height: ${Math.sqrt(changes / most).toFixed(2)}` }),
  );
  return h("div", { id: "activity", "aria-hidden": "true" }, bars);
}

/** @param {State} state @returns {View} */
function liveButton({ route, recording, edition, whole }) {
  const isHeld = route.record !== undefined || route.asOf !== undefined || (route.to ?? whole[1]) < whole[1];
  const isFollowing = edition !== undefined && !isHeld;
  const onclick = () => navigate(href({ at: undefined, asOf: undefined, record: undefined, to: undefined }));
  const text = recording.daemon.state === "recording" ? "Live" : "Latest";
  const title = "Follow the end of the recording";
  return h("button", { id: "live", type: "button", title, "aria-pressed": String(isFollowing), onclick }, text);
}

/** @param {State} state @returns {View} */
export function toolbar(state) {
  const { route, recording } = state;
  const search = h("input", {
    id: "text",
    class: route.text && "set",
    type: "search",
    placeholder: "Filter",
    "aria-label": "Filter by name, writer, message or id",
    value: route.text ?? "",
    oninput: (/** @type {Event} */ event) => setFilter(state, { text: enteredValue(event) }),
  });
  return h(
    "div",
    { id: "toolbar" },
    search,
    filterMenu(state, "namespace", recording.namespaces),
    filterMenu(state, "kind", recording.kinds),
    h("div", { id: "scrubber" }, activityChart(recording.activity ?? []), slider("slider", state, state.opening)),
    timeField("moment", "Moment, in UTC", state.at, (time) => moveMoment(state, time)),
    h("span", { class: "faint" }, "UTC"),
    liveButton(state),
  );
}
