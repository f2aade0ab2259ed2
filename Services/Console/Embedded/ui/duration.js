// A length of time that is typed as an amount and a unit.

import { h } from "../core/view.js";
import { input, select } from "./controls.js";

/** @import { Choice } from "./controls.js" */
/** @typedef {{amount: string, unit: string}} Duration The unit is its length in seconds. */

/** The longest first. @type {Choice[]} */
const units = [["86400", "day"], ["3600", "hour"], ["60", "minute"], ["1", "second"]];

/** Null unless the amount is a number from 0. @param {Duration} duration */
export function secondsOf({ amount, unit }) {
  return /^\d*\.?\d+$/.test(amount.trim()) ? Math.round(Number(amount) * Number(unit)) : null;
}

/** In the largest unit that divides it. @param {number} seconds @returns {Duration} */
export function durationOf(seconds) {
  const unit = seconds ? units.find(([length]) => seconds % Number(length) === 0)?.[0] ?? "1" : "60";
  return { amount: String(seconds / Number(unit)), unit };
}

/**
 * @param {string} label
 * @param {Duration} duration It is changed in place.
 * @param {string} hint
 * @param {{allowsZero?: boolean}} [options]
 */
export function durationField(label, duration, hint, { allowsZero = true } = {}) {
  const isValid = allowsZero ? secondsOf(duration) !== null : Boolean(secondsOf(duration));
  const amount = input(duration.amount, (text) => duration.amount = text, {
    inputmode: "decimal",
    "aria-label": label,
  });
  /** @type {Choice[]} */
  const choices = units.map(([length, name]) => [length, Number(duration.amount) === 1 ? name : `${name}s`]);
  const unit = select(duration.unit, (length) => duration.unit = length, choices, { "aria-label": `${label}: unit` });
  const problem = `Enter a number ${allowsZero ? "from" : "above"} 0.`;
  return h(
    "div.field",
    { class: !isValid && "invalid" },
    h("span.label", {}, label),
    h("div.duration", {}, amount, unit),
    isValid ? h("p.hint", {}, hint) : h("p.problem", { role: "alert" }, problem),
  );
}
