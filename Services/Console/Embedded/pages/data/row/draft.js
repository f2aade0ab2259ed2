// The edits to one row. Only the fields that differ are sent, so what the app saves meanwhile stays.

import { isAuthData, isFixedColumn, readableColumns, serverColumns, valueIn } from "../model.js";
import { AclEditor } from "./acl-editor.js";
import { FileEditor, PointerEditor } from "./link-editors.js";
import { TextEditor } from "./text-editor.js";

/** @import { Json } from "../../../core/api.js" */
/** @import { ClassVisit } from "../frame.js" */
/** @import { Column } from "../model.js" */

const oneLine = { spellcheck: "false", autocapitalize: "off" };
/** The inputs of the built-in columns that take one line. */
const lineProps = new Map(Object.entries({
  "_User.username": oneLine,
  "_User.email": { ...oneLine, inputmode: "email" },
  "_User.password": { type: "password", autocomplete: "new-password" },
  "_Role.name": oneLine,
}));

export class FieldDraft {
  #visit;

  /** @param {ClassVisit} visit @param {string} name @param {Column} column @param {Json} stored */
  constructor(visit, name, column, stored) {
    this.#visit = visit;
    this.name = name;
    this.column = column;
    this.stored = stored;
    this.editor = this.#editorFor(stored);
  }

  get isChanged() {
    return this.editor.problem !== null || JSON.stringify(this.editor.value) !== JSON.stringify(this.stored);
  }

  /** @param {Json} value Undefined removes the field. */
  reset(value) {
    this.editor = this.#editorFor(value);
  }

  /** @param {Json} value */
  #editorFor(value) {
    const { type, targetClass = "" } = this.column;
    if (type === "ACL") return new AclEditor(this.#visit, value);
    if (type === "Pointer") return new PointerEditor(this.#visit, targetClass, value);
    if (type === "File") return new FileEditor(value);
    return new TextEditor(this.column, value, lineProps.get(`${this.#visit.schema.name}.${this.name}`));
  }
}

export class RowDraft {
  /** @type {Map<string, FieldDraft>} */
  fields = new Map();
  #visit;
  #isNew;

  /** @param {ClassVisit} visit @param {boolean} isNew */
  constructor(visit, isNew) {
    this.#visit = visit;
    this.#isNew = isNew;
    if (!isNew) return;
    this.follow({});
    // A role needs an ACL, and whoever can write a role can join it.
    if (visit.schema.name === "_Role") this.fields.get("ACL")?.reset({});
  }

  get changes() {
    return [...this.fields.values()].filter((field) => field.isChanged);
  }

  get hasProblem() {
    return this.changes.some((field) => field.editor.problem !== null);
  }

  /** Takes the row as it is stored now, and keeps what has been edited. @param {Json} row */
  follow(row) {
    const { schema } = this.#visit;
    for (const [name, column] of this.#isNew ? schema.columns : readableColumns(schema)) {
      if (!this.#isEditable(name, column)) continue;
      const stored = valueIn(row, name);
      const field = this.fields.get(name) ?? new FieldDraft(this.#visit, name, column, stored);
      this.fields.set(name, field);
      if (JSON.stringify(field.stored) === JSON.stringify(stored)) continue;
      if (!field.isChanged) field.reset(stored);
      field.stored = stored;
    }
  }

  /**
   * Uploads the chosen files, and then has `send` write the changes.
   * @param {(body: Json) => Promise<Json>} send
   * @returns {Promise<Json>} The reply.
   */
  async save(send) {
    for (const { editor } of this.changes) if (editor instanceof FileEditor) await editor.upload();
    const sent = this.changes.map((field) => ({ field, value: field.editor.value }));
    const entries = sent.map(({ field, value }) => [field.name, value === undefined ? { __op: "Delete" } : value]);
    const reply = await send(Object.fromEntries(entries));
    for (const { field, value } of sent) {
      // What was typed while the request ran is still a change.
      if (JSON.stringify(field.editor.value) === JSON.stringify(value)) field.reset(value);
      field.stored = value;
    }
    return reply;
  }

  /** @param {string} name @param {Column} column */
  #isEditable(name, { type }) {
    const { schema } = this.#visit;
    if (serverColumns.includes(name) || type === "Relation" || isAuthData(schema, name)) return false;
    // The server decides who reaches a session, and makes a new user private.
    if (type === "ACL") return schema.name !== "_Session" && !(schema.name === "_User" && this.#isNew);
    return this.#isNew || !isFixedColumn(schema, name);
  }
}
