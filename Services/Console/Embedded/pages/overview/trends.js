// The overview's four figures, each against the period before. The one that is chosen gets the large chart.

import { api } from "../../core/api.js";
import { compact, counted, localZone, number, percent } from "../../core/format.js";
import { h } from "../../core/view.js";
import { legend, sparkline, timeChart } from "../../ui/chart.js";
import { segmented } from "../../ui/controls.js";
import { card, loaded } from "../../ui/layout.js";
import { change, periodBefore } from "./comparison.js";

/** @import { Line, Step } from "../../ui/chart.js" */
/** @typedef {{label: string, step: Step, last: number, days: number, before: string}} Range `days` is how far back its period before lies. */
/** @typedef {{total: number, points: [string, number][]}} Series */
/** @typedef {Series & {earlier: Series & {query?: string}}} Compared */
/** @typedef {Compared & {note: string, timeZone?: string, comparedTotal?: number}} Trend `comparedTotal` stands in for `total` in the change. */
/** @typedef {{range: Range, signal: AbortSignal, known?: Trend}} Load `known` is what the last load gave. */

const minute = 60_000;
/** @type {Record<string, Range>} */
const ranges = {
  hour: { label: "Last hour", step: "minute", last: 60, days: 1, before: "in the same hour yesterday" },
  day: { label: "24 hours", step: "hour", last: 24, days: 1, before: "in the 24 hours before" },
  week: { label: "7 days", step: "day", last: 7, days: 7, before: "in the 7 days before" },
  month: { label: "30 days", step: "day", last: 30, days: 30, before: "in the 30 days before" },
};
const figures = [
  { key: "actives", label: "Active devices", load: actives },
  { key: "opens", label: "App opens", load: appOpens },
  { key: "pushes", label: "Pushes sent", load: pushesSent },
  { key: "requests", label: "API requests", load: requests },
];

/** @param {import("../../core/page.js").Page} page */
export function trends(page) {
  const rangeKey = () => Object.keys(ranges).find((key) => key === page.query.range) ?? "month";
  const range = () => ranges[rangeKey()];
  // Each loads by itself, so a slow one holds up no other.
  const loads = figures.map((figure) => {
    /** @type {import("../../core/remote.js").Remote<Trend & {range: Range}, Range>} */
    const remote = page.load(
      async (signal, range) => ({ ...await figure.load({ range, signal, known: remote.value }), range }),
      { input: range, every: 3000 },
    );
    return { ...figure, remote };
  });

  function picker() {
    /** @type {import("../../ui/controls.js").Choice[]} */
    const choices = Object.entries(ranges).map(([key, { label }]) => [key, label]);
    return segmented("Range", rangeKey(), (range) => page.setQuery({ range }), choices);
  }

  function view() {
    const chosen = loads.find(({ key }) => key === page.query.chart) ?? loads[0];
    const tiles = loads.map(({ key, label, remote: { value, isStale } }) =>
      h(
        "button.stat.tile",
        {
          type: "button",
          "aria-pressed": key === chosen.key,
          "aria-busy": isStale,
          onclick: () => page.setQuery({ chart: key }),
        },
        h("span.label", {}, label),
        h(
          "span.row",
          {},
          h("span.value", { title: value && number(value.total) }, value ? short(value.total) : "–"),
          value &&
            change(value.comparedTotal ?? value.total, value.earlier.total, value.range.before, { isMoreBetter: true }),
        ),
        h("span.note.clip", {}, value?.note ?? "\u00a0"),
        sparkline(value?.points.map(([, count]) => count) ?? []),
      )
    );
    return card(
      { class: "trends" },
      h("div.tiles", {}, tiles),
      loaded(chosen.remote, (trend) => chart(chosen.label, trend)),
    );
  }

  return { range, picker, view };
}

/** @param {string} label @param {Trend & {range: Range}} trend */
function chart(label, { points, earlier, range, timeZone }) {
  /** @type {Line[]} */
  const lines = [{ name: label, points }, {
    name: `${range.before[0].toUpperCase()}${range.before.slice(1)}`,
    // When the clocks change, the two periods can differ by a step.
    points: points.map(([time], index) => earlier.points[index] ?? [time, null]),
    isEarlier: true,
  }];
  return [timeChart({ label, lines, step: range.step, timeZone, isLive: true }), legend(lines)];
}

/** @param {number} total */
function short(total) {
  return total < 1e6 ? number(total) : compact(total);
}

/** @param {Record<string, unknown>} query @param {AbortSignal} signal @returns {Promise<Series & {from: string}>} */
async function series(query, signal) {
  const reply = await api.get("/analytics/series", { query: { ...query, tz: localZone }, signal });
  return { ...reply.series[0], from: reply.from };
}

/**
 * The period before is loaded again only when it has moved on. Unless the steps are minutes, it moves by quarter hours, as
 * that of the top events does, so that the two agree.
 * @param {string} event
 * @param {Load} load
 * @param {string} [measure]
 * @returns {Promise<Compared>}
 */
async function compared(event, { range: { step, last, days }, signal, known }, measure) {
  const current = await series({ event, measure, step, last }, signal);
  const grain = step === "minute" ? minute : 15 * minute;
  const before = { event, measure, step, ...periodBefore(current.from, days, grain) };
  const query = JSON.stringify(before);
  return {
    ...current,
    earlier: known?.earlier.query === query ? known.earlier : { ...await series(before, signal), query },
  };
}

/** Whole days are counted as events come, in UTC. Shorter steps go by app opens. @param {Load} load @returns {Promise<Trend>} */
async function actives(load) {
  const { range: { step, last }, signal } = load;
  if (step !== "day") return { ...await compared("AppOpened", load, "installations"), note: "opened the app" };
  /** @type {{day: string, daily: number, weekly: number, monthly: number}[]} */
  const days = (await api.get("/analytics/active", { query: { last: 2 * last }, signal })).results;
  const period = last === 7 ? "weekly" : "monthly";
  /** @type {Series["points"]} */
  const points = days.map(({ day, daily }) => [day, daily]);
  const today = days.length - 1;
  return {
    total: days[today][period],
    points: points.slice(last),
    // Today is not over, so the change is between periods that end a day earlier.
    comparedTotal: days[today - 1][period],
    earlier: { total: days[today - 1 - last][period], points: points.slice(0, last) },
    note: `${number(days[today].daily)} today (UTC)`,
    timeZone: "UTC",
  };
}

/** @param {Range} range @param {Compared} trend @returns {Trend} */
function withLatest({ step }, trend) {
  return { ...trend, note: `${number(trend.points.at(-1)?.[1] ?? 0)} ${step === "day" ? "today" : `this ${step}`}` };
}

/** @param {Load} load */
async function appOpens(load) {
  return withLatest(load.range, await compared("AppOpened", load));
}

/** @param {Load} load */
async function requests(load) {
  return withLatest(load.range, await compared("$request", load));
}

/** @param {Load} load @returns {Promise<Trend>} */
async function pushesSent(load) {
  const { range: { step, last }, signal } = load;
  const [sent, opened] = await Promise.all([
    compared("$pushSent", load),
    series({ event: "$pushOpened", step, last }, signal),
  ]);
  // An open may be of a push from before the range.
  const rate = sent.total > 0 && opened.total <= sent.total ? ` · ${percent(opened.total, sent.total)}` : "";
  return { ...sent, note: counted(opened.total, "open") + rate };
}
