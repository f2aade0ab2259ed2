// The columns of a class, and emptying or dropping it.

import { shortened, text } from "../../../core/format.js";
import { h } from "../../../core/view.js";
import { button, checkbox, field, iconButton, ifWritable, input, select } from "../../../ui/controls.js";
import { badge, card, table } from "../../../ui/layout.js";
import { openDialog, toast } from "../../../ui/overlays.js";
import { missing } from "../../devices/common.js";
import { dropClass, purgeClass } from "../deleting.js";
import { classHeader, classPage } from "../frame.js";
import { changeSchema, isBuiltIn, isBuiltInColumn, nameProblem, typeName } from "../model.js";
import { TextEditor } from "../row/text-editor.js";

/** @import { Json } from "../../../core/api.js" */
/** @import { Choice } from "../../../ui/controls.js" */
/** @import { ClassVisit } from "../frame.js" */
/** @import { Column } from "../model.js" */

const types = [
  "String",
  "Number",
  "Boolean",
  "Date",
  "Pointer",
  "Relation",
  "File",
  "Array",
  "Object",
  "GeoPoint",
  "Polygon",
  "Bytes",
];
const typeHints = new Map([["Pointer", "One row of a class."], ["Relation", "Any number of rows of a class."]]);

export const columnsPage = classPage((visit) => () => {
  const { schema } = visit;
  const add = button("Add column", { class: "primary", icon: "plus", onclick: () => addColumn(visit) });
  const columns = [...schema.columns].map(([name, column]) => ({ name, ...column }));
  const list = table(
    [
      { title: "Column", class: "grow", cell: ({ name, required }) => nameCell(name, required) },
      { title: "Type", cell: (column) => h("span.clip.type-name", {}, typeName(column)) },
      { title: "Default", class: "wide-only", cell: ({ defaultValue }) => defaultCell(defaultValue) },
      { title: "Actions", class: "tools", cell: ({ name, ...column }) => tools(visit, name, column) },
    ],
    columns,
    ({ name }) => name,
  );
  return [classHeader(schema, "Columns", ifWritable(add)), card({}, list), ifWritable(deletingCard(schema.name))];
});

/** @param {string} name @param {boolean} [isRequired] */
function nameCell(name, isRequired) {
  return h("div.identity", {}, h("b.clip", {}, name), isRequired && badge("info", "Required"));
}

/** @param {Json} value */
function defaultCell(value) {
  return value === undefined
    ? missing("–")
    : h("code", {}, shortened(text(value?.iso ?? value?.objectId ?? value), 30));
}

/** @param {ClassVisit} visit @param {string} name @param {Column} column */
function tools(visit, name, column) {
  if (isBuiltInColumn(visit.schema, name)) return h("span.hint", {}, "Built in");
  return ifWritable(
    column.type !== "Relation" &&
      iconButton("edit", `Edit ${name}`, { onclick: () => editColumn(visit, name, column) }),
    iconButton("trash", `Delete ${name}`, { onclick: () => deleteColumn(visit, name) }),
  );
}

/** @param {string} className */
function deletingCard(className) {
  const actions = [
    button("Delete all rows", { class: "small danger", onclick: () => purgeClass(className) }),
    !isBuiltIn(className) && button("Drop class", { class: "small danger", onclick: () => dropClass(className) }),
  ];
  return card({ title: "Start again", lead: "Deleting all rows keeps the columns, permissions and indexes.", actions });
}

/** Whether a column is required, and its default. */
class ColumnRules {
  #column;
  #isRequired;
  #default;

  /** @param {Column} column */
  constructor(column) {
    this.#column = column;
    this.#isRequired = column.required === true;
    this.#default = column.type === "File" ? null : new TextEditor(column, column.defaultValue);
  }

  get isValid() {
    return !this.#default?.problem;
  }

  /** @returns {Column} */
  get definition() {
    if (this.#column.type === "Relation") return { type: "Relation", targetClass: this.#column.targetClass };
    const defaultValue = this.#default ? this.#default.value : this.#column.defaultValue;
    // An input that is emptied means that there is no default.
    const isEmptied = defaultValue === "" && this.#column.defaultValue !== "";
    return { ...this.#column, required: this.#isRequired, defaultValue: isEmptied ? undefined : defaultValue };
  }

  view() {
    return this.#column.type !== "Relation" && [
      this.#default && h("div.field", {}, h("span.label", {}, "Default for new rows"), this.#default.view("Default")),
      checkbox("Required in new rows", this.#isRequired, (isRequired) => this.#isRequired = isRequired),
    ];
  }
}

/** @param {ClassVisit} visit @param {string} name @param {Json} definition @param {string} message */
async function save(visit, name, definition, message) {
  await changeSchema(visit.schema.name, { fields: { [name]: definition } });
  await visit.reloadSchemas();
  toast(message);
}

/** @param {string[]} names @returns {Choice[]} */
function choicesOf(names) {
  return names.map((name) => [name, name]);
}

/** @param {ClassVisit} visit */
function addColumn(visit) {
  const { schema, schemas } = visit;
  const offered = types.filter((type) => type !== "Relation" || schema.name !== "_Installation");
  let name = "";
  let type = "String";
  let targetClass = "_User";
  let rules = new ColumnRules({ type });
  const hasTarget = () => type === "Pointer" || type === "Relation";
  /** @param {string} newType @param {string} newTarget */
  const retype = (newType, newTarget) => {
    type = newType;
    targetClass = newTarget;
    rules = new ColumnRules({
      type,
      targetClass: hasTarget() ? targetClass : undefined,
      required: rules.definition.required,
    });
  };
  openDialog({
    title: "Add a column",
    body: () => [
      field("Name", input(name, (text) => name = text.trim(), { spellcheck: "false", autocapitalize: "off" }), {
        problem: nameProblem(name, schema.columns),
      }),
      field("Type", select(type, (to) => retype(to, targetClass), choicesOf(offered)), {
        hint: `${typeHints.get(type) ?? ""} The type cannot change later.`,
      }),
      hasTarget() &&
      field("Target class", select(targetClass, (to) => retype(type, to), choicesOf([...schemas.keys()]))),
      rules.view(),
    ],
    action: () => "Add",
    canRun: () => name !== "" && nameProblem(name, schema.columns) === null && rules.isValid,
    run: () => save(visit, name, rules.definition, `${name} is added.`),
  });
}

/** @param {ClassVisit} visit @param {string} name @param {Column} column */
function editColumn(visit, name, column) {
  const rules = new ColumnRules(column);
  openDialog({
    title: `Edit ${name}`,
    body: () => [h("p.muted", {}, `${typeName(column)}. The rows that exist stay as they are.`), rules.view()],
    action: () => "Save",
    canRun: () => rules.isValid,
    run: () => save(visit, name, rules.definition, `${name} is saved.`),
  });
}

/** @param {ClassVisit} visit @param {string} name */
function deleteColumn(visit, name) {
  openDialog({
    title: `Delete ${name}?`,
    body: () => h("p", {}, "This cannot be undone. Its values are erased from every row, and its indexes are deleted."),
    action: () => "Delete",
    isDangerous: true,
    run: () => save(visit, name, { __op: "Delete" }, `${name} is deleted.`),
  });
}
