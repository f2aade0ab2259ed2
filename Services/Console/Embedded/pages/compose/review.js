// The review before a push is sent: all that it says, how many devices it reaches, and the server's warnings.

import { api, messageOf, path, startPush } from "../../core/api.js";
import { counted, number } from "../../core/format.js";
import { go } from "../../core/page.js";
import { h } from "../../core/view.js";
import { button } from "../../ui/controls.js";
import { code, facts, notice, spinner } from "../../ui/layout.js";
import { openDialog } from "../../ui/overlays.js";
import { planFacts } from "../pushes/details.js";
import { allMessages, messageFacts } from "../pushes/message.js";
import { pushTimeText } from "../pushes/report.js";
import { blankDraft, storeDraft } from "./draft.js";

/** @import { Json } from "../../core/api.js" */
/** @import { Draft } from "./draft.js" */
/**
 * @typedef {object} Check
 * @property {number} targeted
 * @property {number} [launchGroup]
 * @property {number} [holdout]
 * @property {number} [recommendedPercent]
 * @property {{passed: number}} [localTime]
 * @property {{capped: number, held: number}} [policy]
 * @property {string[]} warnings
 * @property {Json} [where]
 */

/**
 * Returns the function that opens the dialog.
 * @param {import("../../core/page.js").Page} page
 * @param {Draft} draft
 * @param {string} [editedId] The scheduled push that it replaces.
 */
export function reviewDialog(page, draft, editedId) {
  /** @type {Json} */
  let body = null;
  const check = page.load(loadCheck, { input: () => body });
  // With an A/B test or a holdout, the random assignment decides how many devices are skipped.
  const skipped = () =>
    body?.if_past === "skip" && !body.experiment && !body.holdout_percent ? check.value?.localTime?.passed ?? 0 : 0;
  const reached = () =>
    (check.value?.targeted ?? 0) - (check.value?.launchGroup ?? 0) - (check.value?.holdout ?? 0) - skipped();

  async function send() {
    const { experiment } = body;
    const percent = experiment?.percent ?? check.value?.recommendedPercent;
    // The recommendation changes once this push is sent. A retry must be the same request, or it would be sent too.
    if (draft.test === "message") draft.percent = percent;
    const push = { ...body, experiment: experiment && { ...experiment, percent } };
    await (editedId ? replace(editedId, push) : start(push));
  }

  /** @param {string} pushId @param {Json} push */
  async function replace(pushId, push) {
    await api.put(path`/push/${pushId}`, { body: push });
    page.hasUnsavedWork = () => false;
    go(path`/pushes/${pushId}`);
  }

  /** @param {Json} push */
  async function start(push) {
    const headers = { "Idempotency-Key": keyFor(push, draft) };
    const pushId = await startPush("/push", { body: push, headers });
    storeDraft(Object.assign(draft, blankDraft()));
    go(`/pushes/${pushId}`);
  }

  function content() {
    if (check.value) return summary(body, check.value, reached());
    if (check.error === undefined) {
      return h("p.row", {}, spinner("Counting"), "Counting the devices that it will reach…");
    }
    return notice(
      "bad",
      messageOf(check.error),
      button("Try again", { class: "small", onclick: () => check.reload() }),
    );
  }

  /** @param {Json} push */
  return (push) => {
    const verb = push.push_time ? "Schedule" : "Send";
    openDialog({
      title: editedId ? "Replace the scheduled push?" : `${verb} this push?`,
      body: content,
      dismissal: "Keep editing",
      action: () => check.value ? `${verb} ${push.push_time ? "for" : "to"} ${counted(reached(), "device")}` : verb,
      // A later push may find devices that are not there yet.
      canRun: () => check.value !== undefined && (reached() > 0 || Boolean(push.push_time)),
      run: send,
      onClose: () => body = null,
    });
    body = push;
  };
}

/** @param {AbortSignal} signal @param {Json} body @returns {Promise<Check>} */
async function loadCheck(signal, body) {
  const saved = body.audience_id &&
    await api.get(path`/push_audiences/${body.audience_id}`, { signal });
  return { ...await api.post("/push/preview", { body, signal }), where: saved?.query };
}

/** The same push keeps its key, so that trying again after a lost reply sends it once. @param {Json} push @param {Draft} draft */
function keyFor(push, draft) {
  const text = JSON.stringify(push);
  if (draft.attempt.request !== text) {
    draft.attempt = { request: text, key: `console-${crypto.getRandomValues(new Uint32Array(4)).join("-")}` };
  }
  return draft.attempt.key;
}

/** @param {Json} body @param {Check} check @param {number} reached */
function summary(body, check, reached) {
  const { launchGroup, holdout, warnings, where } = check;
  const { b, percent = check.recommendedPercent } = body.experiment ?? {};
  const sentence = h(
    "p",
    {},
    body.push_time ? "As things stand, it will reach " : "It will reach ",
    h("b", {}, counted(reached, "device")),
    launchGroup ? `, and ${number(launchGroup)} more when you launch a variant.` : ".",
    holdout ? ` A holdout of ${counted(holdout, "device")} gets nothing.` : null,
  );
  return [
    sentence,
    policyNotice(check),
    warnings.map((warning) => notice("warn", warning)),
    facts([
      ["Name", body.name],
      ...planFacts({ where, ...body }),
      ["A/B test", b?.data && `${percent}% of the audience`],
      ["Time A", b?.push_time && pushTimeText(body.push_time)],
      ["Time B", b?.push_time && pushTimeText(b.push_time)],
    ]),
    allMessages(body),
    facts(messageFacts(body)),
    h("details", {}, h("summary", {}, "The request"), code(body)),
  ];
}

/** @param {Check} check */
function policyNotice({ policy }) {
  const sentences = [
    policy?.capped && `A cap would stop it for ${counted(policy.capped, "device")}.`,
    policy?.held && `It would wait for quiet hours to end on ${counted(policy.held, "device")}.`,
  ].filter(Boolean);
  return sentences.length > 0 && notice("info", sentences.join(" "));
}
