// A funnel's result: a sentence, a bar for each step, and a table of its breakdown.

import { counted, duration, number, percent, roughDuration } from "../../core/format.js";
import { h } from "../../core/view.js";
import { colour, swatch } from "../../ui/chart.js";
import { describeDimensions } from "../../ui/filter/describe.js";
import { icon } from "../../ui/icons.js";
import { table } from "../../ui/layout.js";
import { dimensionName, eventName, otherKey, valueName } from "./parts.js";

/** @typedef {{count: number, medianSeconds?: number | null}} StepResult */
/** @typedef {{key: string | null, steps: StepResult[]}} Group */
/** @typedef {{query: import("./funnel.js").FunnelQuery, results: Group[], completeFrom?: string}} Funnel */

/** With "(other)", these are the chart's eight colours. */
const maxGroups = 7;

/** @param {Funnel} funnel */
export function funnelView({ query, results }) {
  const groups = largestGroups(results);
  const totals = merged(results);
  const entered = totals[0].count;
  const items = query.steps.map(({ event, where }, index) => {
    const { count } = totals[index];
    const lost = index ? totals[index - 1].count - count : 0;
    /** @param {number} part */
    const width = (part) => ({ width: `${part / entered * 100}%` });
    const parts = groups.map(({ steps }, order) =>
      h("i", { style: { ...colour(order), ...width(steps[index].count) } })
    );
    return h(
      "li",
      {},
      index > 0 && dropOff(totals[index - 1], totals[index]),
      h(
        "div.step",
        {},
        h("span.clip", {}, h("b", {}, eventName(event)), h("span.muted", {}, describeDimensions(where))),
        h("b", {}, number(count)),
        h("span.muted", {}, percent(count, entered)),
      ),
      h("div.bar", { "aria-hidden": true }, parts, h("i.lost", { style: width(lost) })),
    );
  });
  return [
    h("p.sentence.large", {}, summary(totals, query.windowSeconds)),
    h("ol.funnel", { "aria-label": "Steps reached" }, items),
    h("p.hint", {}, "An installation that began lately may still go on. Other events can come between the steps."),
    query.by && breakdown(query, query.by, groups),
  ];
}

/** A row for each step of each group. @param {Funnel} funnel */
export function funnelRows({ query: { by, steps }, results }) {
  const rows = results.flatMap((group) =>
    group.steps.map(({ count, medianSeconds }, index) => [
      ...by ? [group.key ?? valueName(by, null)] : [],
      index + 1,
      steps[index].event,
      count,
      medianSeconds ?? "",
    ])
  );
  return [[...by ? [by] : [], "step", "event", "installations", "median seconds"], ...rows];
}

/** Counts add up, since an installation is in one group. Medians do not. @param {Group[]} groups @returns {StepResult[]} */
function merged(groups) {
  if (groups.length === 1) return groups[0].steps;
  return groups[0].steps.map((_, index) => ({ count: groups.reduce((sum, { steps }) => sum + steps[index].count, 0) }));
}

/** @param {Group[]} groups The largest first. */
function largestGroups(groups) {
  const largest = groups.filter(({ key }) => key !== otherKey).slice(0, maxGroups);
  const rest = groups.filter((group) => !largest.includes(group));
  return rest.length ? [...largest, { key: otherKey, steps: merged(rest) }] : largest;
}

/** @param {StepResult[]} totals @param {number} windowSeconds */
function summary(totals, windowSeconds) {
  const entered = totals[0].count;
  const finished = totals[totals.length - 1].count;
  return [
    h("b", {}, `${percent(finished, entered)} finished`),
    ` within ${duration(windowSeconds)}: ${number(finished)} of the ${counted(entered, "installation")} that began.`,
  ];
}

/** @param {StepResult} before @param {StepResult} after */
function dropOff(before, { count, medianSeconds }) {
  const lost = before.count - count;
  return h(
    "p.drop-off",
    {},
    icon("down"),
    h(
      "span",
      {},
      lost ? `${number(lost)} dropped off (${percent(lost, before.count)}).` : "No one dropped off.",
      typeof medianSeconds === "number" && ` Half of those who went on did so within ${roughDuration(medianSeconds)}.`,
    ),
  );
}

/** @param {Funnel["query"]} query @param {string} by @param {Group[]} groups */
function breakdown(query, by, groups) {
  /** @param {Group} group */
  const name = (group) =>
    h("div.series-name", {}, swatch(groups.indexOf(group)), h("span.clip", {}, valueName(by, group.key)));
  /** @param {Group} group @param {number} index */
  const reached = ({ steps }, index) => {
    const { count, medianSeconds } = steps[index];
    return [
      number(count),
      index > 0 && h("span.muted.reached", {}, ` (${percent(count, steps[0].count)})`),
      typeof medianSeconds === "number" && h("p.hint.median", {}, `median ${roughDuration(medianSeconds)}`),
    ];
  };
  const stepColumns = query.steps.map((_, index) => ({
    title: `Step ${index + 1}`,
    class: "number",
    cell: (/** @type {Group} */ group) => reached(group, index),
  }));
  const columns = [{ title: dimensionName(by), class: "grow funnel-group", cell: name }, ...stepColumns];
  return table(columns, groups, ({ key }) => JSON.stringify(key));
}
