// What the analytics views have in common: their header, some controls, and the names of things.

import { dateTime, platform } from "../../core/format.js";
import { link } from "../../core/page.js";
import { h } from "../../core/view.js";
import { field, select } from "../../ui/controls.js";
import { header, notice, tabs } from "../../ui/layout.js";

/** @import { Child } from "../../core/view.js" */
/** @import { Choice } from "../../ui/controls.js" */
/** @typedef {{name: string, dimensions: string[]}} KnownEvent */

/** The key under which the server gathers the rarer values. */
export const otherKey = "(other)";

export const builtInEvents = new Map([
  ["$pushSent", "Pushes sent"],
  ["$pushOpened", "Pushes opened"],
  ["$request", "API requests"],
]);
export const builtInDimensions = new Map([["$deviceType", "Platform"], ["$appVersion", "App version"]]);

/** @param {"Explore" | "Funnel" | "Actives" | "Retention"} current @param {Child} [actions] */
export function analyticsHeader(current, actions) {
  /** @type {[string, string][]} */
  const views = [
    [link("/analytics"), "Explore"],
    [link("/analytics/funnel"), "Funnel"],
    [link("/analytics/actives"), "Actives"],
    [link("/analytics/retention"), "Retention"],
  ];
  return [header("Analytics", { lead: "What people do in your apps.", actions }), tabs(views, current)];
}

/** @param {string} event @param {KnownEvent[]} events */
export function dimensionsOf(event, events) {
  return events.find(({ name }) => name === event)?.dimensions ?? [];
}

/** The one that is chosen is included, even if it is not known. @param {string[]} known @param {string | undefined} chosen @param {(value: string) => string} name @returns {Choice[]} */
export function choicesOf(known, chosen, name) {
  return [...new Set([...known, chosen ?? ""])].filter(Boolean).map((value) => [value, name(value).slice(0, 80)]);
}

/**
 * The events that installations send, after a choice of none.
 * @param {KnownEvent[]} events
 * @param {string} chosen
 * @param {{blank: string}} labels
 * @returns {Choice[]}
 */
export function eventChoices(events, chosen, { blank }) {
  const names = events.map(({ name }) => name).filter((name) => !builtInEvents.has(name));
  return [["", blank], ...choicesOf(names, chosen, eventName)];
}

/** @param {string | undefined} by @param {string[]} dimensions @param {import("./range.js").Setter} set */
export function breakdownField(by, dimensions, set) {
  /** @type {Choice[]} */
  const choices = [["", "None"], ...choicesOf(dimensions, by, dimensionName)];
  return field("Break down by", select(by ?? "", (by) => set({ by }), choices));
}

/** @param {string | undefined} completeFrom @param {string} timeZone @param {string} [advice] */
export function incompleteDataNotice(completeFrom, timeZone, advice) {
  return completeFrom && notice("warn", [
    h("b", {}, `Figures before ${dateTime(completeFrom, timeZone)} are too low. `),
    "This report needs single events, and older ones have been removed. ",
    advice,
  ]);
}

/** @param {string} name */
export function eventName(name) {
  return name === "AppOpened" ? "App opens" : builtInEvents.get(name) ?? name;
}

/** @param {string} name */
export function dimensionName(name) {
  return builtInDimensions.get(name) ?? name;
}

/** @param {string | undefined} dimension @param {string | null} value */
export function valueName(dimension, value) {
  if (value === null) return "(not set)";
  return value === "" ? "(empty)" : dimension === "$deviceType" ? platform(value) : value;
}

/** @param {string} day Such as 2031-03-04. */
export function dayName(day) {
  return new Date(day).toLocaleDateString(undefined, { dateStyle: "medium", timeZone: "UTC" });
}

/** Such as 2031-03-04. @param {string} timeZone */
export function todayIn(timeZone) {
  return new Date().toLocaleDateString("sv", { timeZone });
}
