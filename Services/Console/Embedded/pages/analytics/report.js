// The explorer's report: a total, a chart, and a table of the breakdown.

import { api } from "../../core/api.js";
import { amount, number, percent } from "../../core/format.js";
import { h } from "../../core/view.js";
import { swatch, timeChart } from "../../ui/chart.js";
import { stat, table } from "../../ui/layout.js";
import { dimensionName, eventName, otherKey, valueName } from "./parts.js";
import { measures } from "./query.js";

/** @import { Query } from "./query.js" */
/** @import { Setter } from "./range.js" */
/** @typedef {{key: string | null, total: number, count?: number, points: import("../../ui/chart.js").Point[]}} Series `count` is of its amounts. */
/**
 * @typedef {{query: Query, from: string, to: string, completeFrom?: string, series: Series[], total: number, skipped?: number}} Report
 */

/** With "(other)" and "(not set)", which are outside the limit, these are the chart's eight colours. */
const maxValues = 6;

/** @param {AbortSignal} signal @param {Query} query @returns {Promise<Report>} */
export async function loadReport(signal, query) {
  /** @param {string} [by] @returns {Promise<Omit<Report, "query" | "total">>} */
  const load = (by) => api.get("/analytics/series", { query: { ...query, by, limit: by && maxValues }, signal });
  // An installation can be in several series, so the series' counts do not add up to the total.
  const [reply, whole] = await Promise.all([
    load(query.by),
    query.by && query.measure === "installations" ? load() : null,
  ]);
  return { ...reply, query, total: totalOf((whole ?? reply).series, query.measure) };
}

/** @param {Series[]} series @param {string} measure */
function totalOf(series, measure) {
  if (series.length === 1) return series[0].total;
  /** @param {(series: Series) => number} part */
  const sum = (part) => series.reduce((sum, one) => sum + part(one), 0);
  if (measure !== "average") return sum(({ total }) => Number(total));
  return sum(({ total, count = 0 }) => Number(total) * count) / sum(({ count = 0 }) => count);
}

/** A range with no end is always live, even if its last step ended while the reply came. @param {Report} report */
export function isLive({ query, to }) {
  return !query.to || Date.parse(to) > Date.now();
}

/** Amounts can add up to zero. @param {Report} report */
export function hasData({ series }) {
  return series.some(({ total, count }) => count ?? total);
}

/** @param {Report} report @param {Setter} set */
export function reportView(report, set) {
  const { query, series } = report;
  const lines = series.map(({ key, points }) => ({ name: seriesName(query, key), points }));
  const label = `${eventName(query.event)} by ${query.step}`;
  return [
    figures(report),
    timeChart({ label, lines, step: query.step, timeZone: query.tz, isLive: isLive(report) }),
    query.by && breakdown(report, query.by, set),
  ];
}

/** A row for each step, and a column for each series. @param {Report} report */
export function reportRows({ query, series }) {
  const titles = series.map(({ key }) => query.by ? key ?? valueName(query.by, key) : query.measure);
  const rows = series[0].points.map(([time], index) => [
    new Date(time).toLocaleString("sv", { timeZone: query.tz }).slice(
      0,
      ["minute", "hour"].includes(query.step) ? 16 : 10,
    ),
    ...series.map(({ points }) => points[index][1] ?? ""),
  ]);
  return [[`time (${query.tz})`, ...titles], ...rows];
}

/** @param {Query} query @param {string | null} key */
function seriesName({ event, by }, key) {
  return by ? valueName(by, key) : eventName(event);
}

/** @param {Query} query */
function measureName({ measure, of }) {
  const name = new Map(measures).get(measure) ?? measure;
  return of ? `${name} of ${of}` : name;
}

/** @param {Report} report */
function figures({ query, series, total, skipped }) {
  const average = Number(total) / series[0].points.length;
  const count = series.reduce((sum, { count = 0 }) => sum + count, 0);
  return h(
    "div.figures",
    {},
    stat(measureName(query), amount(total)),
    query.measure === "events" &&
      stat(`Average per ${query.step}`, number(Number(average.toFixed(average < 10 ? 2 : 0)))),
    query.of && stat("Events", number(count), skipped ? `and ${number(skipped)} without a number, left out` : null),
  );
}

/** @param {Report} report @param {string} by @param {Setter} set */
function breakdown({ query, series, total }, by, set) {
  /** @param {Series} row */
  const name = (row) => {
    const label = valueName(by, row.key);
    const onclick = () => set({ where: { ...query.where, [by]: row.key }, by: null });
    const filter = h("button.row-link.clip", { type: "button", title: `Filter by ${label}`, onclick }, label);
    return h(
      "div.series-name",
      {},
      swatch(series.indexOf(row)),
      row.key === otherKey ? h("span.muted", {}, label) : filter,
    );
  };
  /** @param {Series} row */
  const bar = (row) =>
    h("span.share-bar", {}, h("i", { style: { width: `${Math.min(Number(row.total) / Number(total), 1) * 100}%` } }));
  const shareColumn = {
    title: "Share",
    class: "number",
    cell: (/** @type {Series} */ row) => h("div.share", {}, bar(row), percent(Number(row.total), Number(total))),
  };
  const hasShares = query.measure !== "average" && series.every((row) => row.total >= 0);
  return [
    query.measure === "installations" &&
    h("p.hint", {}, "An installation can be in several rows, so shares can add up to over 100%."),
    table(
      [
        { title: dimensionName(by), class: "grow", cell: name },
        { title: measureName(query), class: "number", cell: (row) => row.count === 0 ? "–" : amount(row.total) },
        ...hasShares ? [shareColumn] : [],
      ],
      series,
      ({ key }) => JSON.stringify(key),
    ),
  ];
}
