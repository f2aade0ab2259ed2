// The events that a device has sent, and when it was last seen.

import { api, path } from "../../core/api.js";
import { dateTime } from "../../core/format.js";
import { h } from "../../core/view.js";
import { button } from "../../ui/controls.js";
import { icon } from "../../ui/icons.js";
import { card, empty, loaded, table, timeAgo } from "../../ui/layout.js";
import { dayName } from "../analytics/parts.js";

/** @import { Json } from "../../core/api.js" */
/** @import { Page } from "../../core/page.js" */
/** @typedef {{name: string, at: string, dimensions: Record<string, string>}} Event */
/**
 * @typedef {object} Events
 * @property {Event[]} results
 * @property {string} [next]
 * @property {string | null} lastSeenAt
 * @property {boolean} [lastSeenDayOnly]
 * @property {string} [completeFrom]
 */

const pageSize = 10;

/** @param {Page} page @param {() => Json} device Null until it is loaded. */
export function deviceEvents(page, device) {
  /** @type {import("../../core/remote.js").Remote<Events, {id: string, before?: string}>} */
  const events = page.load(
    (signal, { id, before }) =>
      api.get(path`/installations/${id}/events`, { query: { limit: pageSize, before }, signal }),
    { input: () => device() && { id: device().objectId, before: page.query.eventsBefore }, every: 5000 },
  );

  /** Unlike a link, this keeps the page scrolled to the card. @param {Events} shown */
  function paging({ next }) {
    const newest = () => page.setQuery({ eventsBefore: null });
    const older = () => page.setQuery({ eventsBefore: next });
    return Boolean(next || page.query.eventsBefore) && h(
      "nav.pager",
      { "aria-label": "Pages of events" },
      page.query.eventsBefore && button("Newest events", { class: "small", icon: "back", onclick: newest }),
      next && button(["Older events", icon("forward")], { class: "small next", onclick: older }),
    );
  }

  const view = () =>
    card(
      { title: "Events" },
      loaded(events, (shown) => [
        shown.results.length ? eventTable(shown.results) : noEvents(shown, device()),
        shown.results.length > 0 && !shown.next && shown.completeFrom &&
        h("p.hint", {}, `Events from before ${dateTime(shown.completeFrom)} have been removed.`),
        paging(shown),
      ]),
    );
  return { view, lastSeen: () => events.value && lastSeen(events.value) };
}

/** @param {Events} events */
function lastSeen({ lastSeenAt, lastSeenDayOnly }) {
  if (!lastSeenAt) return "Has sent no event";
  return ["Last seen ", lastSeenDayOnly ? dayName(lastSeenAt) : timeAgo(lastSeenAt)];
}

/** @param {Event[]} events */
function eventTable(events) {
  /** @param {Event} event */
  const identity = ({ name, dimensions }) => {
    // Those that Belfry adds are the same for nearly every event of a device, so they come last.
    const entries = Object.entries(dimensions).sort(([a], [b]) =>
      Number(a.startsWith("$")) - Number(b.startsWith("$"))
    );
    return [
      h("b.clip", {}, name),
      h("p.hint.dimensions", {}, entries.map(([dimension, value]) => `${dimension} = ${value}`).join(" · ")),
    ];
  };
  return table(
    [{ title: "Event", class: "grow", cell: identity }, {
      title: "Time",
      class: "number muted",
      cell: ({ at }) => timeAgo(at),
    }],
    events,
    (event) => events.indexOf(event),
  );
}

/** @param {Events} events @param {Json} device */
function noEvents({ lastSeenAt }, device) {
  if (lastSeenAt) return empty("chart", "No events left to show", "Events are removed once they are old.");
  const explanation = device.installationId
    ? "Each event that its app tracks appears here."
    : "Events are matched by installation id, and this device has none.";
  return empty("chart", "No events yet", explanation);
}
