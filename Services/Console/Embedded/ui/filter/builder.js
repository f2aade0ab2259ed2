// Edits a `where` as rows of conditions, or as JSON where rows cannot say it.

import { messageOf } from "../../core/api.js";
import { parseObject } from "../../core/json.js";
import { h } from "../../core/view.js";
import { button, field, select, textArea } from "../controls.js";
import { notice } from "../layout.js";
import { behaviourView } from "./behaviour-view.js";
import { newBehaviourRow } from "./behaviour.js";
import { isEveryone } from "./clauses.js";
import { newRow, rowView } from "./row-view.js";
import { conditionsOf, constraintOf, whereOf } from "./rows.js";
import { schemaOf } from "./vocabulary.js";

/** @import { Json } from "../../core/api.js" */
/** @import { Page } from "../../core/page.js" */
/** @import { AnyRow, Conditions } from "./rows.js" */
/** @import { Column } from "./vocabulary.js" */

/** @type {WeakMap<AnyRow, string>} */
const ids = new WeakMap();
let lastId = 0;

export class FilterBuilder {
  #page;
  #onChange;
  #offersBehaviour;
  #columns;
  /** Null while it is edited as JSON. @type {Conditions | null} */
  #conditions;
  #json;
  /** The `where` as it was written, until a row changes: rows may write the same filter differently. @type {Json} */
  #written;
  /** @type {AnyRow | undefined} */
  #addedRow;

  /**
   * @param {Page} page
   * @param {Json} [where]
   * @param {{onChange?: () => unknown, offersBehaviour?: boolean, columns?: Map<string, Column>}} [options] `onChange`
   *   is called after each edit. `columns` are those of the class, unless the filter is on installations.
   */
  constructor(page, where = {}, { onChange = () => {}, offersBehaviour = true, columns } = {}) {
    this.#page = page;
    this.#onChange = onChange;
    this.#offersBehaviour = offersBehaviour;
    this.#columns = columns;
    this.#written = isEveryone(where) ? {} : where;
    this.#conditions = conditionsOf(this.#written);
    this.#json = JSON.stringify(this.#written, null, 2);
  }

  /** Null while a condition is incomplete or invalid. @returns {Record<string, Json> | null} */
  get where() {
    return this.#conditions ? this.#written ?? whereOf(this.#conditions) : parseObject(this.#json);
  }

  view() {
    const conditions = this.#conditions;
    return h(
      "div.filter",
      { role: "group", "aria-label": "Filter" },
      conditions ? this.#rowsView(conditions) : this.#jsonView(),
      h("div.row", {}, conditions ? this.#addButtons(conditions) : this.#jsonHint(), this.#modeButton()),
    );
  }

  /** @param {() => unknown} change */
  #editRows(change) {
    change();
    this.#written = undefined;
    this.#onChange();
  }

  /** @param {Conditions} conditions */
  #rowsView(conditions) {
    const { rows } = conditions;
    const schema = this.#columns ? null : schemaOf(this.#page);
    const retry = button("Try again", { class: "small", onclick: () => schema?.reload() });
    const match = select(
      conditions.match,
      (match) => this.#editRows(() => conditions.match = match),
      [["all", "all"], ["any", "any"]],
      { "aria-label": "Match" },
    );
    return [
      rows.length > 0 && schema?.error !== undefined &&
      notice("bad", `The fields could not be loaded. ${messageOf(schema.error)}`, retry),
      rows.length > 1 && h("div.match", {}, "Match", match, "of these conditions"),
      rows.map((row) => this.#rowView(row, rows)),
    ];
  }

  /** @param {AnyRow} row @param {AnyRow[]} rows */
  #rowView(row, rows) {
    const id = ids.get(row) ?? `condition-${++lastId}`;
    ids.set(row, id);
    /** @type {import("./row-view.js").RowContext<AnyRow>} */
    const context = {
      page: this.#page,
      id,
      label: `Condition ${rows.indexOf(row) + 1}`,
      takesFocus: row === this.#addedRow,
      change: (changes) => this.#editRows(() => Object.assign(row, changes)),
      remove: (button) => {
        /** @type {HTMLElement} */ (button.closest(".filter")?.querySelector(".add")).focus();
        this.#editRows(() => rows.splice(rows.indexOf(row), 1));
      },
    };
    return "event" in row ? behaviourView(row, context) : rowView(row, context, this.#columns);
  }

  /** @param {Conditions} conditions */
  #addButtons({ rows }) {
    /** @param {AnyRow} row */
    const add = (row) => this.#editRows(() => rows.push(this.#addedRow = row));
    const [name, column] = [...this.#columns ?? []][0] ?? ["channels", { type: "Array" }];
    const addCondition = () => add(newRow(name, column));
    return [
      button("Add condition", { class: "small add", icon: "plus", onclick: addCondition }),
      this.#offersBehaviour &&
      button("Add behaviour", { class: "small", icon: "plus", onclick: () => add(newBehaviourRow()) }),
    ];
  }

  #jsonView() {
    /** @param {string} text */
    const set = (text) => {
      this.#json = text;
      this.#onChange();
    };
    const rows = Math.min(Math.max(this.#json.split("\n").length, 4), 14);
    const editor = textArea(this.#json, set, { class: "mono", rows, spellcheck: "false", autocapitalize: "off" });
    return field("Filter as JSON", editor, {
      problem: this.where ? null : 'Enter an object, such as {"channels": "news"}.',
    });
  }

  #jsonHint() {
    return this.where && !conditionsOf(this.where) && h("p.hint.fill", {}, "Only JSON can express this filter.");
  }

  #modeButton() {
    const conditions = this.#conditions;
    return button(conditions ? "Edit as JSON" : "Edit as conditions", {
      class: "small quiet end",
      disabled: !conditions && !conditionsOf(this.where),
      onclick: () => conditions ? this.#showJson(conditions) : this.#showRows(),
    });
  }

  /** Rows that are incomplete have no JSON, so they are dropped. @param {Conditions} conditions */
  #showJson({ rows, match }) {
    const where = this.where ?? whereOf({ rows: rows.filter((row) => constraintOf(row) !== undefined), match });
    this.#json = JSON.stringify(where, null, 2);
    this.#conditions = null;
    this.#onChange();
  }

  #showRows() {
    this.#written = this.where;
    this.#conditions = conditionsOf(this.#written);
  }
}
