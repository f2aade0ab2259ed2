// One push: its live report.

import { api, ApiError, path } from "../../core/api.js";
import { counted, dateTime, number, percent, platform, platformShares, shortened } from "../../core/format.js";
import { link } from "../../core/page.js";
import { session } from "../../core/session.js";
import { h } from "../../core/view.js";
import { button, ifWritable, singleClick } from "../../ui/controls.js";
import { card, empty, header, loaded, notice, spinner, stat, table } from "../../ui/layout.js";
import { openDialog } from "../../ui/overlays.js";
import { detailsCard } from "./details.js";
import { experimentCard } from "./experiment.js";
import { goalResultCard } from "./goal.js";
import { isLocalTime } from "./if-past.js";
import { opensCard } from "./opens.js";
import { explain, reasonList } from "./reasons.js";
import { awaitsAudience, headline, progressBar, pushTimeText, stateBadge } from "./report.js";
import { reuseButtons } from "./reuse.js";
import { waitingCard } from "./waiting.js";

/** @import { Json } from "../../core/api.js" */
/** @import { Report } from "./report.js" */

/** @type {import("../../core/page.js").PageSetup} */
export function pushPage(page) {
  const route = path`/push/${page.id}`;
  /** @type {import("../../core/remote.js").Remote<Report, unknown>} */
  const report = page.load((signal) => api.get(route, { signal }), {
    every: () => isMissing() ? 0 : report.value?.state === "running" ? 700 : 2000,
  });
  const request = page.load((signal) => api.get(`${route}/request`, { signal }), {
    input: () => report.value?.objectId ?? null,
  });
  const estimate = page.load(countAudience, {
    input: () => report.value && awaitsAudience(report.value) && request.value || null,
  });
  const opens = opensCard(page, () => report.value);
  const waiting = waitingCard(page, () => report.value, () => request.value);
  const isMissing = () => report.error instanceof ApiError && report.error.code === 101;

  /** @param {string} action */
  async function steer(action) {
    await api.post(`${route}/${action}`);
    await report.reload();
  }

  function title() {
    if (!report.value || !request.value) return "Push";
    const { data, experiment } = request.value;
    const name = headline(report.value.name, { ...data, ...experiment?.a?.data });
    return [shortened(name, 80), stateBadge(report.value)];
  }

  /** @param {Report} push */
  const body = (push) => [
    notices(push),
    awaitsAudience(push) && !request.value?.launchOf ? estimateCard(estimate) : totals(push),
    push.goal && !awaitsAudience(push) && goalResultCard(push.goal, "push"),
    push.experiment && experimentCard(push, push.experiment, request.value),
    h(
      "div.with-aside",
      {},
      h("div.stack", {}, policyCard(push), waiting(), failures(push), opens(), platforms(push)),
      detailsCard(push, request),
    ),
  ];

  return () => [
    header(title(), {
      back: [link("/pushes"), "Pushes"],
      lead: report.value && `Created ${dateTime(report.value.createdAt)}`,
      actions: report.value && controls(report.value, request.value, steer),
    }),
    isMissing()
      ? card({}, empty("search", "There is no such push", "Pushes are removed some time after they end."))
      : loaded(report, body),
  ];
}

/**
 * @param {Report} push
 * @param {Json} body Its request, once it is loaded.
 * @param {(action: string) => Promise<void>} steer
 */
function controls(push, body, steer) {
  const isUnderWay = ["scheduled", "running"].includes(push.state);
  const isHeld = ["paused", "failed"].includes(push.state);
  const askToCancel = () =>
    openDialog({
      title: "Cancel this push?",
      body: () => "Devices that have not been sent to yet will not get it. This cannot be undone.",
      dismissal: "Keep it",
      action: () => "Cancel the push",
      isDangerous: true,
      run: () => steer("cancel"),
    });
  const toggle = button(isHeld ? "Resume" : "Pause", {
    icon: isHeld ? "play" : "pause",
    onclick: singleClick(() => steer(isHeld ? "resume" : "pause")),
  });
  return [
    session.isDev && push.sent > 0 && button("See it arrive", { href: link("/inbox"), icon: "inbox" }),
    body && ifWritable(reuseButtons(push, body)),
    (isUnderWay || isHeld) && ifWritable(toggle, button("Cancel", { class: "danger", onclick: askToCancel })),
  ];
}

