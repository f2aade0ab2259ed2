// An automation's report, and the views of it that several pages share.

import { duration, shortened } from "../../core/format.js";
import { h } from "../../core/view.js";
import { describeDimensions } from "../../ui/filter/describe.js";
import { isEveryone } from "../../ui/filter/clauses.js";
import { badge } from "../../ui/layout.js";
import { audienceText } from "../pushes/details.js";
import { messageOfVariant, variantOf } from "../pushes/message.js";
import { describeSchedule } from "./schedule.js";
import { defaultCooldownSeconds } from "./trigger.js";

/** @import { Json } from "../../core/api.js" */
/** @import { Child } from "../../core/view.js" */
/**
 * @typedef {{
 *   objectId: string, name?: string | null, state: string, trigger: Json, push: Json, createdAt: string,
 *   entered: number, waiting: number, cancelled: number, sent: number, failed: number, opened: number,
 *   reasons: Record<string, number>, skipped: Record<string, number>, ignored?: Record<string, number>,
 *   restarted?: number, nextAt?: string, runs?: number, error?: string, goal?: import("../pushes/goal.js").GoalReport }} Automation
 */

/**
 * Such as "When CartAdded, wait 1 hour, unless Paid, send “Your cart is waiting”."
 * @param {{trigger: Json, push: Json}} automation
 */
export function sentence({ trigger, push }) {
  const { title, alert } = messageOfVariant(variantOf(push, "a"));
  const wording = alert || title;
  const message = wording ? h("bdi", {}, `“${shortened(wording, 80)}”`) : "a push";
  return [trigger.cron ? scheduleClause(trigger) : eventClauses(trigger), "send ", message];
}

/** @param {Json} trigger */
function scheduleClause({ cron, tz = "UTC" }) {
  return [h("b", {}, describeSchedule(cron)), tz === "device" ? " on each device's clock, " : ` (${tz}), `];
}

/** @param {Json} trigger */
function eventClauses({ event, where, delaySeconds, cancelOn }) {
  return [
    ["When ", h("b", {}, event === "$installed" ? "the app is installed" : event), describeDimensions(where), ", "],
    delaySeconds > 0 && ["wait ", h("b", {}, duration(delaySeconds)), ", "],
    cancelOn?.length > 0 && ["unless ", h("b", {}, cancelOn.join(" or ")), ", "],
  ];
}

/** What the sentence leaves out. @param {{trigger: Json, push: Json}} automation @returns {[string, Child][]} */
export function triggerFacts({ trigger, push }) {
  const audience = audienceText(push);
  if (trigger.cron) return [["Audience", audience], ["Cron line", h("code", {}, trigger.cron)]];
  const { once, key, source, cooldownSeconds = defaultCooldownSeconds } = trigger;
  const isForAll = !push.channels && !push.audience_id && isEveryone(push.where ?? {});
  const cooldown = cooldownSeconds ? `At least ${duration(cooldownSeconds)} apart` : "Every time";
  return [
    ["Audience", isForAll ? "Any device that sends the event" : audience],
    ["How often", once ? "Once ever" : cooldown],
    ["For each", key],
    ["Events", source === "server" && "Only those sent with a key"],
  ];
}

/** @param {Automation} automation */
export function nameOf({ name }) {
  return name || "Unnamed automation";
}

/** @param {Automation} automation */
export function stateBadge({ state, error }) {
  return state === "paused" ? badge("warn", "Paused") : error ? badge("bad", "Failing") : badge("good", "Active");
}
