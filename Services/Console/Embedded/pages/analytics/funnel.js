// How many installations went through a row of steps, and where they dropped off.

import { api } from "../../core/api.js";
import { duration } from "../../core/format.js";
import { isObject } from "../../core/json.js";
import { h } from "../../core/view.js";
import { button, field, iconButton, select } from "../../ui/controls.js";
import { eventsOf } from "../../ui/filter/vocabulary.js";
import { card, empty, loaded } from "../../ui/layout.js";
import { csvButton } from "./csv.js";
import { Filters } from "./filters.js";
import { funnelRows, funnelView } from "./funnel-chart.js";
import { analyticsHeader, breakdownField, dimensionsOf, eventChoices, incompleteDataNotice } from "./parts.js";
import { filtersOf, readZone, whereOf } from "./query.js";
import { lastDays, rangeFields, readRange, zoneField } from "./range.js";

/** @import { Page } from "../../core/page.js" */
/** @import { Remote } from "../../core/remote.js" */
/** @import { Funnel } from "./funnel-chart.js" */
/** @import { KnownEvent } from "./parts.js" */
/** @import { Where } from "./query.js" */
/** @import { Range, Setter } from "./range.js" */
/** @typedef {{event: string, where?: Where}} FunnelStep The event is empty until one is chosen. */
/** @typedef {Range & {steps: FunnelStep[], windowSeconds: number, by?: string, tz: string}} FunnelQuery */

const minSteps = 2;
const maxSteps = 10;
const day = 86_400;
const defaultWindowSeconds = 14 * day;
const windows = [600, 3600, day, 3 * day, 7 * day, 14 * day, 30 * day, 90 * day];

/** @param {Page} page */
export function funnelPage(page) {
  const query = () => readFunnelQuery(page);
  /** @type {Remote<Funnel, FunnelQuery>} */
  const funnel = page.load(loadFunnel, { input: () => withChosenSteps(query()) });
  /** @type {Setter} */
  const set = (changes) => page.setQuery({ ...query(), ...changes, step: null }, { isStep: true });
  const filters = new Filters(page);
  return () => [
    analyticsHeader("Funnel"),
    loaded(eventsOf(page), (events) => [
      card({}, stepList(query(), events, filters, set), controls(query(), events, set)),
      answer(query(), funnel),
    ]),
  ];
}

/** @param {Page} page @returns {FunnelQuery} */
function readFunnelQuery(page) {
  const { windowSeconds = "", by, tz } = page.query;
  const given = page.jsonQuery("steps");
  const steps = (Array.isArray(given) ? given : []).map((step) => {
    const { event, where } = isObject(step) ? step : { event: step, where: undefined };
    return { event: typeof event === "string" ? event : "", where: whereOf(filtersOf(where)) };
  });
  while (steps.length < minSteps) steps.push({ event: "", where: undefined });
  return {
    steps,
    windowSeconds: /^[1-9]\d*$/.test(windowSeconds) ? Number(windowSeconds) : defaultWindowSeconds,
    by: by || undefined,
    ...readRange(page.query, "day"),
    tz: readZone(tz),
  };
}

/** Null while too few are chosen. @param {FunnelQuery} query */
function withChosenSteps(query) {
  const steps = query.steps.filter(({ event }) => event);
  return steps.length >= minSteps ? { ...query, steps } : null;
}

/** @param {AbortSignal} signal @param {FunnelQuery} query @returns {Promise<Funnel>} */
async function loadFunnel(signal, query) {
  return { ...await api.get("/analytics/funnel", { query: { ...query, step: null }, signal }), query };
}

/** @param {FunnelQuery} query @param {KnownEvent[]} events @param {Filters} filters @param {Setter} set */
function stepList(query, events, filters, set) {
  const { steps, by, step: _step, windowSeconds: _window, ...range } = query;
  /** A breakdown stays only while the first step has its dimension. @param {FunnelStep[]} changed */
  const setSteps = (changed) =>
    set({ steps: changed, by: dimensionsOf(changed[0].event, events).includes(by ?? "") ? by : null });
  const items = steps.map((step, index) => {
    const label = `Step ${index + 1}`;
    const choices = eventChoices(events, step.event, { blank: "Choose an event…" });
    const event = select(step.event, (event) => setSteps(steps.with(index, { event })), choices, {
      "aria-label": label,
    });
    /** @param {Where} [where] */
    const setWhere = (where) => setSteps(steps.with(index, { ...step, where }));
    const remove = iconButton("close", `Remove step ${index + 1}`, {
      disabled: steps.length <= minSteps,
      onclick: () => setSteps(steps.toSpliced(index, 1)),
    });
    const filtering = filters.view({ ...range, ...step, step: "day" }, dimensionsOf(step.event, events), setWhere);
    return h("li", { "aria-label": label }, h("span.mark", {}, index + 1), h("div.row", {}, event, filtering), remove);
  });
  const add = button("Add step", {
    icon: "plus",
    class: "small",
    disabled: steps.length >= maxSteps,
    onclick: () => setSteps([...steps, { event: "" }]),
  });
  return h("div.stack.tight", {}, h("ol.funnel-steps", {}, items), h("div", {}, add));
}

/** @param {FunnelQuery} query @param {KnownEvent[]} events @param {Setter} set */
function controls(query, events, set) {
  const lengths = [...new Set([...windows, query.windowSeconds])].sort((left, right) => left - right);
  const window = select(
    String(query.windowSeconds),
    (windowSeconds) => set({ windowSeconds }),
    lengths.map((seconds) => [String(seconds), duration(seconds)]),
  );
  const [range, dates] = rangeFields(query, lastDays(7, 30, 90), query.tz, set);
  return h(
    "div.report-controls",
    {},
    range,
    field("Finish within", window),
    breakdownField(query.by, dimensionsOf(query.steps[0].event, events), set),
    zoneField(query.tz, set),
    dates,
  );
}

/** @param {FunnelQuery} query @param {Remote<Funnel, FunnelQuery>} remote */
function answer(query, remote) {
  if (!withChosenSteps(query)) {
    const explanation = "A funnel shows how many installations sent these events in order, and where they dropped off.";
    return card({}, empty("filter", "Choose two steps or more", explanation));
  }
  /** @param {Funnel} funnel */
  const hasEntries = ({ results }) => results.some(({ steps }) => steps[0].count > 0);
  const shown = remote.isStale ? undefined : remote.value;
  const actions = [
    button("Count again", { class: "small", onclick: () => remote.reload() }),
    csvButton("funnel", shown && hasEntries(shown) ? () => funnelRows(shown) : undefined),
  ];
  const nothing = empty("filter", "No one took the first step", "Try a longer range, or remove a filter.");
  return card(
    { title: "Funnel", actions },
    loaded(remote, (funnel) => [
      incompleteDataNotice(funnel.completeFrom, funnel.query.tz),
      hasEntries(funnel) ? funnelView(funnel) : nothing,
    ]),
  );
}
