// Of the installations first seen on a day, how many came back on each day after.

import { number, percent } from "../../core/format.js";
import { h } from "../../core/view.js";
import { empty } from "../../ui/layout.js";
import { dailyReport } from "./by-day.js";
import { analyticsHeader, dayName, todayIn } from "./parts.js";

/** @typedef {{day: string, size: number, returned: number[]}} Cohort */
/** @typedef {{count: number, size: number, isUnderWay?: boolean}} Cell */

const daysFollowed = 90;
const dayMilliseconds = 86_400_000;

/** @param {import("../../core/page.js").Page} page */
export function retentionPage(page) {
  const report = dailyReport(page, {
    title: "Retention",
    lead: ({ event }) =>
      event
        ? `Of the installations that first sent ${event} on a day, the share that sent it again so many days later.`
        : "Of the installations first seen on a day, the share that came back so many days later.",
    route: "/analytics/retention",
    presets: [7, 14, 30, 90],
    days: daysFollowed,
    hasData: (/** @type {Cohort} */ cohort) => cohort.size > 0,
    view: (cohorts, timeZone) => grid(cohorts.filter(({ size }) => size > 0), todayIn(timeZone)),
    rows,
    nothing: () =>
      empty("chart", "No new installations in this range", "An installation is new on the day of its first event."),
    incompleteness: (time) =>
      `Events from before ${time} have been removed. Earlier days are incomplete, and with a filter, an installation can count as new when it is not.`,
  });
  return () => [analyticsHeader("Retention"), report()];
}

/** @param {Cohort[]} cohorts The oldest first, which has been followed the longest. @param {string} timeZone */
function rows(cohorts, timeZone) {
  const later = cohorts[0].returned.map((_, index) => `day ${index + 1}`);
  const lines = cohorts.map((
    { day, size, returned },
  ) => [day, size, ...later.map((_, index) => returned[index] ?? "")]);
  return [[`first seen (${timeZone})`, "installations", ...later], ...lines];
}

/** @param {Cohort} cohort @param {string} today @returns {Cell[]} */
function cellsOf({ day, size, returned }, today) {
  const age = (Date.parse(today) - Date.parse(day)) / dayMilliseconds;
  return returned.map((count, index) => ({ count, size, isUnderWay: index + 1 === age }));
}

/** Weighted by size, over the cohorts for which that day is over. @param {Cell[][]} lines @param {number} column */
function average(lines, column) {
  const cells = lines.flatMap((cells) => cells[column] && !cells[column].isUnderWay ? [cells[column]] : []);
  return cells.reduce((sum, { count, size }) => ({ count: sum.count + count, size: sum.size + size }), {
    count: 0,
    size: 0,
  });
}

/** @param {Cohort[]} cohorts @param {string} today */
function grid(cohorts, today) {
  const lines = cohorts.map((cohort) => cellsOf(cohort, today));
  const averages = lines[0].map((_, column) => average(lines, column));
  const meanSize = Math.round(cohorts.reduce((sum, { size }) => sum + size, 0) / cohorts.length);
  const titles = ["First seen", "New", ...averages.map((_, index) => `Day ${index + 1}`)];
  const table = h(
    "table",
    {},
    h("thead", {}, h("tr", {}, titles.map((title) => h("th", { scope: "col" }, title)))),
    h("tbody.average", {}, row("Average", meanSize, averages)),
    h("tbody", {}, cohorts.map(({ day, size }, index) => row(dayName(day), size, lines[index]))),
  );
  return [
    h("div.cohorts", { tabindex: 0, role: "group", "aria-label": "Cohorts" }, table),
    h(
      "p.hint",
      {},
      "A dashed cell is today, which is not over. The average leaves it out, and weighs each day by its size.",
    ),
  ];
}

/** @param {string} title @param {number} size @param {Cell[]} cells */
function row(title, size, cells) {
  return h("tr", { key: title }, h("th", { scope: "row" }, title), h("td", {}, number(size)), cells.map(cell));
}

/** The square root spreads out the small shares, where most of retention lies. @param {Cell} cell */
function cell({ count, size, isUnderWay }) {
  const style = { "--heat": size ? Math.sqrt(count / size).toFixed(2) : 0 };
  const title = `${number(count)} of ${number(size)}${isUnderWay ? " so far" : ""}`;
  return h("td.heat", { class: isUnderWay && "under-way", style, title }, percent(count, size, 0));
}
