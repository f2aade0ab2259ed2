// The dialog that starts an experiment.

import { api } from "../../../core/api.js";
import { shortened } from "../../../core/format.js";
import { h } from "../../../core/view.js";
import { field, input, select } from "../../../ui/controls.js";
import { FilterBuilder } from "../../../ui/filter/builder.js";
import { loaded, notice } from "../../../ui/layout.js";
import { openDialog } from "../../../ui/overlays.js";
import { eventFields, eventFormOf, hasFaultyDimensions, trackedEventOf } from "../../../ui/tracked-event.js";
import { typeOf, ValueEditor } from "../../../ui/value-editor.js";
import { isSame, loadNewest } from "../model.js";
import { VersionNote } from "../note.js";
import { experimentLink, hasConditions } from "../parts.js";
import { valueProblem } from "../writing.js";

/** @import { Page } from "../../../core/page.js" */
/** @import { Parameters, Version } from "../model.js" */

const maxPercent = 50;

/** Returns the function that opens the dialog. @param {Page} page */
export function startDialog(page) {
  let isOpen = false;
  const form = page.load(async (signal) => new ExperimentForm(page, await loadNewest(signal)), {
    input: () => isOpen || null,
  });
  return () => {
    openDialog({
      title: "Start an experiment",
      isWide: true,
      body: () => loaded(form, (current) => current.view()),
      action: () => "Start the experiment",
      canRun: () => form.value?.problem === null,
      run: async () => {
        const { objectId } = await api.post("/config/experiments", { body: form.value?.request() });
        location.hash = experimentLink(objectId);
      },
      onClose: () => isOpen = false,
    });
    isOpen = true;
  };
}

class ExperimentForm {
  #page;
  /** Those that are no secret, and have no experiment. @type {Parameters} */
  #parameters;
  #name = "";
  #value = new ValueEditor(undefined);
  #percentText = "10";
  #filter;
  #goal = eventFormOf();
  #guard = eventFormOf();
  #note = new VersionNote();

  /** @param {Page} page @param {Version} config */
  constructor(page, { parameters, experiments }) {
    this.#page = page;
    this.#parameters = new Map(
      [...parameters].filter(([name, { masterKeyOnly }]) => !masterKeyOnly && !experiments.has(name)),
    );
    this.#filter = new FilterBuilder(page, {}, { offersBehaviour: false });
  }

  /** The first thing that is missing or wrong, if any. */
  get problem() {
    const value = this.#value.value;
    const current = this.#parameters.get(this.#name);
    if (!current) return "Choose a parameter.";
    if (value === undefined) return "Correct the new value.";
    if (isSame(value, current.value) && !current.rules.length) return "Give a value other than today's.";
    if (!this.#percent) return "Correct the share of devices.";
    if (this.#filter.where === null) return "Complete the filter.";
    if (!trackedEventOf(this.#goal) && !trackedEventOf(this.#guard)) return "Name a goal, a guard or both.";
    if ([this.#goal, this.#guard].some(hasFaultyDimensions)) return "Complete the events' dimensions.";
    return valueProblem(value);
  }

  /** The body of `POST /config/experiments`, for a form without a problem. */
  request() {
    const { where } = this.#filter;
    return {
      parameter: this.#name,
      value: this.#value.value,
      percent: this.#percent,
      where: hasConditions(where) ? where : undefined,
      goal: trackedEventOf(this.#goal),
      guard: trackedEventOf(this.#guard),
      ...this.#note.take(),
    };
  }

  view() {
    if (!this.#parameters.size) {
      return notice("info", "Publish a parameter first. It must be no secret, and have no experiment running.");
    }
    /** @type {import("../../../ui/controls.js").Choice[]} */
    const choices = [...this.#parameters.keys()].map((name) => [name, shortened(name, 80)]);
    const current = this.#parameters.get(this.#name);
    const hint = current && h("span.wrap", {}, `Its value today is ${shortened(JSON.stringify(current.value), 120)}.`);
    return [
      field("Parameter", select(this.#name, (name) => this.#pick(name), [["", "Choose…"], ...choices]), { hint }),
      current && [
        this.#value.view("New value"),
        typeOf(this.#value.value ?? current.value) !== typeOf(current.value) &&
        notice("warn", "The new value has another type. Make sure that your apps can read it."),
        this.#shareField(),
        h(
          "div.field",
          {},
          h("span.label", {}, hasConditions(this.#filter.where) ? "Among the devices that match" : "Among all devices"),
          this.#filter.view(),
        ),
        this.#eventFields(),
        this.#note.view(),
        h("p.hint", { role: "status" }, this.problem ?? "Devices get the new value at their next read of the config."),
      ],
    ];
  }

  /** Null unless it is in range. */
  get #percent() {
    const percent = Number(this.#percentText);
    return percent > 0 && percent <= maxPercent ? percent : null;
  }

  /** @param {string} name */
  #pick(name) {
    this.#name = name;
    this.#value = new ValueEditor(this.#parameters.get(name)?.value);
  }

  #shareField() {
    /** @param {string} text */
    const set = (text) => this.#percentText = text;
    const slider = input(String(this.#percent ?? 1), set, {
      type: "range",
      min: 1,
      max: maxPercent,
      "aria-label": "Share",
    });
    const exact = input(this.#percentText, set, { inputmode: "decimal", "aria-label": "Percent" });
    return h(
      "div.field",
      { class: !this.#percent && "invalid" },
      h("span.label", {}, "Share of devices that get it"),
      h("div.rollout", {}, slider, exact, h("span.muted", {}, "%")),
      this.#percent
        ? h("p.hint", {}, "As many others keep today's value, and are compared with them.")
        : h("p.problem", { role: "alert" }, `Enter a share above 0, and up to ${maxPercent}.`),
    );
  }

  #eventFields() {
    return [
      eventFields(this.#page, this.#goal, {
        id: "goal",
        label: "Goal event",
        placeholder: "Such as Paid",
        hint: "It should become more common.",
      }),
      eventFields(this.#page, this.#guard, {
        id: "guard",
        label: "Guard event",
        placeholder: "Such as Crash",
        hint: "If it clearly becomes more common, Belfry rolls the value back by itself.",
      }),
    ];
  }
}
