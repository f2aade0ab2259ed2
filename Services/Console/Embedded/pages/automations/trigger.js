// A trigger that is being written, and the JSON that it makes. No views and no calls.

import { localZone } from "../../core/format.js";
import { durationOf, secondsOf } from "../../ui/duration.js";
import { dimensionsOf, dimensionsWhere } from "../../ui/filter/dimensions.js";
import { cronLineOf, scheduleOf } from "./schedule.js";

/** @import { Json } from "../../core/api.js" */
/** @typedef {ReturnType<typeof triggerFormOf>} TriggerForm */

export const defaultCooldownSeconds = 86400;

/** @param {Json} trigger */
export function triggerFormOf(trigger) {
  const { cron, tz = cron ? "UTC" : "device" } = trigger;
  return {
    /** `event` or `schedule`. */
    kind: cron ? "schedule" : "event",
    event: String(trigger.event ?? ""),
    dimensions: dimensionsOf(trigger.where),
    delay: durationOf(trigger.delaySeconds ?? 0),
    /** An empty name is a row that has not been filled in. @type {string[]} */
    cancelOn: trigger.cancelOn?.length ? [...trigger.cancelOn] : [""],
    key: String(trigger.key ?? ""),
    cooldown: durationOf(trigger.cooldownSeconds ?? defaultCooldownSeconds),
    isOnce: Boolean(trigger.once),
    isServerOnly: trigger.source === "server",
    schedule: scheduleOf(cron ?? "0 9 * * *"),
    isLocal: tz === "device",
    zone: String(tz === "device" ? localZone : tz),
  };
}

/** Null while it has a problem. @param {TriggerForm} form @returns {Json} */
export function triggerOf(form) {
  if (triggerProblem(form)) return null;
  if (form.kind === "schedule") {
    return { cron: cronLineOf(form.schedule), tz: form.isLocal ? "device" : form.zone.trim() };
  }
  const cancelOn = [...new Set(form.cancelOn.map((name) => name.trim()).filter(Boolean))];
  const cooldownSeconds = secondsOf(form.cooldown);
  return {
    event: form.event.trim(),
    where: dimensionsWhere(form.dimensions),
    delaySeconds: secondsOf(form.delay) || undefined,
    cancelOn: cancelOn.length ? cancelOn : undefined,
    key: form.key.trim() || undefined,
    cooldownSeconds: cooldownSeconds === defaultCooldownSeconds ? undefined : cooldownSeconds,
    once: form.isOnce || undefined,
    source: form.isServerOnly ? "server" : undefined,
  };
}

/** The first thing that is missing or wrong, if any. @param {TriggerForm} form */
export function triggerProblem(form) {
  if (form.kind === "schedule") {
    if (!cronLineOf(form.schedule)) return "Complete the schedule.";
    return form.isLocal || form.zone.trim() ? null : "Choose a time zone.";
  }
  if (!form.event.trim()) return "Name the event that starts it.";
  if (dimensionsWhere(form.dimensions) === null) return "Complete the event's dimensions.";
  if (secondsOf(form.delay) === null) return "Correct the wait.";
  return secondsOf(form.cooldown) === null ? "Correct the time between two pushes." : null;
}
