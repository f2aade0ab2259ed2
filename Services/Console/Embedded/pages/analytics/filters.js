// A report's filters on an event's dimensions, and the dialog that adds one.

import { api } from "../../core/api.js";
import { h } from "../../core/view.js";
import { button, checkbox, chip, field, input, select, suggestions } from "../../ui/controls.js";
import { openDialog } from "../../ui/overlays.js";
import { dimensionName, otherKey, valueName } from "./parts.js";
import { whereWithout } from "./query.js";

/** @import { Page } from "../../core/page.js" */
/** @import { Where } from "./query.js" */
/** @import { Range } from "./range.js" */
/** @import { Series } from "./report.js" */
/** @typedef {Range & {event: string, by?: string, where?: Where, tz: string}} Query */
/** @typedef {(where: Where | undefined) => unknown} WhereSetter */
/** @typedef {{query: Query, dimension: string, value: string, isAbsent: boolean}} Form */

const maxSuggestions = 100;

export class Filters {
  /** @type {Form | null} */
  #form = null;
  #values;

  /** @param {Page} page */
  constructor(page) {
    this.#values = page.load(frequentValues, {
      input: () => this.#form && { query: this.#form.query, dimension: this.#form.dimension },
    });
  }

  /** @param {Query} query @param {string[]} dimensions @param {WhereSetter} set */
  view(query, dimensions, set) {
    const chips = Object.entries(query.where ?? {}).map(([dimension, value]) => {
      const label = [`${dimensionName(dimension)} is `, h("b", {}, valueName(dimension, value))];
      return chip(
        label,
        `the filter on ${dimensionName(dimension)}`,
        () => set(whereWithout(query.where, dimension)),
      );
    });
    const onclick = () => this.#open(query, dimensions, set);
    return [chips, button("Add filter", { icon: "filter", class: "small", disabled: !dimensions.length, onclick })];
  }

  /** @param {Query} query @param {string[]} dimensions @param {WhereSetter} set */
  #open(query, dimensions, set) {
    const form = { query, dimension: query.by ?? dimensions[0], value: "", isAbsent: false };
    openDialog({
      title: "Add a filter",
      body: () => this.#fields(form, dimensions),
      action: () => "Apply",
      canRun: () => form.isAbsent || form.value !== "",
      run: () => set({ ...query.where, [form.dimension]: form.isAbsent ? null : form.value }),
      onClose: () => this.#form = null,
    });
    this.#form = form;
  }

  /** @param {Form} form @param {string[]} dimensions */
  #fields(form, dimensions) {
    const values = !this.#values.isStale && this.#values.value || [];
    /** @param {string} dimension */
    const pick = (dimension) => Object.assign(form, { dimension, value: "" });
    const props = {
      list: "dimension-values",
      disabled: form.isAbsent,
      placeholder: values[0] && `Such as ${values[0]}`,
    };
    return [
      field("Dimension", select(form.dimension, pick, dimensions.map((name) => [name, dimensionName(name)]))),
      field("Value", input(form.value, (value) => form.value = value, props)),
      suggestions("dimension-values", values),
      checkbox("Only events without this dimension", form.isAbsent, (isAbsent) => form.isAbsent = isAbsent),
    ];
  }
}

/**
 * By day or longer and unfiltered, which the server answers from its rollups.
 * @param {AbortSignal} signal
 * @param {{query: Query, dimension: string}} input
 */
async function frequentValues(signal, { query: { event, from, to, tz, step, last }, dimension }) {
  const range = step === "minute" || step === "hour" ? { from, to, tz } : { from, to, tz, step, last };
  const query = { event, ...range, by: dimension, limit: maxSuggestions };
  /** @type {{series: Series[]}} */
  const { series } = await api.get("/analytics/series", { query, signal });
  return series.flatMap(({ key }) => key && key !== otherKey ? [key] : []);
}
