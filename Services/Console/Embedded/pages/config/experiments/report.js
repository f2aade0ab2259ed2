// A config experiment's report, and what may be said of it.

import { h } from "../../../core/view.js";
import { moreOrFewer } from "../../../ui/interval.js";
import { badge } from "../../../ui/layout.js";

/** @import { Json } from "../../../core/api.js" */
/** @import { Interval } from "../../../ui/interval.js" */
/** @import { Tone } from "../../../ui/layout.js" */
/** @import { TrackedEvent } from "../../../ui/tracked-event.js" */
/** @typedef {{devices: number, converted: number, guarded: number}} Group */
/** @typedef {{control: Group, treatment: Group, goal: Interval | null, guard: Interval | null}} Figures */
/**
 * @typedef {Figures & {
 *   objectId: string, parameter: string, state: string,
 *   definition: {value: Json, percent: number, where?: Json, goal?: TrackedEvent, guard?: TrackedEvent},
 *   author: string | null, message: string | null, startedAt: string, startVersion: number,
 *   endedAt: string | null, endVersion: number | null, endReason: string | null, controlChangedInVersion: number | null,
 *   winner: "treatment" | "control" | null, unevenGroups: boolean, history?: (Figures & {at: string})[] }} Experiment
 */
/** @typedef {{tone: Tone, headline: string, detail: string}} Finding */

/** @type {Record<string, [Tone, string]>} */
const states = {
  running: ["info", "Running"],
  stopped: ["neutral", "Stopped"],
  shipped: ["good", "Shipped"],
  rolledBack: ["bad", "Rolled back"],
};

/** @param {Experiment} experiment */
export function stateBadge({ state }) {
  return badge(...states[state]);
}

/** Until then, its intervals say nothing. @param {Figures} figures */
export function hasBothGroups({ control, treatment }) {
  return control.devices > 0 && treatment.devices > 0;
}

/** @param {Experiment} experiment @returns {Finding} */
export function goalFinding(experiment) {
  const { definition, goal, winner, unevenGroups, state } = experiment;
  const event = definition.goal?.event;
  const isRunning = state === "running";
  if (!goal || !hasBothGroups(experiment)) return noDevices(isRunning);
  const detail = difference(goal);
  if (winner === "treatment") {
    return { tone: "good", headline: `More devices send ${event} with the new value.`, detail };
  }
  if (winner === "control") return { tone: "bad", headline: `Fewer devices send ${event} with the new value.`, detail };
  if (unevenGroups) {
    const cause = "Their sizes differ by more than chance explains, as when one value keeps the app from registering.";
    return { tone: "warn", headline: "The groups cannot be compared.", detail: cause };
  }
  if (goal.low > 0 || goal.high < 0) {
    const headline = isRunning ? "Too early to tell." : "Too few to tell.";
    return { tone: "neutral", headline, detail: "A winner needs more devices and more events." };
  }
  const headline = `No clear effect on ${event}${isRunning ? " yet" : ""}.`;
  return { tone: "neutral", headline, detail: `${detail} So the difference may be chance.` };
}

/** An interval that holds zero does not show that the value is safe. @param {Experiment} experiment @returns {Finding} */
export function guardFinding(experiment) {
  const { definition, guard, state } = experiment;
  const event = definition.guard?.event;
  const isRunning = state === "running";
  if (state === "rolledBack") {
    const headline = `More devices sent ${event} with the new value.`;
    return { tone: "bad", headline, detail: guard ? difference(guard) : "" };
  }
  if (!guard || !hasBothGroups(experiment)) return noDevices(isRunning);
  const detail = difference(guard);
  const headline = `No clear rise in ${event}${isRunning ? " so far" : ""}.`;
  const caution = guard.high > 0 ? " So a rise is not ruled out." : "";
  if (guard.low > 0) return { tone: "warn", headline: `There may be more of ${event} with the new value.`, detail };
  return { tone: "neutral", headline, detail: detail + caution };
}

/** @param {Finding} finding */
export function findingView({ headline, detail }) {
  return h("p.sentence", {}, h("b", {}, headline), " ", detail);
}

/** @param {boolean} isRunning @returns {Finding} */
function noDevices(isRunning) {
  const detail = "A registered device takes part from its first read of the config.";
  return { tone: "neutral", headline: isRunning ? "Waiting for devices." : "Too few devices took part.", detail };
}

/** @param {Interval} interval */
function difference(interval) {
  return `Of every 100 devices, it is most likely ${moreOrFewer(interval)} than in the control.`;
}
