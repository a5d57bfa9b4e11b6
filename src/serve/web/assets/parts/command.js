// Draws a corrective command: its exact change and, while it waits, how to approve or reject it.

import { h } from "../dom.js";
import { pageHref } from "../route.js";
import { pageView } from "./blocks.js";
import { capitalized, commandLine } from "./common.js";
import { objectLink } from "./links.js";
import { reviewControls } from "./review.js";

/** @import {View} from "../dom.js" */
/** @import {State} from "../route.js" */
/** @import {Command, Name} from "../types.js" */

/** @param {State} state @param {Command} command @param {Name[]} objects @returns {View} */
export function commandCard({ page, route, recording }, command, objects) {
  const { id, story, orders } = command;
  const title = capitalized(command.summary);
  const isStopped = recording.daemon.state === "stopped";
  const onPage = orders && recording.takesOrders && h("div", { class: "orders" }, reviewControls(id));
  const howTo =
    orders &&
    h(
      "div",
      { class: "orders" },
      h("p", {}, "To approve exactly this change, run this where the daemon runs:"),
      commandLine(orders.approve),
      h("p", {}, "To reject it:"),
      commandLine(orders.reject),
      isStopped && h("p", { class: "faint" }, "The daemon is not running, so start it first."),
    );
  return h(
    "article",
    { id: `command-${id}`, class: "remedy card", "aria-current": [route.command, route.story].includes(id) && "true" },
    h(
      "div",
      { class: "row" },
      h("h3", {}, page === "incident" ? title : h("a", { href: pageHref({ story, command: id }) }, title)),
      h("span", { class: `chip ${command.state}` }, command.state.replace("-", " ")),
    ),
    h("p", { class: "faint" }, `Command ${id} for `, objectLink(command.subject)),
    pageView(command.page, objects),
    onPage || howTo,
  );
}
