// What starts an automation: an event, or a schedule.

import { h } from "../../core/view.js";
import { button, checkbox, field, input, segmented, select, zoneInput } from "../../ui/controls.js";
import { durationField, secondsOf } from "../../ui/duration.js";
import {
  addDimensionButton,
  dimensionRows,
  knownDimensions,
  knownEvents,
  nameInput,
} from "../../ui/filter/dimensions.js";
import { eventsOf } from "../../ui/filter/vocabulary.js";
import { card } from "../../ui/layout.js";
import { cronLineOf, weekdays } from "./schedule.js";
import { defaultCooldownSeconds } from "./trigger.js";

/** @import { Page } from "../../core/page.js" */
/** @import { Child } from "../../core/view.js" */
/** @import { Choice } from "../../ui/controls.js" */
/** @import { Schedule } from "./schedule.js" */
/** @import { TriggerForm } from "./trigger.js" */

/** @type {Choice[]} */
const kinds = [["event", "On an event"], ["schedule", "On a schedule"]];
/** @type {Choice[]} */
const repeats = [["daily", "Every day"], ["weekly", "Every week"], ["monthly", "Every month"], [
  "cron",
  "By a cron line",
]];
/** @type {Choice[]} */
const monthDays = Array.from({ length: 31 }, (_, index) => [String(index + 1), String(index + 1)]);
/** @type {Choice[]} */
const clocks = [["device", "Each device's own"], ["zone", "One time zone"]];

/**
 * Returns the view, which takes what the server says of the trigger.
 * @param {Page} page
 * @param {TriggerForm} form
 * @param {{canChangeKind: boolean}} options
 */
export function triggerCard(page, form, { canChangeKind }) {
  const startsWithOptions = Boolean(form.key) || form.isOnce || form.isServerOnly ||
    secondsOf(form.cooldown) !== defaultCooldownSeconds;
  const eventFields = () => [
    startingEvent(page, form),
    h(
      "div.columns",
      {},
      durationField("Wait", form.delay, "Another such event starts the wait again."),
      cancellingEvents(page, form),
    ),
    h(
      "details",
      { open: startsWithOptions },
      h("summary", {}, "How often, and whose events"),
      eventOptions(page, form),
    ),
  ];
  return (/** @type {Child} */ advice) =>
    card(
      {
        title: "Trigger",
        actions: canChangeKind && segmented("Trigger", form.kind, (kind) => form.kind = kind, kinds),
      },
      h("div.stack", { key: form.kind }, form.kind === "event" ? eventFields() : scheduleFields(form)),
      advice,
    );
}

/** @param {Page} page @param {TriggerForm} form */
function startingEvent(page, form) {
  const names = ["$installed", ...knownEvents(page)];
  const event = nameInput(form.event, (name) => form.event = name, { id: "trigger-events", names }, {
    placeholder: "Such as CartAdded",
  });
  const isUnknown = form.event.trim() && eventsOf(page).value && !names.includes(form.event.trim());
  const hint = isUnknown
    ? "No device has sent this event yet. Check its spelling."
    : "The push goes to the device that sent it. $installed is a new device.";
  /** @param {TriggerForm["dimensions"]} dimensions */
  const set = (dimensions) => form.dimensions = dimensions;
  return h(
    "div.stack.tight",
    {},
    field("Event", event, { hint }),
    dimensionRows(form.dimensions, set, { id: "trigger-dimensions", names: knownDimensions(page, form.event) }),
    h("div.row", {}, addDimensionButton(form.dimensions, set)),
  );
}

/** @param {Page} page @param {TriggerForm} form */
function cancellingEvents(page, { cancelOn }) {
  const inputs = cancelOn.map((name, index) =>
    nameInput(name, (typed) => cancelOn[index] = typed, { id: `cancel-events-${index}`, names: knownEvents(page) }, {
      "aria-label": `Cancelling event ${index + 1}`,
      placeholder: "Optional, such as Paid",
    })
  );
  const add = button("Or another", { class: "small quiet", icon: "plus", onclick: () => cancelOn.push("") });
  return h(
    "div.field",
    {},
    h("span.label", {}, "Unless"),
    inputs,
    h("p.hint", {}, "An event that calls the push off."),
    cancelOn.every((name) => name.trim()) && h("div.row", {}, add),
  );
}

/** @param {Page} page @param {TriggerForm} form */
function eventOptions(page, form) {
  const dimensions = { id: "trigger-keys", names: knownDimensions(page, form.event) };
  const key = nameInput(form.key, (name) => form.key = name, dimensions, { placeholder: "Optional, such as cart" });
  return h(
    "div.stack",
    {},
    h(
      "div.columns",
      {},
      durationField("Least time between two pushes", form.cooldown, "To the same device."),
      field("Separately for each", key, { hint: "A dimension. Each of its values waits by itself." }),
    ),
    h(
      "div.stack.tight",
      {},
      checkbox("Send to a device only once, ever", form.isOnce, (isOn) => form.isOnce = isOn),
      checkbox(
        "Count only events that your servers send with a key",
        form.isServerOnly,
        (isOn) => form.isServerOnly = isOn,
      ),
    ),
  );
}

/** @param {TriggerForm} form */
function scheduleFields(form) {
  const { schedule } = form;
  /** @param {string} repeat */
  function choose(repeat) {
    if (repeat === "cron") schedule.line = cronLineOf(schedule);
    schedule.repeat = repeat;
  }
  const clock = select(form.isLocal ? "device" : "zone", (choice) => form.isLocal = choice === "device", clocks);
  return [
    h("div.columns", {}, field("Repeat", select(schedule.repeat, choose, repeats)), timeFields(schedule)),
    schedule.repeat === "weekly" && weekdayChecks(schedule),
    h(
      "div.columns",
      {},
      field("Clock", clock),
      !form.isLocal && field("Time zone", zoneInput(form.zone, (name) => form.zone = name)),
    ),
  ];
}

/** @param {Schedule} schedule */
function timeFields(schedule) {
  if (schedule.repeat === "cron") {
    const line = input(schedule.line, (text) => schedule.line = text, { class: "mono", spellcheck: "false" });
    return field("Cron line", line, { hint: "Minute, hour, day, month and weekday." });
  }
  const day = select(schedule.monthDay, (choice) => schedule.monthDay = choice, monthDays);
  const hint = Number(schedule.monthDay) > 28 && "Shorter months are left out.";
  return [
    schedule.repeat === "monthly" && field("Day of the month", day, { hint }),
    field("Time of day", input(schedule.time, (time) => schedule.time = time, { type: "time" })),
  ];
}

/** @param {Schedule} schedule */
function weekdayChecks(schedule) {
  const boxes = weekdays.map(([day, name]) => {
    const others = schedule.weekdays.filter((other) => other !== day);
    /** @param {boolean} isOn */
    const set = (isOn) => schedule.weekdays = isOn ? [...others, day] : others;
    return checkbox(name.slice(0, 3), schedule.weekdays.includes(day), set, { "aria-label": name });
  });
  return h("div.row.checks", { role: "group", "aria-label": "Days of the week" }, boxes);
}
