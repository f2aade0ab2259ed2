// What a push or an automation has earned against its holdout.

import { amount, counted, dateTime, duration, number, percent, signed } from "../../core/format.js";
import { h } from "../../core/view.js";
import { bounded, intervalBar, rangeText } from "../../ui/interval.js";
import { card, stat } from "../../ui/layout.js";
import { describeEvent } from "../../ui/tracked-event.js";

/** @import { Child } from "../../core/view.js" */
/** @import { Interval } from "../../ui/interval.js" */
/** @typedef {import("../../ui/tracked-event.js").TrackedEvent & {withinSeconds?: number}} Goal */
/** @typedef {{devices: number, converted: number, sum: number}} Group */
/**
 * @typedef {object} GoalReport
 * @property {Goal} definition
 * @property {Group} targeted
 * @property {Group} holdout
 * @property {Interval | null} lift
 * @property {"better" | "worse" | "unclear" | "tooFew" | "uneven" | "noHoldout"} verdict
 * @property {{converted: number, sum: number} | null} extra
 * @property {boolean} open
 * @property {string | null} closesAt
 * @property {string} [since]
 */

export const defaultGoalSeconds = 86400;

/** Such as "Paid within 1 day, adding up amount". @param {Goal} goal */
export function describeGoal(goal) {
  const window = duration(goal.withinSeconds ?? defaultGoalSeconds);
  return `${describeEvent(goal)} within ${window}${goal.sum ? `, adding up ${goal.sum}` : ""}`;
}

/** @param {GoalReport} goal @param {"push" | "automation"} subject */
export function goalResultCard(goal, subject) {
  const { definition, targeted, holdout, verdict } = goal;
  const head = { title: "Goal", lead: describeGoal(definition) };
  if (!targeted.devices && !holdout.devices) {
    return card(head, h("p.muted", {}, `Nothing is counted until the ${subject} is due for a device.`));
  }
  return card(
    head,
    h("p.sentence.large", {}, conclusion(goal, subject)),
    h(
      "div.arms",
      {},
      groupView("Targeted devices", targeted, definition),
      verdict !== "noHoldout" && groupView("Holdout devices", holdout, definition),
    ),
    liftBar(goal),
    h("p.hint.wrap", {}, periodNote(goal)),
  );
}

/** @param {GoalReport} goal @param {string} subject @returns {Child} */
function conclusion(goal, subject) {
  const { definition, targeted, verdict, open } = goal;
  switch (verdict) {
    case "better":
    case "worse":
      return effect(goal, subject);
    case "noHoldout":
      return [
        h("b", {}, `${counted(targeted.converted, "device")} converted`),
        definition.sum && `, worth ${amount(targeted.sum)} in ${definition.sum}`,
        `. Without a holdout, there is no telling how many would have without the ${subject}.`,
      ];
    case "uneven":
      return [
        h("b", {}, "The groups cannot be compared."),
        " Their sizes are too far from the planned split for chance to explain.",
      ];
    case "tooFew":
      return [
        h("b", {}, open ? "Too early to tell." : "Too few to tell."),
        " It takes 30 devices in each group, and 10 conversions in all.",
      ];
    default:
      return [
        h("b", {}, open ? "No clear effect yet." : "No clear effect."),
        ` The difference from the holdout may be chance. ${possibleEffect(goal, subject)}`,
      ];
  }
}

/**
 * The interval is about conversions, so the amount is only ever called an estimate.
 * @param {GoalReport} goal
 * @param {string} subject
 */
function effect(goal, subject) {
  const { definition, verdict, extra, open } = goal;
  const [low, high] = conversionRange(goal);
  const count = Math.round(Math.abs(extra?.converted ?? 0));
  const claim = verdict === "better"
    ? `${open ? "has earned" : "earned"} about ${counted(count, "extra conversion")}`
    : `${open ? "has cost" : "cost"} about ${counted(count, "conversion")}`;
  const [least, most] = verdict === "better" ? [low, high] : [-high, -low];
  const sum = Number(extra?.sum ?? 0);
  return [
    h("b", {}, `This ${subject} ${claim}`),
    ` against its holdout, most likely between ${number(Math.abs(least))} and ${number(most)}.`,
    definition.sum && [
      " As a rough estimate, it brought in ",
      h("b", {}, `${amount(roughly(Math.abs(sum)))} ${sum < 0 ? "less" : "more"}`),
      ` in ${definition.sum}.`,
    ],
  ];
}

/** @param {GoalReport} goal @param {string} subject */
function possibleEffect(goal, subject) {
  const [low, high] = conversionRange(goal);
  return `The ${subject} could have cost up to ${counted(Math.abs(low), "conversion")}, or earned up to ${
    number(high)
  }.`;
}

/** The lift's interval as numbers of targeted devices, rounded outward. @param {GoalReport} goal */
function conversionRange({ lift, targeted }) {
  const { low, high } = bounded(lift ?? { points: 0, low: 0, high: 0 });
  // A push cannot have earned more conversions than there were.
  const most = Math.min(Math.ceil(high / 100 * targeted.devices), targeted.converted);
  return [Math.floor(low / 100 * targeted.devices), most];
}

/** More digits would make an estimate look exact. @param {number} value */
function roughly(value) {
  return Number(value.toPrecision(2));
}

/** @param {string} name @param {Group} group @param {Goal} goal */
function groupView(name, { devices, converted, sum }, goal) {
  return h(
    "div.arm",
    { role: "group", "aria-label": name },
    h("h3", {}, name),
    h("div.stats", {}, conversionStats(devices, converted, sum, goal)),
  );
}

/** @param {number} devices @param {number} converted @param {number} sum @param {Goal} goal */
export function conversionStats(devices, converted, sum, goal) {
  const average = devices ? amount(Number(sum) / devices) : "–";
  return [
    stat("Converted", percent(converted, devices), `${number(converted)} of ${number(devices)}`),
    goal.sum && stat(`${goal.sum} per device`, average, `${amount(sum)} in all`),
  ];
}

/** @param {GoalReport} goal */
function liftBar({ lift, verdict }) {
  if (!lift || !["better", "worse", "unclear"].includes(verdict)) return null;
  return intervalBar(lift, {
    description: `The conversion rate differs from the holdout's by ${signed(lift.points)} percentage points, ` +
      `with a 95% interval ${rangeText(lift)}.`,
    tone: verdict === "better" ? "good" : verdict === "worse" ? "bad" : "neutral",
    below: "It harms",
    above: "It helps",
  });
}

/** @param {GoalReport} goal */
function periodNote({ definition, open, closesAt, since }) {
  const until = closesAt && !since ? `, until ${dateTime(closesAt)}` : "";
  return [
    `A device converts when it sends ${definition.event} in time. `,
    since && `These are the results since ${dateTime(since)}. `,
    open ? `Belfry is still counting${until}.` : "Events that arrive late can still correct the figures.",
  ];
}
