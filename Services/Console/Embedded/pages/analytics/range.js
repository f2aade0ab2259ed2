// The time that a report covers, in the API's own terms: the `last` so many steps, or `from` and an exclusive `to`.

import { counted, localZone } from "../../core/format.js";
import { field, input, select } from "../../ui/controls.js";
import { todayIn } from "./parts.js";

/** @import { Step } from "../../ui/chart.js" */
/** @import { Choice } from "../../ui/controls.js" */
/** @typedef {{step: Step, last?: number, from?: string, to?: string}} Range */
/** @typedef {{step: Step, last: number}} Preset */
/** @typedef {(changes: Record<string, unknown>) => unknown} Setter */

const minutesIn = { minute: 1, hour: 60, day: 1440, week: 7 * 1440, month: 365 * 1440 / 12 };
const defaultLast = { minute: 60, hour: 24, day: 30, week: 12, month: 12 };
/** @type {[Step, string][]} */
export const steps = [["minute", "Minute"], ["hour", "Hour"], ["day", "Day"], ["week", "Week"], ["month", "Month"]];
const zones = [localZone, "UTC", ...Intl.supportedValuesOf("timeZone")];
const dayMilliseconds = 86_400_000;
/** A chart with more is no easier to read. It allows 90 days by the hour. */
const maxPoints = 2200;
/** The label of the date that is being typed. @type {string | null} */
let beingTyped = null;

/** @param {Record<string, string | undefined>} query @param {Step} step @returns {Range} */
export function readRange({ from, to, last }, step, usual = defaultLast[step]) {
  if (from) return { step, from, to };
  return { step, to, last: /^[1-9]\d*$/.test(last ?? "") ? Number(last) : usual };
}

/** @param {...number} counts @returns {Preset[]} */
export function lastDays(...counts) {
  return counts.map((last) => ({ step: "day", last }));
}

/**
 * The picker, and then the dates of a custom range.
 * @param {Range} range
 * @param {Preset[]} presets
 * @param {string} timeZone
 * @param {Setter} set
 */
export function rangeFields(range, presets, timeZone, set) {
  const isCustom = Boolean(range.from || range.to);
  const { step, last = 0 } = range;
  const preset = presets.find((preset) => minutes(preset) === minutes(range)) ?? { step, last };
  const all = isCustom || presets.includes(preset) ? presets : [...presets, preset];
  const dates = datesOf(range, timeZone);
  /** @param {string} name */
  const pick = (name) => {
    const picked = all.find((preset) => presetName(preset) === name);
    set(picked ? { ...picked, from: null, to: null } : between(range, dates.first, dates.final));
  };
  /** @type {Choice[]} */
  const choices = [...all.map(presetName), "Custom"].map((name) => [name, name]);
  return [
    field("Range", select(isCustom ? "Custom" : presetName(preset), pick, choices)),
    isCustom && [
      dateField("From", dates.first, (first) => set(between(range, first, first > dates.final ? first : dates.final))),
      dateField("To", dates.final, (final) => set(between(range, final < dates.first ? final : dates.first, final))),
    ],
  ];
}

/**
 * The steps that suit the range. Picking one keeps the range as long as it was.
 * @param {Range} range
 * @param {Setter} set
 */
export function stepField(range, set) {
  const choices = steps.filter(([step]) => step === range.step || suits(step, minutes(range)));
  /** @param {string} step */
  const pick = (step) =>
    set({ step, last: range.from ? null : Math.ceil(minutes(range) / minutesIn[/** @type {Step} */ (step)]) });
  return field("Step", select(range.step, pick, choices));
}

/** @param {string} timeZone @param {Setter} set */
export function zoneField(timeZone, set) {
  /** @type {Choice[]} */
  const choices = [...new Set([...zones, timeZone])].map((zone) => [zone, zone.replaceAll("_", " ")]);
  return field("Time zone", select(timeZone, (tz) => set({ tz }), choices));
}

/** @param {Step} step @param {number} length In minutes. */
function suits(step, length) {
  const points = length / minutesIn[step];
  return points >= 1 && (step === "day" || points <= maxPoints);
}

/** @param {Range} range */
function minutes({ step, last = 0, from, to }) {
  return from ? ((to ? Date.parse(to) : Date.now()) - Date.parse(from)) / 60_000 : last * minutesIn[step];
}

/** @param {Preset} preset */
function presetName({ step, last }) {
  const length = minutes({ step, last });
  return length === 60 ? "Last hour" : length === 365 * minutesIn.day ? "Last year" : `Last ${counted(last, step)}`;
}

/** @param {Range} range @param {string} first @param {string} final The last day that is in it. */
function between({ step }, first, final) {
  const dates = { from: first, to: shifted(final, 1) };
  return { ...dates, last: null, step: suits(step, minutes({ step, ...dates })) ? step : "day" };
}

/** The first and the last day that it touches. @param {Range} range @param {string} timeZone */
function datesOf(range, timeZone) {
  const today = todayIn(timeZone);
  const { from, to } = range;
  const final = to ? shifted(to.slice(0, 10), /^.{10}(T00:00[:.0]*Z?)?$/.test(to) ? -1 : 0) : today;
  return {
    first: from ? shifted(from.slice(0, 10), 0) : shifted(final, 1 - Math.ceil(minutes(range) / minutesIn.day)),
    final,
  };
}

/** Empty if it is no date. @param {string} day @param {number} days */
function shifted(day, days) {
  return new Date(Date.parse(day) + days * dayMilliseconds).toJSON()?.slice(0, 10) ?? "";
}

/**
 * A date from the picker counts at once. A typed one waits for Enter or a blur, since it passes through other dates.
 * @param {string} label
 * @param {string} day
 * @param {(day: string) => unknown} set
 */
function dateField(label, day, set) {
  /** @param {string} text */
  const accept = (text) => {
    beingTyped = null;
    if (text !== day && /^2\d{3}-/.test(text)) set(text);
  };
  const control = input(day, (text) => beingTyped === label || accept(text), {
    type: "date",
    min: "2000-01-01",
    max: "2999-12-31",
    value: beingTyped === label ? undefined : day,
    onkeydown: (event, { value }) => event.key === "Enter" ? accept(value) : beingTyped = label,
    onblur: (_, { value }) => beingTyped === label && accept(value),
    onpointerdown: () => beingTyped = null,
    mount: () => beingTyped = null,
  });
  return field(label, control);
}
