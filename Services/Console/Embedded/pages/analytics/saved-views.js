// Queries that are saved on the server under a name.

import { api, path } from "../../core/api.js";
import { link } from "../../core/page.js";
import { h } from "../../core/view.js";
import { button, field, iconButton, ifWritable, input } from "../../ui/controls.js";
import { card, loaded, table } from "../../ui/layout.js";
import { openDialog, toast } from "../../ui/overlays.js";
import { dimensionName, eventName, valueName } from "./parts.js";
import { filtersOf } from "./query.js";

/** @import { Json } from "../../core/api.js" */
/** @import { Page } from "../../core/page.js" */
/** @import { Query } from "./query.js" */
/** @typedef {{name: string, event: string, by?: string, [parameter: string]: Json}} View */

export class SavedViews {
  #views;

  /** @param {Page} page */
  constructor(page) {
    this.#views = page.load(async (
      signal,
    ) => /** @type {View[]} */ ((await api.get("/analytics/views", { signal })).results));
  }

  /** @param {Query} query */
  saveButton(query) {
    return ifWritable(button("Save view", { icon: "plus", onclick: () => this.#openSave(query) }));
  }

  view() {
    /** @param {View} view */
    const name = (
      view,
    ) => [h("a.row-link.clip", { href: linkTo(view) }, view.name), h("span.hint.clip", {}, summary(view))];
    /** @param {View} view */
    const tools = ({ name }) =>
      ifWritable(iconButton("trash", `Delete ${name}`, { onclick: () => this.#openDelete(name) }));
    const columns = [{ title: "Name", class: "grow", cell: name }, { title: "Actions", class: "tools", cell: tools }];
    const none = h(
      "p.muted",
      {},
      "None yet. A saved view keeps a chart's settings for everyone who uses this console.",
    );
    return card(
      { title: "Saved views", class: "saved-views" },
      loaded(this.#views, (views) => views.length ? table(columns, views, ({ name }) => name) : none),
    );
  }

  /** @param {Query} query */
  #openSave(query) {
    let text = "";
    const isTaken = () => this.#views.value?.some(({ name }) => name === text.trim());
    // A browser treats these names as relative path segments, however they are escaped.
    const problem = () => /^\.\.?$/.test(text.trim()) ? "A name needs more than dots." : null;
    const hint = () => isTaken() ? "This replaces the view of the same name." : summary(query);
    openDialog({
      title: "Save this view",
      body: () =>
        field("Name", input(text, (typed) => text = typed), { hint: h("span.wrap", {}, hint()), problem: problem() }),
      action: () => isTaken() ? "Replace" : "Save",
      canRun: () => text.trim() !== "" && !problem(),
      run: async () => {
        await api.put(path`/analytics/views/${text.trim()}`, { body: query });
        await this.#views.reload();
        toast("The view is saved.");
      },
    });
  }

  /** @param {string} name */
  #openDelete(name) {
    openDialog({
      title: "Delete this view?",
      body: () => h("p.wrap", {}, h("b", {}, name), " will be gone for everyone. Its events stay."),
      action: () => "Delete",
      isDangerous: true,
      run: async () => {
        await api.delete(path`/analytics/views/${name}`);
        await this.#views.reload();
      },
    });
  }
}

/** To the API, a view without a zone is in UTC, and its times can be Parse's Dates. @param {View} view */
function linkTo({ event, by, where, step, last, from, to, measure, of, tz = "UTC" }) {
  return link("/analytics", {
    event,
    by,
    where,
    step,
    last,
    from: from?.iso ?? from,
    to: to?.iso ?? to,
    measure,
    of,
    tz,
  });
}

/** @param {View | Query} view */
function summary({ event, by, where, measure, of }) {
  const filters = filtersOf(where).map(([name, value]) => `${dimensionName(name)} is ${valueName(name, value)}`);
  return [eventName(event), ...of ? [`${measure} of ${of}`] : [], ...by ? [`by ${dimensionName(by)}`] : [], ...filters]
    .join(" · ");
}
