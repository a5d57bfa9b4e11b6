// The page that shows one materialized view at the chosen moment.

import { h } from "../dom.js";
import { pageView } from "../parts/blocks.js";
import { capitalized, pager, whenLoaded } from "../parts/common.js";
import { load } from "../resources.js";
import { pageHref } from "../route.js";
import { formatTime } from "../time.js";

/** @import {Content} from "../dom.js" */
/** @import {State} from "../route.js" */

const PAGE_LENGTH = 60;

/** @param {State} state @returns {Content} */
export function viewsPage({ route, recording, filter, edition, at }) {
  const { tab: name = "", offset } = route;
  const view = load("view", { ...filter, name, at: route.at, offset, limit: PAGE_LENGTH }, { subject: name, edition });
  const tabs = recording.views.map((tab) =>
    h("a", { key: tab, href: pageHref({ tab }), "aria-current": tab === name && "true" }, capitalized(tab)),
  );
  const content = whenLoaded(view, (answer) => [
    h("div", { class: "card padded" }, pageView(answer.page)),
    pager(answer),
  ]);
  return [
    h(
      "div",
      { id: "headline", class: "heading" },
      h("h1", {}, "Views"),
      h("p", { class: "faint" }, `As of ${formatTime(at)} UTC`),
    ),
    h("nav", { id: "views", class: "tabs", "aria-label": "Views" }, tabs),
    h("div", { id: "view" }, content),
  ];
}
