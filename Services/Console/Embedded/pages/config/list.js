// A searchable table of parameters: the newest with their draft, or those of an earlier version.

import { counted, dateTime, shortened, text } from "../../core/format.js";
import { h } from "../../core/view.js";
import { input } from "../../ui/controls.js";
import { icon } from "../../ui/icons.js";
import { badge, code, empty, facts, table } from "../../ui/layout.js";
import { openDialog } from "../../ui/overlays.js";
import { typeOf } from "../../ui/value-editor.js";
import { PagedList } from "./paged-list.js";
import { experimentLink, ruleText, secretBadge } from "./parts.js";
import { mask } from "./secrets.js";

/** @import { Json } from "../../core/api.js" */
/** @import { Page } from "../../core/page.js" */
/** @import { Child } from "../../core/view.js" */
/** @import { Parameter, RunningExperiment } from "./model.js" */
/** @import { Secrets } from "./secrets.js" */
/** @typedef {Map<string, RunningExperiment>} Experiments */
/** @typedef {[name: string, parameter: Parameter]} Row */
/** @typedef {{open: (name: string) => void, marks: (name: string) => Child, tools: (name: string) => Child}} Editing */

export class ParameterList {
  #page;
  #secrets;
  #editing;
  #pagedList = new PagedList(100);

  /** @param {Page} page @param {Secrets} secrets @param {Editing} [editing] */
  constructor(page, secrets, editing) {
    this.#page = page;
    this.#secrets = secrets;
    this.#editing = editing;
  }

  search() {
    const props = {
      type: "search",
      class: "parameter-search",
      "aria-label": "Search parameters",
      placeholder: "Search",
    };
    return input(this.#page.query.q ?? "", (q) => this.#page.setQuery({ q }), props);
  }

  /** @param {Row[]} rows @param {Experiments} experiments */
  view(rows, experiments) {
    const wanted = (this.#page.query.q ?? "").trim().toLowerCase();
    const found = wanted ? rows.filter((row) => this.#searchText(row).toLowerCase().includes(wanted)) : rows;
    if (!found.length) return empty("search", "No parameter matches", "Try another part of its name or value.");
    return [
      table(this.#columns(experiments), this.#pagedList.of(found), ([name]) => name),
      this.#pagedList.footer(found.length),
    ];
  }

  /** Hidden values are not searched, since a match would reveal them. @param {Row} row */
  #searchText([name, parameter]) {
    return this.#secrets.hides(name, parameter) ? name : `${name}\n${text(parameter.value)}`;
  }

  /** @param {Experiments} experiments @returns {{title: string, class?: string, cell: (row: Row) => Child}[]} */
  #columns(experiments) {
    return [
      { title: "Name", class: "parameter-name", cell: (row) => this.#name(row, experiments.get(row[0])) },
      { title: "Type", class: "wide-only muted", cell: ([, { value }]) => typeOf(value) },
      { title: "Value", class: "grow parameter-value", cell: (row) => this.#value(row) },
      {
        title: "Actions",
        class: "tools",
        cell: ([name, parameter]) => [
          this.#secrets.toggle(name, parameter),
          // The whole row opens the editor, so this only shows that it does.
          this.#editing && [h("span.edit-mark.wide-only", {}, icon("edit")), this.#editing.tools(name)],
        ],
      },
    ];
  }

  /** @param {Row} row @param {RunningExperiment} [experiment] */
  #name([name, parameter], experiment) {
    const onclick = () => this.#editing ? this.#editing.open(name) : this.#inspect([name, parameter]);
    return h(
      "div.row",
      {},
      h("button.row-link.mono.clip", { type: "button", onclick }, name),
      this.#secrets.has(name, parameter) && secretBadge(),
      parameter.rules.length > 0 && badge("neutral", counted(parameter.rules.length, "rule")),
      experiment &&
        h(
          "a.badge.info",
          { href: experimentLink(experiment.objectId), "aria-label": `Experiment on ${name}` },
          "Experiment",
        ),
      this.#editing?.marks(name),
    );
  }

  /** @param {Row} row */
  #value([name, parameter]) {
    if (this.#secrets.hides(name, parameter)) return mask();
    return parameter.value === ""
      ? h("span.muted", {}, "Empty")
      : h("span.mono", {}, shortened(shortValue(parameter.value), 200));
  }

  /** @param {Row} row */
  #inspect([name, parameter]) {
    const body = () => {
      const isHidden = this.#secrets.hides(name, parameter);
      const rules = parameter.rules.map((rule) => h("li", {}, ruleText(rule, isHidden)));
      const toggle = this.#secrets.toggle(name, parameter);
      return facts([
        ["Type", typeOf(parameter.value)],
        ["Secret", toggle && h("div.row", {}, "Only a master key gets it.", toggle)],
        ["Value", isHidden ? mask() : code(parameter.value)],
        ["Rules", rules.length > 0 && h("ol.rule-list", {}, rules)],
      ]);
    };
    openDialog({ title: shortened(name, 80), body, isWide: true });
  }
}

/** @param {Json} value */
function shortValue(value) {
  if (typeOf(value) === "Date" && Date.parse(value.iso)) return dateTime(value.iso);
  return typeOf(value) === "GeoPoint" ? `${value.latitude}, ${value.longitude}` : text(value);
}
