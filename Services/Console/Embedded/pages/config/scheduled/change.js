// One scheduled change: what it writes, and withdrawing or resuming it.

import { api, path } from "../../../core/api.js";
import { counted, dateTime, shortened } from "../../../core/format.js";
import { h } from "../../../core/view.js";
import { button, ifWritable } from "../../../ui/controls.js";
import { badge, code, facts, notice } from "../../../ui/layout.js";
import { openDialog, toast } from "../../../ui/overlays.js";
import { versionConflict } from "../model.js";
import { nameList, ruleText, secretBadge } from "../parts.js";
import { mask, Secrets } from "../secrets.js";

/** @import { Json } from "../../../core/api.js" */
/** @import { Rule } from "../model.js" */
/**
 * @typedef {{
 *   objectId: string, at: string, state: string, author?: string | null, message?: string | null, ifVersion?: number,
 *   params?: Record<string, Json>, masterKeyOnly?: Record<string, boolean>, rules?: Record<string, Rule[]>,
 *   error?: {code: number, error: string} }} ScheduledChange
 */
/** @typedef {{secrets: Set<string>, reload: () => Promise<void>}} Context `secrets` are the names that are secret today. */

/** @type {Record<string, [import("../../../ui/layout.js").Tone, string]>} */
export const states = { waiting: ["info", "Waiting"], failed: ["bad", "Failed"], paused: ["warn", "Paused"] };

/** The names that it writes. One such as "a.b" writes inside the parameter `a`. @param {ScheduledChange} change */
export function namesOf({ params, rules }) {
  return [...new Set([...Object.keys(params ?? {}), ...Object.keys(rules ?? {})])];
}

/** @param {string} name */
export function parameterOf(name) {
  return name.split(".")[0];
}

/** @param {ScheduledChange} change */
export function titleOf(change) {
  return change.message || namesOf(change).join(", ") || "No message";
}

/** @param {ScheduledChange} change @param {Context} context */
export function changeItem(change, context) {
  const { objectId, at, state, author, message, error } = change;
  const names = namesOf(change);
  // A change that was for an earlier version would only fail again.
  const canResume = state === "paused" || (state === "failed" && error?.code !== versionConflict);
  const resume = canResume &&
    button(state === "failed" ? "Apply again" : "Resume", {
      class: "small",
      onclick: () => askToResume(change, context),
    });
  return h(
    "li.stack.tight",
    { key: objectId, "aria-label": shortened(titleOf(change), 80) },
    h(
      "div",
      {},
      h("div.row", {}, h("b", {}, dateTime(at)), state !== "waiting" && badge(...states[state])),
      message && h("p.description", {}, message),
      h("p.hint.wrap", {}, names.length ? nameList(names) : "No parameter", author && ` · ${shortened(author, 40)}`),
    ),
    error && h("p.problem", {}, error.error),
    state === "paused" &&
      h("p.hint", {}, "This data is from a backup, so the change may have been applied or withdrawn since."),
    h(
      "div.row",
      {},
      button("Show", {
        class: "small",
        onclick: () => openDialog({ title: "Scheduled change", isWide: true, body: content(change, context) }),
      }),
      ifWritable(resume, button("Withdraw", { class: "small danger", onclick: () => askToWithdraw(change, context) })),
    ),
  );
}

/** Returns the view of all that it writes. @param {ScheduledChange} change @param {Context} context */
function content(change, context) {
  const { at, author, message, ifVersion } = change;
  const params = new Map(Object.entries(change.params ?? {}));
  const flags = new Map(Object.entries(change.masterKeyOnly ?? {}));
  const rules = new Map(Object.entries(change.rules ?? {}));
  const secrets = new Secrets((name) =>
    context.secrets.has(parameterOf(name)) || flags.get(name) || flags.get(parameterOf(name))
  );
  /** @param {string} name */
  const entry = (name) => {
    const isHidden = secrets.hides(name);
    const isDeleted = params.get(name)?.__op === "Delete";
    const list = rules.get(name)?.map((rule) => h("li", {}, ruleText(rule, isHidden)));
    const isExposed = flags.get(name) === false && context.secrets.has(name);
    const flag = isExposed ? badge("bad", "No longer secret") : secrets.has(name) && secretBadge();
    return h(
      "div.stack.tight",
      { key: name, role: "group", "aria-label": name },
      h("div.row", {}, h("h3.mono.wrap", {}, name), isDeleted && badge("bad", "Deleted"), flag, secrets.toggle(name)),
      params.has(name) && !isDeleted &&
        (isHidden ? h("div.masked", {}, mask()) : code(JSON.stringify(params.get(name), null, 2))),
      list &&
        [
          h(
            "p.hint",
            {},
            list.length ? `Its rules are replaced by ${counted(list.length, "rule")}:` : "Its rules are removed.",
          ),
          h("ol.rule-list.wrap", {}, list),
        ],
    );
  };
  return () => [
    facts([
      ["Due", dateTime(at)],
      ["Message", message],
      ["Author", author],
      ["Only if", typeof ifVersion === "number" && `Version ${ifVersion} is still the newest`],
    ]),
    namesOf(change).map(entry),
  ];
}

/** @param {ScheduledChange} change @param {Context} context */
function askToWithdraw(change, context) {
  const view = content(change, context);
  openDialog({
    title: "Withdraw this change?",
    body: () => [h("p", {}, "It will not be published. This cannot be undone."), view()],
    dismissal: "Keep it",
    action: () => "Withdraw the change",
    isDangerous: true,
    run: async () => {
      await api.delete(path`/config/scheduled/${change.objectId}`);
      await context.reload();
      toast("The change is withdrawn.");
    },
  });
}

/** @param {ScheduledChange} change @param {Context} context */
function askToResume(change, context) {
  const view = content(change, context);
  const isOverdue = () => Date.parse(change.at) <= Date.now();
  openDialog({
    title: "Go ahead with this change?",
    body: () => [isOverdue() && notice("warn", "Its time has passed, so it is published at once."), view()],
    action: () => isOverdue() ? "Publish it now" : "Publish it when due",
    run: async () => {
      await api.post(path`/config/scheduled/${change.objectId}/resume`);
      await context.reload();
    },
  });
}
