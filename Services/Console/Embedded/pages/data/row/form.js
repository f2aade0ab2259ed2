// The fields of one row, as a form or, for the read-only key, as values.

import { messageOf } from "../../../core/api.js";
import { counted, shortened, text } from "../../../core/format.js";
import { session } from "../../../core/session.js";
import { h } from "../../../core/view.js";
import { button, iconButton, ifWritable, singleClick } from "../../../ui/controls.js";
import { badge, card, notice } from "../../../ui/layout.js";
import { missing } from "../../devices/common.js";
import { valueView } from "../../devices/value-view.js";
import { aclBadge, usersAmong } from "../access.js";
import { filePreview } from "../files.js";
import { isPointer, RowLabels } from "../labels.js";
import { classLink } from "../links.js";
import { isFixedColumn, readableColumns, typeName, valueIn } from "../model.js";
import { AclEditor } from "./acl-editor.js";
import { RowDraft } from "./draft.js";

/** @import { Json } from "../../../core/api.js" */
/** @import { Child } from "../../../core/view.js" */
/** @import { ClassVisit } from "../frame.js" */
/** @import { Column } from "../model.js" */
/** @import { FieldDraft } from "./draft.js" */
/**
 * @typedef {object} Saving
 * @property {boolean} isNew
 * @property {(body: Json) => Promise<Json>} send
 * @property {(reply: Json) => unknown} after
 */

/** Of the pointers in an array. */
const maxLinks = 20;

export class RowForm {
  #visit;
  #saving;
  #draft;
  #labels;
  /** @type {Json} */
  #row = {};
  #isSaving = false;
  /** @type {unknown} */
  #error;

  /** @param {ClassVisit} visit @param {Saving} saving */
  constructor(visit, saving) {
    this.#visit = visit;
    this.#saving = saving;
    this.#draft = new RowDraft(visit, saving.isNew);
    this.#labels = new RowLabels(visit, () => this.#linkedValues());
    const preset = this.#draft.changes.length;
    visit.page.hasUnsavedWork = () => this.#draft.changes.length > preset;
  }

  /** @param {Json} row As it is stored now. */
  follow(row) {
    this.#row = row;
    this.#draft.follow(row);
  }

  view() {
    const { schema } = this.#visit;
    const columns = [...this.#saving.isNew ? schema.columns : readableColumns(schema)];
    const fields = columns.flatMap(([name, column]) => this.#fieldView(name, column) ?? []);
    const advice = h(
      "p.muted",
      {},
      "This class has no ",
      h("a", { href: classLink(schema.name, "columns") }, "columns"),
      " to fill in.",
    );
    return h(
      "form.stack",
      { onsubmit: () => this.#save() },
      card({ title: "Fields" }, fields.length ? fields : advice),
      this.#accessCard(),
      ifWritable(this.#saveBar()),
    );
  }

  #linkedValues() {
    const editors = [...this.#draft.fields.values()].map((field) => field.editor);
    return [
      ...Object.values(this.#row),
      ...editors.flatMap((editor) => editor instanceof AclEditor ? usersAmong(editor.keys) : [editor.value]),
    ].flatMap((value) => Array.isArray(value) ? value.filter(isPointer).slice(0, maxLinks) : [value]);
  }

  /** @param {string} name @param {Column} column */
  #fieldView(name, column) {
    const field = name === "ACL" ? undefined : this.#draft.fields.get(name);
    if (!field && !isFixedColumn(this.#visit.schema, name)) return null;
    const editable = session.isReadOnly ? undefined : field;
    const value = editable ? editable.editor.value : valueIn(this.#row, name);
    const notes = [typeName(column), column.required && "required", this.#defaultNote(column)].filter(Boolean);
    const head = [h("b.wrap", {}, name), h("span.hint.wrap", {}, notes.join(" · ")), editable && this.#tools(editable)];
    const content = editable ? editable.editor.view(name, this.#labels) : this.#valueView(column, value);
    return h(
      "div.row-field",
      { key: name, role: "group", "aria-label": name },
      h("div.field-head", {}, head),
      h("div.wrap", {}, content),
      Array.isArray(value) && this.#linksIn(value),
    );
  }

  /** @param {Column} column */
  #defaultNote({ defaultValue }) {
    return this.#saving.isNew && defaultValue !== undefined && `default ${shortened(text(defaultValue), 40)}`;
  }

  /** @param {FieldDraft} field */
  #tools(field) {
    const { name, isChanged, stored, editor } = field;
    const canRemove = stored !== undefined && editor.value !== undefined;
    return h(
      "span.field-tools",
      {},
      isChanged && !this.#saving.isNew &&
        badge("info", editor.value === undefined && !editor.problem ? "Removed" : "Changed"),
      isChanged && iconButton("undo", `Undo ${name}`, { onclick: () => field.reset(stored) }),
      canRemove && iconButton("close", `Remove ${name}`, { onclick: () => field.reset(undefined) }),
    );
  }

  /** @param {Column} column @param {Json} value @returns {Child} */
  #valueView({ type }, value) {
    if (value === undefined) return missing("Not set");
    if (isPointer(value)) return this.#labels.link(value);
    return type === "File" && value ? filePreview(value) : valueView(value);
  }

  /** @param {Json[]} items */
  #linksIn(items) {
    const links = items.filter(isPointer).slice(0, maxLinks).map((pointer) => this.#labels.link(pointer));
    return links.length > 0 && h("div.row", {}, links);
  }

  #accessCard() {
    const { schema } = this.#visit;
    const field = this.#draft.fields.get("ACL");
    if (!field) return null;
    const permissions = h("a", { href: classLink(schema.name, "permissions") }, "class's permissions");
    const lead = ["The row's ACL. The ", permissions, " apply too."];
    return card(
      { title: "Access", lead, actions: aclBadge(schema, field.editor.value) },
      field.editor.view("ACL", this.#labels),
    );
  }

  #saveBar() {
    const { changes, hasProblem } = this.#draft;
    const { isNew } = this.#saving;
    if (!isNew && !changes.length) return null;
    const discard = () => {
      this.#error = undefined;
      for (const field of changes) field.reset(field.stored);
    };
    const progress = isNew ? "Not saved yet" : `${counted(changes.length, "field")} changed`;
    return h(
      "div.save-bar",
      {},
      this.#error !== undefined && notice("bad", messageOf(this.#error)),
      h("span.muted", {}, hasProblem ? "A field is not valid" : progress),
      !isNew && button("Discard", { onclick: discard }),
      button(isNew ? "Create" : "Save", {
        type: "submit",
        class: "primary",
        disabled: hasProblem,
        "aria-busy": this.#isSaving,
        onclick: singleClick(),
      }),
    );
  }

  async #save() {
    const { isNew, send, after } = this.#saving;
    if (this.#isSaving || this.#draft.hasProblem || !(isNew || this.#draft.changes.length)) return;
    this.#isSaving = true;
    this.#error = undefined;
    try {
      await after(await this.#draft.save(send));
    } catch (error) {
      this.#error = error;
    } finally {
      this.#isSaving = false;
    }
  }
}
