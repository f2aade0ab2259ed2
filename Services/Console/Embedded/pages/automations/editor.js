// Building an automation, or editing one. Its audience and message are Compose's own cards.

import { api, ApiError, path } from "../../core/api.js";
import { counted, dateTime } from "../../core/format.js";
import { go, link } from "../../core/page.js";
import { session } from "../../core/session.js";
import { h } from "../../core/view.js";
import { button, field, input } from "../../ui/controls.js";
import { knownDimensions } from "../../ui/filter/dimensions.js";
import { card, code, empty, facts, header, loaded, notice } from "../../ui/layout.js";
import { openDialog } from "../../ui/overlays.js";
import { audienceCard, loadReach } from "../compose/audience.js";
import { deliveryOptions, expiryField, paceField } from "../compose/delivery.js";
import { messageProblem, problemOf, requestOf } from "../compose/draft.js";
import { draftOfRequest } from "../compose/from-request.js";
import { goalCard } from "../compose/goal.js";
import { messageCard } from "../compose/message.js";
import { previewCard } from "../compose/preview.js";
import { Sample } from "../compose/sample.js";
import { testSendDialog } from "../compose/test-send.js";
import { deliveryFacts } from "../pushes/details.js";
import { isLocalTime } from "../pushes/if-past.js";
import { allMessages, messageFacts } from "../pushes/message.js";
import { recipes } from "./recipes.js";
import { sentence, triggerFacts } from "./report.js";
import { triggerCard } from "./trigger-card.js";
import { triggerFormOf, triggerOf, triggerProblem } from "./trigger.js";

/** @import { Json } from "../../core/api.js" */
/** @import { Page } from "../../core/page.js" */
/** @import { Draft } from "../compose/draft.js" */
/** @import { Definition } from "./recipes.js" */

/** @type {Definition} */
const blank = { trigger: {}, push: { data: { sound: "default" } } };

/** With an id in its path, it edits that automation. @type {import("../../core/page.js").PageSetup} */
export function automationEditorPage(page) {
  const editedId = page.route === "/automations/new" ? undefined : page.id;
  const heading = editedId
    ? header("Edit automation", { back: [link(path`/automations/${editedId}`), "Automation"] })
    : header("New automation", { back: [link("/automations"), "Automations"] });
  if (session.isReadOnly) {
    return () => [
      heading,
      card({}, empty("lock", "This key cannot change anything", "The page needs the full master key.")),
    ];
  }
  const editor = page.load(async (signal) => {
    /** @type {Definition} */
    const original = editedId
      ? await api.get(path`/automations/${editedId}`, { signal })
      : recipes.get(page.query.recipe ?? "") ?? blank;
    return new AutomationEditor(page, original, await draftOfRequest(original.push, signal), editedId);
  });
  return () => [heading, loaded(editor, (current) => current.view())];
}

class AutomationEditor {
  #page;
  #editedId;
  #name;
  #trigger;
  #draft;
  /** What the form made before any edit. */
  #original;
  #check;
  #reach;
  #sample;
  #cards;

