// Any event over time, broken down and filtered.

import { api } from "../../core/api.js";
import { h } from "../../core/view.js";
import { button, field, segmented, select } from "../../ui/controls.js";
import { badge, card, empty, loaded } from "../../ui/layout.js";
import { csvButton } from "./csv.js";
import { Filters } from "./filters.js";
import {
  analyticsHeader,
  breakdownField,
  builtInDimensions,
  builtInEvents,
  choicesOf,
  dimensionName,
  dimensionsOf,
  eventName,
  incompleteDataNotice,
} from "./parts.js";
import { defaultEventOf, filtersOf, isOfAmounts, measures, readQuery, whereOf } from "./query.js";
import { lastDays, rangeFields, stepField, zoneField } from "./range.js";
import { openRawEvents } from "./raw-events.js";
import { hasData, isLive, loadReport, reportRows, reportView } from "./report.js";
import { SavedViews } from "./saved-views.js";

/** @import { Page } from "../../core/page.js" */
/** @import { Remote } from "../../core/remote.js" */
/** @import { Choice } from "../../ui/controls.js" */
/** @import { EventKind, Query } from "./query.js" */
/** @import { Preset, Setter } from "./range.js" */
/** @import { Report } from "./report.js" */

/** @type {Preset[]} */
const presets = [{ step: "minute", last: 60 }, { step: "hour", last: 24 }, ...lastDays(7, 30, 90, 365)];
const refreshMilliseconds = { minute: 3000, hour: 10_000, day: 10_000, week: 30_000, month: 30_000 };
const rollupAdvice =
  "Events by the hour or longer, with at most one dimension, reach back for ever. So do sums with none.";

/** @param {Page} page */
export function analyticsPage(page) {
  /** Picked once, so that the chart does not jump to another event as the totals change. */
  let defaultEvent = "";
  const events = page.load(async (signal) => {
    /** @type {{results: EventKind[]}} */
    const { results } = await api.get("/analytics/events", { signal });
    defaultEvent ||= defaultEventOf(results);
    return results;
  }, { every: refreshMilliseconds.day });
  const query = () => readQuery(page, defaultEvent);
  /** @type {Remote<Report, Query>} */
  const report = page.load(loadReport, {
    input: () => isComplete(query()) ? query() : null,
    every: () => report.value && !isLive(report.value) ? 0 : refreshMilliseconds[query().step],
  });
  /** @type {Setter} */
  const set = (changes) => page.setQuery({ ...query(), ...changes }, { isStep: true });
  const filters = new Filters(page);
  const views = new SavedViews(page);

  /** @param {Query} query @param {EventKind[]} events */
  const explorer = (query, events) => [
    card(
      {},
      controls(query, events, set),
      h(
        "div.row",
        {},
        measureSwitch(query, dimensionsOf(query.event, events), set),
        filters.view(query, dimensionsOf(query.event, events), (where) => set({ where })),
      ),
    ),
    answer(query, report, events, set),
    views.view(),
  ];
  return () => [
    analyticsHeader("Explore", events.value && isComplete(query()) && views.saveButton(query())),
    loaded(events, (events) => explorer(query(), events)),
  ];
}

/** @param {Query} query @param {EventKind[]} events @param {Setter} set */
function controls(query, events, set) {
  const names = events.map(({ name }) => name);
  const ordered = names.sort((left, right) => Number(builtInEvents.has(left)) - Number(builtInEvents.has(right)));
  const [range, dates] = rangeFields(query, presets, query.tz, set);
  return h(
    "div.report-controls",
    {},
    field(
      "Event",
      select(
        query.event,
        (event) => set(queryForEvent(event, query, events)),
        choicesOf(ordered, query.event, eventName),
      ),
    ),
    breakdownField(query.by, dimensionsOf(query.event, events), set),
    range,
    stepField(query, set),
    zoneField(query.tz, set),
    dates,
  );
}

/**
 * Keeps what also applies to the other event.
 * @param {string} event
 * @param {Query} query
 * @param {EventKind[]} events
 */
function queryForEvent(event, { by = "", where, measure, of = "" }, events) {
  const dimensions = dimensionsOf(event, events);
  const keepsMeasure = !builtInEvents.has(event) && (!isOfAmounts(measure) || dimensions.includes(of));
  return {
    event,
    by: dimensions.includes(by) ? by : null,
    where: whereOf(filtersOf(where).filter(([name]) => dimensions.includes(name))),
    measure: keepsMeasure ? measure : "events",
    of: keepsMeasure ? of : null,
  };
}

/** @param {Query} query @param {string[]} dimensions @param {Setter} set */
function measureSwitch({ measure, of }, dimensions, set) {
  const own = dimensions.filter((name) => !builtInDimensions.has(name));
  /** @param {string} picked */
  const pick = (picked) => set({ measure: picked, of: isOfAmounts(picked) ? of ?? likelyAmount(own) : null });
  /** @type {Choice[]} */
  const choices = [["", "Choose…"], ...choicesOf(own, of, dimensionName)];
  const amounts = select(of ?? "", (of) => set({ of }), choices, { "aria-label": "Dimension with the amounts" });
  return [segmented("Count", measure, pick, measures), isOfAmounts(measure) && h("span.row", {}, "of", amounts)];
}

/** @param {string[]} dimensions */
function likelyAmount(dimensions) {
  return dimensions.find((name) => /amount|price|revenue|total|value/i.test(name));
}

/** @param {Query} query */
function isComplete({ event, measure, of }) {
  return Boolean(event) && (!isOfAmounts(measure) || Boolean(of));
}

/** @param {Query} query @param {Remote<Report, Query>} remote @param {EventKind[]} events @param {Setter} set */
function answer(query, remote, events, set) {
  if (!isComplete(query)) {
    return card(
      {},
      empty("chart", "Choose a dimension", "Sums and averages are of one that holds a number, such as a price."),
    );
  }
  const shown = remote.isStale ? undefined : remote.value;
  const actions = [
    remote.value && remote.error === undefined && isLive(remote.value) && badge("good", "Live"),
    csvButton(query.event, shown && hasData(shown) ? () => reportRows(shown) : undefined),
    button("Raw events", {
      icon: "download",
      class: "small",
      disabled: !shown,
      onclick: () => shown && openRawEvents(shown),
    }),
  ];
  return card(
    { title: eventName(query.event), actions, class: "report" },
    loaded(
      remote,
      (
        report,
      ) => [
        incompleteDataNotice(report.completeFrom, report.query.tz, rollupAdvice),
        hasData(report) ? reportView(report, set) : nothing(report, events),
      ],
    ),
  );
}

/** @param {Report} report @param {EventKind[]} events */
function nothing({ query: { event, where, measure, of }, skipped }, events) {
  if (!events.some(({ name }) => name === event)) {
    return empty("chart", "No events yet", "Events show here as soon as an app tracks them with a Parse SDK.");
  }
  if (skipped) return empty("chart", "No numbers to add up", `No event in this range has a number in ${of}.`);
  if (measure === "installations" && builtInEvents.has(event)) {
    return empty(
      "chart",
      "No installations to count",
      "Belfry's own events name no installation. Count events instead.",
    );
  }
  return empty(
    "chart",
    "Nothing in this range",
    where ? "Try a longer range, or remove a filter." : "Try a longer range.",
  );
}
