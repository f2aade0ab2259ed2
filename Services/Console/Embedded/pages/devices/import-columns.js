// Which field each column of an imported sheet fills.

import { h } from "../../core/view.js";
import { button, input, select } from "../../ui/controls.js";
import { card } from "../../ui/layout.js";
import { missing } from "./common.js";

/** @import { Choice } from "../../ui/controls.js" */
/**
 * As the server reads it. A `field` that is null leaves the column out.
 * @typedef {object} Column
 * @property {string} heading
 * @property {string[]} cells
 * @property {string | null} field
 * @property {boolean} isNew
 * @property {string} [type]
 * @property {string} [suggestion]
 */
/** What the user has set. @typedef {{field: string | null, isNew: boolean, type?: string}} Target */

const types = ["String", "Number", "Boolean", "Date", "Array", "Object", "GeoPoint"];
/** Neither can be a field's name. */
const leaveOut = "-";
const newField = "+";

export class ColumnChoices {
  /** By heading. @type {Map<string, Target>} */
  #targets = new Map();

  get isChanged() {
    return this.#targets.size > 0;
  }

  /** The keys `columns` and `types` of an import. */
  get request() {
    const targets = [...this.#targets];
    return {
      columns: Object.fromEntries(targets.map(([heading, { field }]) => [heading, field])),
      types: Object.fromEntries(targets.flatMap(([heading, { type }]) => type ? [[heading, type]] : [])),
    };
  }

  /** @param {Column[]} columns @param {string[]} fields Those of the schema. @param {string} lead */
  card(columns, fields, lead) {
    return card({ title: "Columns", lead }, h("div.mapping", {}, columns.map((column) => this.#row(column, fields))));
  }

  /** @param {Column} column @param {string[]} fields */
  #row(column, fields) {
    const { heading, cells, suggestion } = column;
    const target = this.#targets.get(heading) ?? { field: column.field, isNew: column.isNew };
    const set = (/** @type {Target} */ target) => this.#targets.set(heading, target);
    const names = new Set(target.isNew || target.field === null ? fields : [...fields, target.field]);
    /** @type {Choice[]} */
    const choices = [[leaveOut, "Leave out"], [newField, "New field"], ...choicesOf([...names].sort())];
    const choose = (/** @type {string} */ choice) => set(targetOf(choice, heading));
    const offer = suggestion && target.isNew &&
      button(`Use ${suggestion}`, { class: "small", onclick: () => choose(suggestion) });
    return h(
      "div",
      { role: "group", "aria-label": heading },
      h(
        "div",
        {},
        h("b.clip", { title: heading }, heading),
        h("p.hint.clip", {}, cells.length ? cells.join(" · ") : missing("Empty in the first rows")),
      ),
      select(target.isNew ? newField : target.field ?? leaveOut, choose, choices, { "aria-label": "Field" }),
      h("div.new-field", {}, target.isNew && newFieldView(target, column.type, set), offer),
    );
  }
}

/** @param {Target} target @param {string | undefined} guess @param {(target: Target) => unknown} set */
function newFieldView(target, guess, set) {
  const type = target.type ?? guess ?? "String";
  const pointerClass = /^Pointer<(.*)>$/s.exec(type)?.[1];
  const kinds = new Set([...types, "Pointer", ...pointerClass === undefined ? [type] : []]);
  const setType = (/** @type {string} */ type) => set({ ...target, type });
  const code = { spellcheck: "false", autocapitalize: "off" };
  return [
    input(target.field ?? "", (field) => set({ ...target, field }), { "aria-label": "Name", ...code }),
    select(
      pointerClass === undefined ? type : "Pointer",
      (kind) => setType(kind === "Pointer" ? "Pointer<_User>" : kind),
      choicesOf([...kinds]),
      { "aria-label": "Type" },
    ),
    pointerClass !== undefined &&
    input(pointerClass, (name) => setType(`Pointer<${name}>`), { "aria-label": "Class", ...code }),
  ];
}

/** @param {string} choice @param {string} heading @returns {Target} */
function targetOf(choice, heading) {
  if (choice !== newField) return { field: choice === leaveOut ? null : choice, isNew: false };
  const words = heading.match(/[A-Za-z0-9]+/g)?.map((word) => word[0].toUpperCase() + word.slice(1)) ?? [];
  return { field: words.join("").replace(/^[A-Z]+/, (start) => start.toLowerCase()), isNew: true };
}

/** @param {string[]} names @returns {Choice[]} */
function choicesOf(names) {
  return names.map((name) => [name, name]);
}
