import { api, path } from "../../core/api.js";
import { link } from "../../core/page.js";
import { session } from "../../core/session.js";
import { h } from "../../core/view.js";
import { button } from "../../ui/controls.js";
import { isEveryone } from "../../ui/filter/clauses.js";
import { card, empty, header, loaded } from "../../ui/layout.js";
import { openDialog } from "../../ui/overlays.js";
import { credentialsAdvice } from "../overview/next-step.js";
import { awaitsAudience } from "../pushes/report.js";
import { audienceCard, loadReach } from "./audience.js";
import { deliveryCard } from "./delivery.js";
import { blankDraft, messageProblem, problemOf, requestOf, storedDraft, storeDraft } from "./draft.js";
import { draftOfRequest } from "./from-request.js";
import { goalCard } from "./goal.js";
import { localTimeAdvice } from "./local-time.js";
import { messageCard } from "./message.js";
import { previewCard } from "./preview.js";
import { reviewDialog } from "./review.js";
import { Sample } from "./sample.js";
import { testCard } from "./ab-test.js";
import { testSendDialog } from "./test-send.js";

/** @import { Page } from "../../core/page.js" */
/** @import { Draft } from "./draft.js" */

/** @type {import("../../core/page.js").PageSetup} */
export function composePage(page) {
  if (!session.hasCredentials) {
    return () => [header("Compose"), card({}, empty("lock", "Add your push credentials first", credentialsAdvice))];
  }
  const draft = draftFor(page);
  const form = pushForm(page, draft);
  return () => {
    storeDraft(draft);
    const startOver = button("Start over", { class: "quiet", icon: "undo", onclick: () => askToStartOver(page) });
    return [header("Compose", { actions: startOver }), form()];
  };
}

/** Edits a scheduled push, and leaves the stored draft alone. @type {import("../../core/page.js").PageSetup} */
export function editPushPage(page) {
  const route = path`/push/${page.id}`;
  const back = link(path`/pushes/${page.id}`);
  const form = page.load(async (signal) => {
    const [report, request] = await Promise.all([api.get(route, { signal }), api.get(`${route}/request`, { signal })]);
    if (!awaitsAudience(report) || request.launchOf) {
      const explanation = "A push can be edited only while it is scheduled, and its audience has not been taken.";
      return () =>
        card({}, empty("lock", "This push cannot be edited", explanation, button("See the push", { href: back })));
    }
    const draft = await draftOfRequest(request, signal);
    const original = JSON.stringify(draft);
    page.hasUnsavedWork = () => JSON.stringify(draft) !== original;
    return pushForm(page, draft, page.id);
  });
  const lead = "It stays scheduled as it was until you save.";
  return () => [header("Edit push", { back: [back, "Push"], lead }), loaded(form, (view) => view())];
}

/** @param {Page} page @param {Draft} draft @param {string} [editedId] The push that it replaces. */
function pushForm(page, draft, editedId) {
  /** Which language is being written, and previewed. */
  const shown = { locale: "" };
  const reach = loadReach(page, draft);
  const sample = new Sample(page, draft);
  const audience = audienceCard(page, draft, reach);
  const message = messageCard(page, draft, shown, sample);
  const preview = previewCard(page, draft, shown, sample);
  const localTime = localTimeAdvice(page, draft);
  const review = reviewDialog(page, draft, editedId);
  const sendTest = testSendDialog(page, draft);

  function sendCard() {
    const problem = problemOf(draft) ?? localTime.problem() ?? preview.problem();
    const percent = draft.percent ?? (reach.isStale ? undefined : reach.value?.recommendedPercent);
    const onclick = () => review(requestOf(draft, percent));
    const label = editedId ? "Review and save" : "Review and send";
    return card(
      { class: "send" },
      button(label, { class: "primary", icon: "send", disabled: Boolean(problem), onclick }),
      button("Send a test to one device", { disabled: Boolean(messageProblem(draft)), onclick: sendTest }),
      h("p.hint", { role: "status" }, problem ?? `Nothing is ${editedId ? "changed" : "sent"} until you confirm.`),
    );
  }

  return () =>
    h(
      "div.with-aside",
      {},
      h(
        "div.stack",
        {},
        audience(),
        testCard(draft, reach),
        message(),
        goalCard(page, draft, reach.isStale ? undefined : reach.value),
        deliveryCard(draft, localTime.view()),
      ),
      h("div.stack.sticky", {}, preview.view(), sendCard()),
    );
}

/** The stored draft, with the audience that the link names. @param {Page} page @returns {Draft} */
function draftFor(page) {
  const { audience, channel } = page.query;
  const where = page.jsonQuery("where");
  const draft = storedDraft();
  if (channel) Object.assign(draft, { target: "channels", channels: [channel] });
  if (audience) Object.assign(draft, { target: "saved", audienceId: audience });
  if (where) Object.assign(draft, isEveryone(where) ? { target: "everyone" } : { target: "filter", where });
  // From here on the draft holds it, and a reload must not undo an edit.
  page.setQuery({ audience: null, channel: null, where: null });
  return draft;
}

/** @param {Page} page */
function askToStartOver(page) {
  openDialog({
    title: "Start over?",
    body: () => "This clears the audience, the message and the schedule.",
    action: () => "Clear the draft",
    isDangerous: true,
    run: () => {
      storeDraft(blankDraft());
      page.end();
    },
  });
}
