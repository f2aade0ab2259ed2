// Reading a push's report, and the small views of it that several pages share.

import { api, find } from "../../core/api.js";
import { dateTime, number, percent, text } from "../../core/format.js";
import { parseJson } from "../../core/json.js";
import { link } from "../../core/page.js";
import { h } from "../../core/view.js";
import { badge, table, timeAgo } from "../../ui/layout.js";
import { isLocalTime } from "./if-past.js";

/** @import { Json } from "../../core/api.js" */
/** @typedef {{targeted: number, sent: number, failed: number, pending: number, cancelled: number, opened: number}} Counts */
/** @typedef {{targeted: number, sent: number, opened: number, converted?: number, sum?: number}} ArmResult */
/**
 * @typedef {object} Experiment
 * @property {ArmResult} a
 * @property {ArmResult} b
 * @property {number} launchGroup
 * @property {import("../../ui/interval.js").Interval} difference
 * @property {"opens" | "goal"} measure
 * @property {"a" | "b" | null} winner
 * @property {boolean} unevenArms
 * @property {string | null} [comparableAt]
 * @property {{arm?: string, pushId?: string, cancelReason?: string}} [launch]
 */
/**
 * @typedef {Counts & {
 *   objectId: string, name: string | null, state: string, planning: boolean, pushTime: string, createdAt: string,
 *   reasons: Record<string, number>, byDeviceType: Record<string, Counts>,
 *   capped?: number, held?: number, holdout?: number, goal?: import("./goal.js").GoalReport,
 *   endedAt?: string, error?: string, delay?: string, cancelReason?: string, experiment?: Experiment }} Report
 */
/** @typedef {Report & {data: Json}} ListedPush */

/** @type {Record<string, [import("../../ui/layout.js").Tone, string]>} */
export const states = {
  scheduled: ["info", "Scheduled"],
  running: ["info", "Sending"],
  paused: ["warn", "Paused"],
  finished: ["good", "Finished"],
  cancelled: ["neutral", "Cancelled"],
  failed: ["bad", "Failed"],
};

/**
 * The newest reports, each with its push's `data`. A search that has stopped early gives `next`, to go on from.
 * @param {{limit: number, state?: string, before?: string, search?: string}} query
 * @param {AbortSignal} signal
 * @returns {Promise<{rows: ListedPush[], next?: string}>}
 */
export async function listPushes(query, signal) {
  /** @type {{results: Report[], next?: string}} */
  const { results: reports, next } = await api.get("/push", { query, signal });
  const dataOf = await loadData(reports.map((report) => report.objectId), signal);
  return { rows: reports.map((report) => ({ ...report, data: dataOf.get(report.objectId) })), next };
}

/** The `data` of each push, by its id. @param {string[]} ids @param {AbortSignal} signal */
export async function loadData(ids, signal) {
  const query = { where: { objectId: { $in: ids } }, keys: "payload" };
  const rows = ids.length ? (await find("/classes/_PushStatus", query, signal)).results : [];
  return new Map(rows.map((row) => [row.objectId, parsed(row.payload)]));
}

/** A status row can be edited to hold anything. @param {string} payload */
function parsed(payload) {
  try {
    return parseJson(payload) ?? {};
  } catch {
    return {};
  }
}

/** What a phone shows of a push's `data`, or of an APNs payload. @param {Json} data */
export function messageTextOf(data) {
  const alert = data?.alert ?? data?.aps?.alert;
  const body = typeof alert === "object" ? alert?.body ?? alert?.["loc-key"] : alert;
  const [image, link] = [data?.image, data?.uri].map((url) => typeof url === "string" ? url : undefined);
  return { title: text(data?.title ?? alert?.title ?? ""), alert: text(body ?? ""), image, link };
}

/** @param {string | null} name @param {Json} data */
export function headline(name, data) {
  const { title, alert } = messageTextOf(data);
  return name || title || alert || "Silent push";
}

/** A time without a zone is that time on each device's clock. @param {string | number} time */
export function pushTimeText(time) {
  if (typeof time === "number") return dateTime(time * 1000);
  return isLocalTime(time) ? `${dateTime(`${time}Z`, "UTC")} on each device's clock` : dateTime(time);
}

/** Whether it is scheduled, paused or not, and its devices have yet to be picked. @param {Report} report */
export function awaitsAudience({ state, planning, targeted }) {
  return ["scheduled", "paused"].includes(state) && planning && targeted === 0;
}

/** @param {Report} report */
export function stateBadge(report) {
  const { state, experiment } = report;
  const awaitsLaunch = state === "finished" && experiment?.launchGroup && !experiment.launch;
  return awaitsLaunch ? badge("info", "Testing") : badge(...states[state]);
}

/** @param {Counts} counts */
export function progressBar({ targeted, sent, failed, cancelled, pending }) {
  const parts = Object.entries({ good: sent, bad: failed, neutral: cancelled }).map(([tone, count]) =>
    count > 0 && h("i", { class: tone, style: { width: `${count / (targeted || 1) * 100}%` } })
  );
  const values = { "aria-valuemax": targeted, "aria-valuenow": targeted - pending };
  return h("div.progress", { role: "progressbar", "aria-label": "Devices with an outcome", ...values }, parts);
}

/** @param {ListedPush[]} pushes @param {{isBrief?: boolean}} [options] */
export function pushTable(pushes, { isBrief = false } = {}) {
  const extra = isBrief ? "extra" : "wide-only";
  /** @type {Parameters<typeof table<ListedPush>>[0]} */
  const columns = [
    { title: "Push", class: "grow", cell: titleCell },
    { title: "State", cell: stateBadge },
    { title: "Progress", class: extra, cell: progressBar },
    { title: "Sent", class: "number", cell: (push) => number(push.sent) },
    { title: "Failed", class: `number ${extra}`, cell: (push) => push.failed ? number(push.failed) : "–" },
    { title: "Open rate", class: "number wide-only", cell: (push) => percent(push.opened, push.sent) },
  ];
  return table(columns.filter((column) => !column.class?.includes("extra")), pushes, (push) => push.objectId);
}

/** @param {ListedPush} push */
function titleCell(push) {
  const title = headline(push.name, push.data);
  const { alert } = messageTextOf(push.data);
  const when = push.state === "scheduled" ? pushTimeText(push.pushTime) : timeAgo(push.createdAt);
  return [
    h("a.row-link.clip", { href: link(`/pushes/${push.objectId}`) }, title),
    h("span.hint.clip", {}, when, push.experiment && " · A/B test", alert && alert !== title && ` · ${alert}`),
  ];
}
