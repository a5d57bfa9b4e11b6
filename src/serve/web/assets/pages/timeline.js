// The page with a lane for every object that passes the filter.

import { h } from "../dom.js";
import { count, sinceNotice } from "../parts/common.js";
import { lanesPanel } from "../parts/lanes.js";
import { lastAnswer } from "../resources.js";

/** @import {Content} from "../dom.js" */
/** @import {State} from "../route.js" */

/** @param {State} state @returns {Content} */
export function timelinePage(state) {
  const panel = lanesPanel(state);
  const total = lastAnswer("lanes")?.total;
  const inferred = "This is one snapshot. Its timeline is inferred from conditions, Events and ReplicaSets.";
  return [
    h(
      "div",
      { id: "headline", class: "heading" },
      h("h1", {}, "Timeline"),
      h(
        "p",
        { class: "faint" },
        total === undefined ? " " : `${count(total, "object")} under their owners, those in trouble first`,
      ),
    ),
    sinceNotice(state),
    state.recording.isSnapshot && h("p", { class: "note" }, inferred),
    panel,
  ];
}
