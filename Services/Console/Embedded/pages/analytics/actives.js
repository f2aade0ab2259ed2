// How many installations were active each day, week and month.

import { number, percent } from "../../core/format.js";
import { h } from "../../core/view.js";
import { legend, timeChart } from "../../ui/chart.js";
import { empty, stat } from "../../ui/layout.js";
import { dailyReport } from "./by-day.js";
import { analyticsHeader, dayName, todayIn } from "./parts.js";

/** @import { Line } from "../../ui/chart.js" */
/** @typedef {{day: string, daily: number, weekly: number, monthly: number}} Day */

/** @type {["daily" | "weekly" | "monthly", string][]} */
const periods = [["daily", "Daily"], ["weekly", "Weekly"], ["monthly", "Monthly"]];

/** @param {import("../../core/page.js").Page} page */
export function activesPage(page) {
  const report = dailyReport(page, {
    title: "Active installations",
    lead: ({ event }) => `Those that sent ${event || "any event"}.`,
    route: "/analytics/active",
    presets: [7, 30, 90, 365],
    hasData: (/** @type {Day} */ day) => day.monthly > 0,
    view: (days, timeZone) => [figures(days, todayIn(timeZone)), chart(days, todayIn(timeZone))],
    rows: (days, timeZone) => [
      [`day (${timeZone})`, "daily", "weekly", "monthly"],
      ...days.map(({ day, daily, weekly, monthly }) => [day, daily, weekly, monthly]),
    ],
    nothing: () => empty("chart", "No one was active in this range", "An installation counts once it sends an event."),
    incompleteness: (time) =>
      `Events from before ${time} have been removed, so figures that reach back further are too low.`,
  });
  return () => [analyticsHeader("Actives"), report()];
}

/** @param {Day[]} days @param {string} today */
function figures(days, today) {
  const last = days[days.length - 1];
  const isToday = last.day === today;
  const end = isToday ? "today" : dayName(last.day);
  // Today is not over, and would pull the share down.
  const whole = days.filter(({ day }) => day < today);
  /** @param {"daily" | "monthly"} period */
  const sum = (period) => whole.reduce((total, day) => total + day[period], 0);
  return h(
    "div.stats.actives",
    {},
    stat("Daily", number(last.daily), isToday ? "Today so far" : end),
    stat("Weekly", number(last.weekly), `7 days up to ${end}`),
    stat("Monthly", number(last.monthly), `30 days up to ${end}`),
    stat("Stickiness", percent(sum("daily"), sum("monthly")), "Daily as a share of monthly"),
  );
}

/** @param {Day[]} days @param {string} today */
function chart(days, today) {
  /** @type {Line[]} */
  const lines = periods.map(([period, name]) => ({ name, points: days.map((day) => [day.day, day[period]]) }));
  const isLive = days.at(-1)?.day === today;
  // A day without a time is read as UTC, whichever zone it is a day of.
  return [
    timeChart({ label: "Active installations by day", lines, step: "day", timeZone: "UTC", isLive }),
    legend(lines),
  ];
}