/** @param {Report} push */
function notices(push) {
  const audience = isLocalTime(push.pushTime) ? "" : ", to whoever matches then";
  return [
    push.error && notice("bad", [push.error, " Mend that, and resume the push."]),
    push.delay && notice("warn", push.delay),
    push.state === "scheduled" && notice("info", `It goes on ${pushTimeText(push.pushTime)}${audience}.`),
    push.cancelReason === "Superseded" && notice("neutral", explain("Superseded").meaning),
  ];
}

/**
 * A launch has no audience of its own to count.
 * @param {AbortSignal} signal
 * @param {Json} body
 * @returns {Promise<Json>}
 */
async function countAudience(signal, body) {
  return body.launchOf ? null : await api.post("/push/preview", { body, signal });
}

/** @param {import("../../core/remote.js").Remote<Json, Json>} estimate */
function estimateCard(estimate) {
  const lead = "It counts the devices as they are now.";
  const actions = button("Count again", { class: "small", onclick: () => estimate.reload() });
  /** @param {Json} preview */
  const figures = ({ targeted, launchGroup = 0, holdout = 0, byDeviceType, policy, template }) =>
    h(
      "div.stats",
      {},
      stat("Audience", number(targeted - launchGroup - holdout), platformShares(byDeviceType)),
      launchGroup > 0 && stat("Held for the launch", number(launchGroup)),
      holdout > 0 && stat("Holdout", number(holdout), "will not get it"),
      policy?.capped > 0 && stat("Capped", number(policy.capped), "will not get it"),
      policy?.held > 0 && stat("Quiet hours", number(policy.held), "will get it later"),
      template?.missingValue > 0 && stat("Missing value", number(template.missingValue), "will not get it"),
    );
  return card({ title: "Estimate", lead, actions }, loaded(estimate, figures));
}

/** @param {Report} push */
function totals(push) {
  const isCounting = push.planning && push.state === "running";
  return card(
    {},
    h(
      "div.stats",
      {},
      stat("Targeted", number(push.targeted), isCounting ? [spinner("Counting"), " and counting"] : "devices"),
      Boolean(push.holdout) && stat("Holdout", number(push.holdout ?? 0), "not sent to"),
      stat("Sent", number(push.sent), push.targeted > 0 && percent(push.sent, push.targeted)),
      stat("Failed", number(push.failed), push.failed > 0 && percent(push.failed, push.targeted)),
      push.cancelled > 0 && stat("Cancelled", number(push.cancelled), percent(push.cancelled, push.targeted)),
      (push.pending > 0 || !push.cancelled) && stat("Pending", number(push.pending)),
      stat("Open rate", percent(push.opened, push.sent), counted(push.opened, "open")),
    ),
    progressBar(push),
  );
}

/** @param {Report} push */
function failures({ reasons }) {
  return Object.keys(reasons).length > 0 && card({ title: "Failures" }, reasonList(reasons, "bad"));
}

/** @param {Report} push */
function policyCard({ capped, held }) {
  const counts = { ...capped && { Capped: capped }, ...held && { QuietHours: held } };
  const actions = button("See the policy", { class: "small", href: link("/policy") });
  return Boolean(capped || held) && card({ title: "Caps and quiet hours", actions }, reasonList(counts, "warn"));
}

/** @param {Report} push */
function platforms(push) {
  const rows = Object.entries(push.byDeviceType).map(([type, counts]) => ({ type, ...counts }));
  return rows.length > 0 && card(
    { title: "By platform" },
    table(
      [
        { title: "Platform", cell: (row) => platform(row.type) },
        { title: "Targeted", class: "number wide-only", cell: (row) => number(row.targeted) },
        { title: "Sent", class: "number", cell: (row) => number(row.sent) },
        { title: "Failed", class: "number", cell: (row) => number(row.failed) },
        { title: "Opened", class: "number", cell: (row) => percent(row.opened, row.sent) },
      ],
      rows,
      (row) => row.type,
    ),
  );
}
