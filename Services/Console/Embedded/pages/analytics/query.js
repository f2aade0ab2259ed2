// The explorer's query, which is kept in the link under the names that `GET /analytics/series` gives it.

import { localZone, text } from "../../core/format.js";
import { builtInEvents } from "./parts.js";
import { readRange, steps } from "./range.js";

/** @import { Page } from "../../core/page.js" */
/** @import { Range } from "./range.js" */
/** @typedef {{name: string, total: number, dimensions: string[]}} EventKind */
/** @typedef {Record<string, string | null>} Where */
/** @typedef {Range & {event: string, by?: string, where?: Where, measure: string, of?: string, tz: string}} Query */

/** @type {import("../../ui/controls.js").Choice[]} */
export const measures = [["events", "Events"], ["installations", "Installations"], ["sum", "Sum"], [
  "average",
  "Average",
]];

/** @param {Page} page @param {string} defaultEvent @returns {Query} */
export function readQuery(page, defaultEvent) {
  const { event, by, step, measure: given, of, tz } = page.query;
  const measure = measures.find(([name]) => name === given)?.[0] ?? "events";
  return {
    event: event || defaultEvent,
    by: by || undefined,
    where: whereOf(filtersOf(page.jsonQuery("where"))),
    ...readRange(page.query, steps.find(([name]) => name === step)?.[0] ?? "day"),
    measure,
    of: isOfAmounts(measure) && of || undefined,
    tz: readZone(tz),
  };
}

/** Whether it takes the numbers in a dimension, which `of` names. @param {string} measure */
export function isOfAmounts(measure) {
  return measure === "sum" || measure === "average";
}

/** @param {string | undefined} tz */
export function readZone(tz, fallback = localZone) {
  return tz && isZone(tz) ? tz : fallback;
}

/** App opens, or else the app's most frequent event. @param {EventKind[]} events */
export function defaultEventOf(events) {
  const own = events.filter(({ name }) => !builtInEvents.has(name)).sort((left, right) => right.total - left.total);
  return (own.find(({ name }) => name === "AppOpened") ?? own[0])?.name ?? "AppOpened";
}

/** @param {unknown} where @returns {[string, string | null][]} */
export function filtersOf(where) {
  if (typeof where !== "object" || where === null || Array.isArray(where)) return [];
  return Object.entries(where).map(([name, value]) => [name, value === null ? null : text(value)]);
}

/** @param {[string, string | null][]} filters Of two on one dimension, the later counts. */
export function whereOf(filters) {
  return filters.length ? Object.fromEntries(filters) : undefined;
}

/** @param {Where | undefined} where @param {string} dimension */
export function whereWithout(where, dimension) {
  return whereOf(filtersOf(where).filter(([name]) => name !== dimension));
}

/** @param {string} timeZone */
function isZone(timeZone) {
  try {
    return Boolean(new Intl.DateTimeFormat(undefined, { timeZone }));
  } catch {
    return false;
  }
}
