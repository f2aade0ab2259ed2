// One condition of the builder: a field, an operator and a value.

import { platformNames } from "../../core/format.js";
import { h } from "../../core/view.js";
import { iconButton, select } from "../controls.js";
import { operatorChoices, operators } from "./operators.js";
import { problemOf, valueInput } from "./value-input.js";
import { channelsOf, schemaOf } from "./vocabulary.js";

/** @import { Page } from "../../core/page.js" */
/** @import { Row } from "./rows.js" */
/** @import { Column } from "./vocabulary.js" */
/**
 * @template Kind
 * @typedef {object} RowContext
 * @property {Page} page
 * @property {string} id Unique in the document.
 * @property {string} label
 * @property {boolean} takesFocus
 * @property {(changes: Partial<Kind>) => void} change
 * @property {(button: HTMLElement) => void} remove
 */

/** @param {string} field @param {Column} column @returns {Row} */
export function newRow(field, { type, targetClass }) {
  return { field, type, targetClass, operator: operatorChoices(type)[0][0], text: type === "Boolean" ? "true" : "" };
}

/**
 * @param {Row} row
 * @param {RowContext<Row>} context
 * @param {Map<string, Column>} [classColumns] Unless the filter is on installations.
 */
export function rowView(row, { page, id, label, takesFocus, change, remove }, classColumns) {
  const columns = classColumns ?? schemaOf(page).value?.columns ?? new Map();
  const column = columnOf(row, columns);
  const values = classColumns ? [] : installationValues(page, row.field);
  const problem = problemOf(row);
  return h(
    "div.condition",
    { key: id, role: "group", "aria-label": label },
    select(row.field, (field) => change(newRow(field, columns.get(field))), fieldChoices(columns, row.field), {
      "aria-label": "Field",
      mount: (/** @type {HTMLElement} */ element) => takesFocus && element.focus(),
    }),
    select(row.operator, (to) => change(withOperator(row, to, column)), operatorChoices(column.type, row.operator), {
      "aria-label": "Operator",
    }),
    h("div.operand", {}, valueInput(row, (text) => change({ text }), { id, values })),
    iconButton("close", `Remove ${label.toLowerCase()}`, { onclick: (_, button) => remove(button) }),
    problem && h("p.problem", { role: "alert" }, problem),
  );
}

/** The values to suggest. @param {Page} page @param {string} field */
function installationValues(page, field) {
  if (field === "channels") return channelsOf(page).value ?? [];
  if (field === "pushType") return ["fcm", "web", "expo"];
  return field === "deviceType" ? [...platformNames.keys()] : [];
}

/**
 * A row that was given keeps the type of its value, whatever the schema says.
 * @param {Row} row
 * @param {Map<string, Column>} columns
 */
function columnOf(row, columns) {
  const column = columns.get(row.field) ?? { type: row.field === "channels" ? "Array" : "String" };
  const isTextInArray = column.type === "Array" && row.type === "String";
  const isMember = column.type === "Relation" && row.type === "Pointer";
  return !row.type || isTextInArray || isMember ? column : { type: row.type, targetClass: row.targetClass };
}

/** @param {Map<string, Column>} columns @param {string} chosen @returns {import("../controls.js").Choice[]} */
function fieldChoices(columns, chosen) {
  const names = new Set([...columns.keys()].filter((name) => name !== "ACL")).add(chosen);
  return [...names].sort((a, b) => a.localeCompare(b)).map((name) => [name, name]);
}

/** @param {Row} row @param {string} operator @param {Column} column @returns {Partial<Row>} */
function withOperator(row, operator, { type, targetClass }) {
  const keepsText = (operators[row.operator].takes === "days") === (operators[operator].takes === "days");
  const text = (keepsText && row.text) || (type === "Boolean" ? "true" : "");
  return { operator, type, targetClass, text };
}
