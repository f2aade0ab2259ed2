// A month's days, with the changes that are due on each. Days are those of the browser's zone.

import { counted, wallClock } from "../../../core/format.js";
import { h } from "../../../core/view.js";
import { button, iconButton } from "../../../ui/controls.js";
import { card } from "../../../ui/layout.js";
import { states, titleOf } from "./change.js";

/** @import { ScheduledChange } from "./change.js" */
/** @typedef {{month: string, day?: string}} Place Such as 2031-03 and 2031-03-04. */

const maxTitlesInDay = 2;
/** Any Monday. */
const monday = new Date(2024, 0, 1);

/** Such as 2031-03-04. @param {string | Date} time */
export function dayOf(time) {
  return wallClock(new Date(time)).slice(0, 10);
}

/** @param {string} day */
export function dayTitle(day) {
  return new Date(`${day}T12:00`).toLocaleDateString(undefined, { dateStyle: "full" });
}

/** @param {ScheduledChange[]} changes @param {Place} place @param {(place: Record<string, string | null>) => unknown} go */
export function calendarCard(changes, { month, day: chosen }, go) {
  const first = new Date(`${month}-01T12:00`);
  const today = dayOf(new Date());
  const byDay = Map.groupBy(changes, ({ at }) => dayOf(at));
  /** @param {number} months */
  const turn = (months) =>
    go({ month: dayOf(new Date(first.getFullYear(), first.getMonth() + months)).slice(0, 7), day: null });
  const actions = [
    button("Today", { class: "small", onclick: () => go({ month: today.slice(0, 7), day: null }) }),
    iconButton("back", "Previous month", { onclick: () => turn(-1) }),
    iconButton("forward", "Next month", { onclick: () => turn(1) }),
  ];
  /** @param {string} day */
  const cell = (day) => {
    const due = byDay.get(day) ?? [];
    const date = h("span.date", { "aria-current": day === today && "date" }, Number(day.slice(8)));
    if (!day.startsWith(month)) return h("td.outside");
    if (!due.length) return h("td", {}, h("div.day", {}, date));
    const props = {
      type: "button",
      "aria-label": `${dayTitle(day)}: ${counted(due.length, "change")}`,
      "aria-pressed": day === chosen,
      onclick: () => go({ month, day: day === chosen ? null : day }),
    };
    return h("td", {}, h("button.day", props, date, marks(due)));
  };
  const weeks = weeksOf(first).map((days) => h("tr", {}, days.map(cell)));
  const names = daysFrom(monday, 7).map((day) =>
    h("th", { scope: "col" }, new Date(`${day}T12:00`).toLocaleDateString(undefined, { weekday: "short" }))
  );
  const title = first.toLocaleDateString(undefined, { month: "long", year: "numeric" });
  return card({ title, actions }, h("table.calendar", {}, h("thead", {}, h("tr", {}, names)), h("tbody", {}, weeks)));
}

/** On a phone, each shrinks to a dot. @param {ScheduledChange[]} due */
function marks(due) {
  const more = due.length - maxTitlesInDay;
  const titles = due.slice(0, maxTitlesInDay).map((change) =>
    h("span.mark", { class: states[change.state][0] }, titleOf(change))
  );
  return h("span.marks", {}, titles, more > 0 && h("span.hint", {}, `+${more}`));
}

/** The weeks that a month touches, each from Monday. @param {Date} first The month's first day. */
function weeksOf(first) {
  const daysBefore = (first.getDay() + 6) % 7;
  const length = new Date(first.getFullYear(), first.getMonth() + 1, 0).getDate();
  return Array.from(
    { length: Math.ceil((daysBefore + length) / 7) },
    (_, week) => daysFrom(new Date(first.getFullYear(), first.getMonth(), 1 - daysBefore + week * 7), 7),
  );
}

/** @param {Date} start @param {number} count */
function daysFrom(start, count) {
  return Array.from(
    { length: count },
    (_, index) => dayOf(new Date(start.getFullYear(), start.getMonth(), start.getDate() + index, 12)),
  );
}
