// Choosing the event that a goal or a guard counts, and saying it in words.

import { h } from "../core/view.js";
import { checkbox, field } from "./controls.js";
import { describeDimensions } from "./filter/describe.js";
import {
  addDimensionButton,
  dimensionRows,
  dimensionsOf,
  dimensionsWhere,
  knownDimensions,
  knownEvents,
  nameInput,
} from "./filter/dimensions.js";
import { eventsOf } from "./filter/vocabulary.js";

/** @import { Json } from "../core/api.js" */
/** @import { Page } from "../core/page.js" */
/** @typedef {{event: string, where?: Record<string, Json>, source?: string, sum?: string}} TrackedEvent */
/** @typedef {ReturnType<typeof eventFormOf>} EventForm */

/** @param {Partial<TrackedEvent>} [tracked] */
export function eventFormOf({ event = "", where, source, sum } = {}) {
  return { event, dimensions: dimensionsOf(where ?? {}), isServerOnly: source === "server", sum: sum ?? "" };
}

/** Undefined if no event is named. @param {EventForm} form @returns {TrackedEvent | undefined} */
export function trackedEventOf({ event, dimensions, isServerOnly, sum }) {
  if (!event.trim()) return undefined;
  return {
    event: event.trim(),
    where: dimensionsWhere(dimensions) ?? undefined,
    source: isServerOnly ? "server" : undefined,
    sum: sum.trim() || undefined,
  };
}

/** Whether it names an event, and one of its dimensions is incomplete or repeated. @param {EventForm} form */
export function hasFaultyDimensions({ event, dimensions }) {
  return event.trim() !== "" && dimensionsWhere(dimensions) === null;
}

/** Such as "Paid with plan = yearly". @param {TrackedEvent} tracked */
export function describeEvent({ event, where, source }) {
  return `${event}${describeDimensions(where ?? {})}${source === "server" ? ", from your servers" : ""}`;
}

/**
 * The event's name and, once it has one, the dimensions that it must have.
 * @param {Page} page
 * @param {EventForm} form
 * @param {{id: string, label: string, placeholder: string, hint?: string}} options
 */
export function eventFields(page, form, { id, label, placeholder, hint }) {
  const names = knownEvents(page);
  const name = form.event.trim();
  const event = nameInput(form.event, (typed) => form.event = typed, { id: `${id}-events`, names }, { placeholder });
  const isUnknown = name && eventsOf(page).value?.every((known) => known.name !== name);
  /** @param {EventForm["dimensions"]} dimensions */
  const set = (dimensions) => form.dimensions = dimensions;
  const source = checkbox("Only if your servers send it", form.isServerOnly, (isOn) => form.isServerOnly = isOn);
  return h(
    "div.stack.tight",
    { role: "group", "aria-label": label },
    field(label, event, { hint: isUnknown ? "No device has sent this event yet. Check its spelling." : hint }),
    name !== "" && [
      dimensionRows(form.dimensions, set, { id: `${id}-dimensions`, names: knownDimensions(page, name) }),
      h("div.row.apart", {}, addDimensionButton(form.dimensions, set), source),
    ],
  );
}
