// One automation: what it does, its live counts, and what became of one device.

import { api, ApiError, path } from "../../core/api.js";
import { counted, dateTime, number, percent, shortened } from "../../core/format.js";
import { go, link } from "../../core/page.js";
import { session } from "../../core/session.js";
import { h } from "../../core/view.js";
import { button, ifWritable, singleClick } from "../../ui/controls.js";
import { card, code, empty, facts, header, loaded, notice, stat } from "../../ui/layout.js";
import { openDialog, toast } from "../../ui/overlays.js";
import { deliveryFacts } from "../pushes/details.js";
import { goalResultCard } from "../pushes/goal.js";
import { allMessages, messageFacts } from "../pushes/message.js";
import { reasonList } from "../pushes/reasons.js";
import { pushTable } from "../pushes/report.js";
import { deviceOutcomeCard } from "./device-outcome.js";
import { nameOf, sentence, stateBadge, triggerFacts } from "./report.js";

/** @import { Automation } from "./report.js" */

const runsShown = 10;
/** These count a schedule's runs, and all other reasons count devices. */
const runReasons = ["RunMissed", "RunRefused"];

/** @type {import("../../core/page.js").PageSetup} */
export function automationPage(page) {
  const route = path`/automations/${page.id}`;
  /** @type {import("../../core/remote.js").Remote<Automation, unknown>} */
  const report = page.load((signal) => api.get(route, { signal }), { every: () => isMissing() ? 0 : 1500 });
  const isMissing = () => report.error instanceof ApiError && report.error.code === 101;
  /** @type {import("../../core/remote.js").Remote<import("../pushes/report.js").ListedPush[], true>} */
  const runs = page.load(
    async (signal) => (await api.get(`${route}/runs`, { query: { limit: runsShown }, signal })).results,
    { input: () => report.value?.trigger.cron ? true : null, every: 3000 },
  );
  const deviceOutcome = deviceOutcomeCard(page);

  /** @param {string} action */
  async function steer(action) {
    await api.post(`${route}/${action}`);
    await report.reload();
  }

  /** @param {Automation} automation */
  const body = (automation) => [
    notices(automation, steer),
    card({}, h("p.sentence.large", {}, sentence(automation)), totals(automation)),
    automation.goal && goalResultCard(automation.goal, "automation"),
    h(
      "div.with-aside",
      {},
      h(
        "div.stack",
        {},
        automation.trigger.cron && runsCard(automation, runs),
        reasonCards(automation),
        deviceOutcome(Boolean(automation.trigger.cron)),
      ),
      detailsCard(automation),
    ),
  ];

  return () => {
    const automation = isMissing() ? undefined : report.value;
    return [
      header(automation ? [shortened(nameOf(automation), 80), stateBadge(automation)] : "Automation", {
        back: [link("/automations"), "Automations"],
        lead: automation && `Created ${dateTime(automation.createdAt)}`,
        actions: automation && controls(automation, steer),
      }),
      isMissing()
        ? card({}, empty("search", "There is no such automation", "It may have been deleted."))
        : loaded(report, body),
    ];
  };
}

/** @param {Automation} automation @param {(action: string) => Promise<void>} steer */
function controls(automation, steer) {
  const isPaused = automation.state === "paused";
  return [
    session.isDev && automation.sent > 0 && button("See it arrive", { href: link("/inbox"), icon: "inbox" }),
    ifWritable(
      button("Edit", { icon: "edit", href: link(path`/automations/edit/${automation.objectId}`) }),
      button(isPaused ? "Resume" : "Pause", {
        icon: isPaused ? "play" : "pause",
        onclick: singleClick(() => steer(isPaused ? "resume" : "pause")),
      }),
      button("Delete", { class: "danger", onclick: () => askToDelete(automation) }),
    ),
  ];
}

/** @param {Automation} automation */
function askToDelete({ objectId, waiting }) {
  const loss = waiting ? `It cancels ${counted(waiting, "waiting push", "waiting pushes")}, and its` : "Its";
  openDialog({
    title: "Delete this automation?",
    body: () => `${loss} counts are lost. This cannot be undone. To stop it for a while, pause it.`,
    dismissal: "Keep it",
    action: () => "Delete the automation",
    isDangerous: true,
    run: async () => {
      await api.delete(path`/automations/${objectId}`);
      toast("The automation is deleted.");
      go("/automations");
    },
  });
}

/** @param {Automation} automation @param {(action: string) => Promise<void>} steer */
function notices({ state, error, trigger }, steer) {
  const retry = state === "active" && button("Try again", { class: "small", onclick: () => steer("resume") });
  const passedOver = trigger.cron ? "Runs that come due meanwhile are left out." : "New events start nothing.";
  return [
    error && notice("bad", error, ifWritable(retry)),
    state === "paused" && notice("warn", `It sends nothing while it is paused. ${passedOver}`),
  ];
}

/** @param {Automation} automation */
function totals({ trigger, entered, restarted, runs = 0, waiting, cancelled, skipped, sent, failed, opened }) {
  const skips = Object.entries(skipped).filter(([reason]) => !runReasons.includes(reason)).map(([, count]) => count);
  const enteredNote = trigger.cron ? `in ${counted(runs, "run")}` : restarted ? counted(restarted, "restart") : null;
  return h(
    "div.stats",
    {},
    stat("Entered", number(entered), enteredNote),
    stat("Waiting", number(waiting)),
    (trigger.cancelOn?.length > 0 || cancelled > 0) && stat("Called off", number(cancelled)),
    stat("Skipped", number(skips.reduce((sum, count) => sum + count, 0))),
    stat("Sent", number(sent), failed > 0 && `${number(failed)} failed`),
    stat("Open rate", percent(opened, sent), counted(opened, "open")),
  );
}

/** @param {Automation} automation */
function reasonCards({ reasons, skipped, ignored = {} }) {
  const skips = reasonList(skipped, "warn", (reason) => runReasons.includes(reason) ? "run" : "time");
  return [
    Object.keys(reasons).length > 0 && card({ title: "Failures" }, reasonList(reasons, "bad", () => "time")),
    Object.keys(skipped).length > 0 && card({ title: "Skipped" }, skips),
    Object.keys(ignored).length > 0 &&
    card({ title: "Events that started nothing" }, reasonList(ignored, "neutral", () => "event")),
  ];
}

/**
 * @param {Automation} automation
 * @param {Parameters<typeof loaded<import("../pushes/report.js").ListedPush[]>>[0]} runs
 */
function runsCard({ nextAt, trigger, push }, runs) {
  const zone = trigger.tz === "device" ? ", in the earliest time zone" : "";
  return card(
    { title: "Runs", lead: nextAt && `The next starts on ${dateTime(nextAt)}${zone}.` },
    loaded(
      runs,
      (rows) =>
        rows.length
          ? pushTable(rows.map((run) => ({ ...run, data: push.data })), { isBrief: true })
          : h("p.muted", {}, "It has not run yet."),
    ),
  );
}

/** @param {Automation} automation */
function detailsCard(automation) {
  const { objectId, name, trigger, push } = automation;
  return card(
    { title: "Details" },
    allMessages(push),
    facts([...triggerFacts(automation), ...messageFacts(push), ...deliveryFacts(push), [
      "Id",
      h("code", {}, objectId),
    ]]),
    h("details", {}, h("summary", {}, "The request"), code({ name, trigger, push })),
  );
}
