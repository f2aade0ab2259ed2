// The events that apps have sent most often in the overview's range.

import { api } from "../../core/api.js";
import { localZone, number } from "../../core/format.js";
import { link } from "../../core/page.js";
import { h } from "../../core/view.js";
import { button } from "../../ui/controls.js";
import { card, empty, loaded } from "../../ui/layout.js";
import { builtInEvents, eventName } from "../analytics/parts.js";
import { change } from "./comparison.js";

/** @import { Range } from "./trends.js" */
/** @typedef {{name: string, total: number, previousTotal: number}} Ranked */

const rowsShown = 8;

/** @param {import("../../core/page.js").Page} page @param {() => Range} range */
export function topEventsCard(page, range) {
  const events = page.load(loadTopEvents, { input: range, every: 10_000 });
  const actions = button("Explore", { href: link("/analytics"), class: "small quiet" });
  return () => card({ title: "Top events", actions }, loaded(events, bars));
}

/** @param {AbortSignal} signal @param {Range} range */
async function loadTopEvents(signal, range) {
  const query = { step: range.step, last: range.last, tz: localZone };
  /** @type {{results: Ranked[]}} */
  const { results } = await api.get("/analytics/events", { query, signal });
  return {
    range,
    rows: results.filter(({ name, total }) => total > 0 && !builtInEvents.has(name)).slice(0, rowsShown),
  };
}

/** @param {{range: Range, rows: Ranked[]}} events The most frequent first. */
function bars({ range: { step, last, before }, rows }) {
  if (!rows.length) return empty("chart", "No events in this range", "They appear as your apps track them.");
  const links = rows.map(({ name, total, previousTotal }) => {
    const style = { "--share": `${total / rows[0].total * 100}%` };
    return h(
      "a",
      { key: name, style, href: link("/analytics", { event: name, step, last }) },
      h("span.clip", {}, eventName(name)),
      h("span", {}, number(total)),
      // These counts are of whole quarter hours, which is too coarse to compare one hour with another.
      h("span", {}, step !== "minute" && change(total, previousTotal, before)),
    );
  });
  return h("div.bars.compared", {}, links);
}
