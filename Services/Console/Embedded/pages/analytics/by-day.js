// The frame of the two reports that go by days: which events count, a range, a zone, a CSV download, and the states of
// loading.

import { api } from "../../core/api.js";
import { dateTime } from "../../core/format.js";
import { h } from "../../core/view.js";
import { field, select } from "../../ui/controls.js";
import { eventsOf } from "../../ui/filter/vocabulary.js";
import { card, loaded, notice } from "../../ui/layout.js";
import { csvButton } from "./csv.js";
import { Filters } from "./filters.js";
import { builtInDimensions, dimensionsOf, eventChoices } from "./parts.js";
import { filtersOf, readZone, whereOf } from "./query.js";
import { lastDays, rangeFields, readRange, zoneField } from "./range.js";

/** @import { Page } from "../../core/page.js" */
/** @import { Child } from "../../core/view.js" */
/** @import { Rows } from "./csv.js" */
/** @import { Range, Setter } from "./range.js" */
/** @typedef {Range & {event: string, where?: import("./query.js").Where, tz: string}} DailyQuery Any event counts if `event` is empty. */
/**
 * @template Day
 * @typedef {object} DailyReport
 * @property {string} title
 * @property {(query: DailyQuery) => string} lead
 * @property {string} route
 * @property {number[]} presets In days.
 * @property {number} [days] How far a cohort is followed.
 * @property {(day: Day) => boolean} hasData
 * @property {(days: Day[], timeZone: string) => Child} view
 * @property {(days: Day[], timeZone: string) => Rows} rows
 * @property {() => Child} nothing
 * @property {(completeFrom: string) => string} incompleteness What it means that older events have been removed.
 */

const refreshMilliseconds = 30_000;

/** @template Day @param {Page} page @param {DailyReport<Day>} report */
export function dailyReport(page, { title, lead, route, presets, days, hasData, view, rows, nothing, incompleteness }) {
  const query = () => readDailyQuery(page);
  const remote = page.load(async (signal, { step: _step, ...query }) => {
    /** @type {{results: Day[], completeFrom?: string}} */
    const reply = await api.get(route, { query: { ...query, days }, signal });
    return { ...reply, tz: query.tz };
  }, { input: query, every: () => readsRawEvents(query()) ? 0 : refreshMilliseconds });
  /** @type {Setter} */
  const set = (changes) => page.setQuery({ ...changes, step: null }, { isStep: true });
  const filters = new Filters(page);

  /** @param {DailyQuery} query */
  function controls(query) {
    const events = eventsOf(page).value ?? [];
    const choices = eventChoices(events, query.event, { blank: "Any event" });
    const event = select(query.event, (event) => set({ event, where: null }), choices);
    const [range, dates] = rangeFields(query, lastDays(...presets), query.tz, set);
    const dimensions = query.event ? dimensionsOf(query.event, events) : [...builtInDimensions.keys()];
    // For any event, the values of app opens are the ones to suggest.
    const filtered = { ...query, event: query.event || "AppOpened" };
    return [
      h("div.report-controls", {}, field("Event", event), range, zoneField(query.tz, set), dates),
      h("div.row", {}, filters.view(filtered, dimensions, (where) => set({ where }))),
    ];
  }

  return () => {
    const shown = remote.isStale ? undefined : remote.value;
    const csv = csvButton(
      title.toLowerCase(),
      shown?.results.some(hasData) ? () => rows(shown.results, shown.tz) : undefined,
    );
    return card(
      { title, lead: lead(query()), actions: csv },
      controls(query()),
      loaded(remote, ({ results, completeFrom, tz }) => [
        completeFrom && notice("warn", incompleteness(dateTime(completeFrom, tz))),
        results.some(hasData) ? view(results, tz) : nothing(),
      ]),
    );
  };
}

/** Days are UTC days unless a zone is chosen, since those are counted already and reach back for ever. @param {Page} page @returns {DailyQuery} */
function readDailyQuery(page) {
  return {
    event: page.query.event ?? "",
    where: whereOf(filtersOf(page.jsonQuery("where"))),
    ...readRange(page.query, "day"),
    tz: readZone(page.query.tz, "UTC"),
  };
}

/** Such a report can be slow, so it is not loaded again unasked. @param {DailyQuery} query */
function readsRawEvents({ event, where, tz }) {
  return Boolean(event || where) || tz !== "UTC";
}
