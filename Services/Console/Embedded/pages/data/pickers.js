// Dialogs that choose a row of a class, or whom to give a right.

import { find } from "../../core/api.js";
import { h } from "../../core/view.js";
import { field, input, select } from "../../ui/controls.js";
import { loaded } from "../../ui/layout.js";
import { openDialog, toast } from "../../ui/overlays.js";
import { labelOf } from "./labels.js";
import { classRoute, nounOf, pointerTo } from "./model.js";
import { searchWhere } from "./search.js";

/** @import { Json } from "../../core/api.js" */
/** @import { Choice } from "../../ui/controls.js" */
/** @import { ClassVisit } from "./frame.js" */
/** @import { Pointer, Schema } from "./model.js" */

const maxChoices = 8;

class RowPicker {
  #schema;
  #search = "";
  #chosenId = "";
  #rows;

  /** @param {ClassVisit} visit @param {() => Schema | undefined} schema The class to choose from, if any. */
  constructor({ page }, schema) {
    this.#schema = schema;
    this.#rows = page.load((signal) => this.#find(signal), {
      input: () => schema() ? [schema()?.name, this.#search.trim()] : null,
      delay: 200,
    });
  }

  /** A search with just one result needs no click. @returns {Json} */
  get row() {
    const rows = this.#rows.isStale ? [] : this.#rows.value ?? [];
    const only = this.#search.trim() && rows.length === 1 ? rows[0] : undefined;
    return rows.find(({ objectId }) => objectId === this.#chosenId) ?? only;
  }

  view() {
    const search = input(this.#search, (text) => this.#search = text, { type: "search", spellcheck: "false" });
    return [
      field("Search", search, { hint: "An id, or a part of any text." }),
      loaded(this.#rows, (rows) => this.#choices(rows)),
    ];
  }

  /** @param {AbortSignal} signal */
  async #find(signal) {
    const schema = this.#schema();
    if (!schema) return [];
    const where = await searchWhere(schema, this.#search.trim(), signal);
    const query = { where, keys: schema.labelColumn ?? "objectId", order: "-createdAt", limit: maxChoices };
    return (await find(classRoute(schema.name), query, signal)).results;
  }

  /** @param {Json[]} rows */
  #choices(rows) {
    const schema = this.#schema();
    if (!rows.length) return h("p.muted", {}, `No ${nounOf(schema?.name ?? "")} was found.`);
    const items = rows.map((row) => {
      const onchange = () => this.#chosenId = row.objectId;
      const radio = h("input", { type: "radio", name: "row", checked: row === this.row, onchange });
      const id = h("code.hint.clip", {}, row.objectId);
      return h("label", { key: row.objectId }, radio, h("b.clip", {}, labelOf(schema, row)), id);
    });
    return [
      h("div.choices", { role: "radiogroup", "aria-label": "Results" }, items),
      rows.length === maxChoices && h("p.hint", {}, `These are the newest ${maxChoices}. Search for any other.`),
    ];
  }
}

/**
 * @param {ClassVisit} visit
 * @param {{className: string, title: string, action: string, run: (pointer: Pointer) => unknown}} options
 */
export function pickRow(visit, { className, title, action, run }) {
  const schema = visit.schemas.get(className);
  if (!schema) return toast(`The class ${className} does not exist yet, so it has no row to choose.`, "bad");
  const picker = new RowPicker(visit, () => schema);
  openDialog({
    title,
    body: () => picker.view(),
    action: () => action,
    canRun: () => picker.row !== undefined,
    run: async () => void await run(pointerTo(className, picker.row.objectId)),
  });
}

/**
 * Chooses a role, a user or one of `others`, and gives its key as ACLs and permissions spell it.
 * @param {ClassVisit} visit
 * @param {{title: string, others?: Choice[], run: (key: string) => unknown}} options
 */
export function pickGrantee(visit, { title, others = [], run }) {
  let choice = "_Role";
  const schema = () => others.some(([key]) => key === choice) ? undefined : visit.schemas.get(choice);
  const picker = new RowPicker(visit, schema);
  const key = () => {
    if (!schema()) return choice;
    return picker.row && (choice === "_Role" ? `role:${picker.row.name}` : picker.row.objectId);
  };
  openDialog({
    title,
    body: () => [
      field("Who", select(choice, (to) => choice = to, [["_Role", "A role"], ["_User", "A user"], ...others])),
      schema() && picker.view(),
    ],
    action: () => "Add",
    canRun: () => key() !== undefined,
    run: () => void run(key()),
  });
}