  /** @param {Page} page @param {Definition} original @param {Draft} draft @param {string} [editedId] */
  constructor(page, original, draft, editedId) {
    this.#page = page;
    this.#editedId = editedId;
    this.#name = original.name ?? "";
    this.#trigger = triggerFormOf(original.trigger);
    this.#draft = draft;
    this.#original = this.#definition;
    const state = () => JSON.stringify([this.#name, this.#trigger, draft]);
    const stateAtStart = state();
    page.hasUnsavedWork = () => state() !== stateAtStart;
    this.#check = page.load(checkTrigger, { input: () => triggerOf(this.#trigger), delay: 300 });
    this.#sample = new Sample(page, draft, () => this.#isEvent ? this.#eventDimensions : null);
    this.#reach = loadReach(page, draft);
    const shown = { locale: "" };
    this.#cards = {
      trigger: triggerCard(page, this.#trigger, { canChangeKind: !editedId }),
      audience: audienceCard(page, draft, this.#reach),
      message: messageCard(page, draft, shown, this.#sample),
      preview: previewCard(page, draft, shown, this.#sample),
      sendTest: testSendDialog(page, draft),
    };
  }

  view() {
    const { trigger, audience, message, preview } = this.#cards;
    const lead = this.#isEvent
      ? "Of these, only a device that sends the event gets the push."
      : "Taken anew for each run.";
    return h(
      "div.with-aside",
      {},
      h(
        "div.stack",
        {},
        this.#nameCard(),
        trigger(this.#triggerAdvice()),
        audience(lead),
        message(),
        goalCard(this.#page, this.#draft),
        this.#deliveryCard(),
      ),
      h("div.stack.sticky", {}, preview.view(), this.#saveCard()),
    );
  }

  get #isEvent() {
    return this.#trigger.kind === "event";
  }

  /** Those that the trigger names count too, since the app may not have sent the event yet. */
  get #eventDimensions() {
    const { event, key, dimensions } = this.#trigger;
    return [...new Set([...knownDimensions(this.#page, event), key.trim(), ...dimensions.map(({ name }) => name)])];
  }

  /** Its trigger is null while that has a problem. */
  get #definition() {
    // An event's push goes to one device, so it has no pace.
    const draft = this.#isEvent ? { ...this.#draft, rate: "" } : this.#draft;
    const push = requestOf(draft, draft.percent ?? undefined);
    if (this.#isEvent && draft.target === "everyone") delete push.where;
    return { name: this.#name.trim(), trigger: triggerOf(this.#trigger), push };
  }

  get #losesResults() {
    const [before, after] = [this.#original, this.#definition].map(({ push }) =>
      JSON.stringify([push.goal, push.holdout_percent])
    );
    return Boolean(this.#editedId && this.#original.push.goal) && before !== after;
  }

  #nameCard() {
    const definition = this.#definition;
    const name = input(this.#name, (text) => this.#name = text, {
      maxlength: 200,
      placeholder: "Such as Abandoned cart",
    });
    return card({}, field("Name", name), definition.trigger && h("p.sentence", {}, sentence(definition)));
  }

  #triggerAdvice() {
    const { refusal, nextRuns } = this.#check.value ?? {};
    if (refusal) return notice("bad", refusal);
    const times = nextRuns?.slice(0, 3).map((time) => h("p", {}, runTimeText(time)));
    return times && facts([["Next runs", times]]);
  }

  #deliveryCard() {
    const draft = this.#draft;
    return card(
      { title: "Delivery" },
      h("div.columns", {}, expiryField(draft), !this.#isEvent && paceField(draft)),
      deliveryOptions(draft),
    );
  }

  #saveCard() {
    const problem = triggerProblem(this.#trigger) ?? (this.#check.value?.refusal && "Correct the trigger.") ??
      problemOf(this.#draft) ?? this.#cards.preview.problem() ?? (this.#name.trim() ? null : "Give it a name.");
    const label = this.#editedId ? "Review and save" : "Review and start";
    return card(
      { class: "send" },
      button(label, { class: "primary", icon: "bolt", disabled: Boolean(problem), onclick: () => this.#review() }),
      // A test has no event to take values from.
      this.#sample.usedDimensions.length === 0 && button("Send a test to one device", {
        disabled: Boolean(messageProblem(this.#draft)),
        onclick: this.#cards.sendTest,
      }),
      h("p.hint", { role: "status" }, problem ?? "Nothing changes until you confirm."),
    );
  }

  #review() {
    const definition = this.#definition;
    const { push } = definition;
    const effect = this.#editedId
      ? this.#isEvent
        ? "Devices that are waiting keep their times, and get the new push."
        : "The schedule goes on from now."
      : this.#isEvent && "Only events from now on count.";
    openDialog({
      title: this.#editedId ? "Save this automation?" : "Start this automation?",
      body: () => [
        h("p.sentence", {}, sentence(definition)),
        !this.#isEvent && this.#runSize(),
        allMessages(push),
        facts([["Name", definition.name], ...triggerFacts(definition), ...messageFacts(push), ...deliveryFacts(push)]),
        effect && notice("info", effect),
        this.#losesResults && notice("warn", "With another goal or holdout, the results so far are dropped."),
        h("details", {}, h("summary", {}, "The request"), code(definition)),
      ],
      dismissal: "Keep editing",
      action: () => this.#editedId ? "Save the automation" : "Start the automation",
      run: () => this.#save(definition),
    });
  }

  #runSize() {
    const { value, isStale } = this.#reach;
    return value && !isStale &&
      h(
        "p",
        {},
        "As things stand, each run will reach ",
        h("b", {}, counted(value.targeted - (value.holdout ?? 0), "device")),
        ".",
      );
  }

  /** An edit writes only the parts that have changed. @param {Definition} definition */
  async #save(definition) {
    /** @type {Json} */
    const original = this.#original;
    const changes = Object.entries(definition).filter(([key, part]) =>
      JSON.stringify(part) !== JSON.stringify(original[key])
    );
    const { objectId } = this.#editedId
      ? await api.put(path`/automations/${this.#editedId}`, { body: Object.fromEntries(changes) })
      : await api.post("/automations", { body: definition });
    this.#page.hasUnsavedWork = () => false;
    go(path`/automations/${objectId}`);
  }
}

/**
 * Asks with a placeholder push, so that any refusal is the trigger's.
 * @param {AbortSignal} signal
 * @param {Json} trigger
 * @returns {Promise<{refusal?: string, nextRuns?: string[]}>}
 */
async function checkTrigger(signal, trigger) {
  try {
    return await api.post("/automations/preview", {
      body: { trigger, push: { where: {}, data: { alert: "…" } } },
      signal,
    });
  } catch (error) {
    if (error instanceof ApiError && error.code === 115) return { refusal: error.message };
    throw error;
  }
}

/** @param {string} time */
function runTimeText(time) {
  return isLocalTime(time) ? dateTime(`${time}Z`, "UTC") : `${dateTime(time)} your time`;
}
