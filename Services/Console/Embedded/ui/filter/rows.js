// Turns the builder's rows into a `where`, and back.

import { wallClock } from "../../core/format.js";
import { exactNumber, isNumber, isObject } from "../../core/json.js";
import { behaviourRowOf, conditionOf } from "./behaviour.js";
import { clausesOf, isBehaviourKey, isBranches } from "./clauses.js";
import { operators } from "./operators.js";

/** @import { Json } from "../../core/api.js" */
/** @import { Clause } from "./clauses.js" */
/**
 * @typedef {object} Row
 * @property {string} field
 * @property {string} operator A key of `operators`.
 * @property {string} text The value as it is typed.
 * @property {string} [type] How to read the text. A row that came without a value has none yet.
 * @property {string} [targetClass] Of a pointer.
 */
/** @typedef {Row | import("./behaviour.js").BehaviourRow} AnyRow */
/** @typedef {{rows: AnyRow[], match: string}} Conditions `match` is `all` or `any`. */

/** Undefined while the row is incomplete or invalid. @param {AnyRow} row @returns {Json} */
export function constraintOf(row) {
  if ("event" in row) return conditionOf(row);
  const operand = operandOf(row);
  return operand === undefined ? undefined : operators[row.operator].write(operand);
}

/** Null while a row is incomplete or invalid. @param {Conditions} conditions @returns {Record<string, Json> | null} */
export function whereOf({ rows, match }) {
  const constraints = rows.map(constraintOf);
  if (constraints.includes(undefined)) return null;
  const entries = rows.map((row, index) => [row.field, constraints[index].$eq ?? constraints[index]]);
  const branches = entries.map((entry) => Object.fromEntries([entry]));
  if (match === "any" && rows.length > 1) return { $or: branches };
  return new Set(rows.map((row) => row.field)).size < rows.length ? { $and: branches } : Object.fromEntries(entries);
}

/** Null unless rows can say exactly the same. @param {unknown} where @returns {Conditions | null} */
export function conditionsOf(where) {
  if (!isObject(where)) return null;
  const clauses = clausesOf(where);
  const isAny = clauses.length === 1 && clauses[0][0] === "$or" && isBranches(clauses[0][1]);
  /** @type {Clause[][]} */
  const groups = isAny ? clauses[0][1].map(clausesOf) : clauses.map((clause) => [clause]);
  const rows = groups.flatMap((group) => (group.length === 1 && rowOf(group[0])) || []);
  return rows.length === groups.length ? { rows, match: isAny ? "any" : "all" } : null;
}

/** @param {Clause} clause @returns {AnyRow | undefined} */
function rowOf([field, constraint]) {
  if (isBehaviourKey(field)) return behaviourRowOf(field, constraint);
  if (field.startsWith("$")) return undefined;
  const guesses = Object.entries(operators).map(([operator, { takes, read }]) => {
    const items = [read(constraint)].flat();
    const type = takes === "none" ? undefined : takes === "days" ? "Date" : typeOf(items[0]);
    return { field, operator, type, targetClass: items[0]?.className, text: items.map(textOf).join(", ") };
  });
  const wanted = JSON.stringify(constraint);
  // An input drops line breaks.
  return guesses.find((row) => !/[\r\n]/.test(row.text) && JSON.stringify(constraintOf(row)) === wanted);
}

/** @param {Row} row @returns {Json} */
function operandOf(row) {
  const text = row.text.trim();
  switch (operators[row.operator].takes) {
    case "none":
      return true;
    case "text":
      return text || undefined;
    case "days":
      return /^[1-9]\d{0,4}$/.test(text) ? Number(text) : undefined;
    case "version":
      return /^\d+(\.\d+)*$/.test(text) ? text : undefined;
    case "one":
      return text ? valueOf(text, row) : undefined;
    case "list": {
      const items = text.split(",").map((item) => item.trim()).filter(Boolean).map((item) => valueOf(item, row));
      return items.length && !items.includes(undefined) ? items : undefined;
    }
  }
}

/** @param {string} text @param {Row} row @returns {Json} */
function valueOf(text, { type, targetClass }) {
  switch (type) {
    case "Number":
      return Number.isFinite(Number(text)) ? exactNumber(text) : undefined;
    case "Boolean":
      return text === "true";
    case "Date":
      return Number.isNaN(Date.parse(text)) ? undefined : { __type: "Date", iso: new Date(text).toISOString() };
    case "Pointer":
    case "Relation":
      return { __type: "Pointer", className: targetClass, objectId: text };
    default:
      return text;
  }
}

/** @param {Json} value */
function typeOf(value) {
  if (value?.__type === "Date" || (value?.__type === "Pointer" && typeof value.className === "string")) {
    return value.__type;
  }
  return isNumber(value) ? "Number" : typeof value === "boolean" ? "Boolean" : "String";
}

/** @param {Json} value @returns {string} */
function textOf(value) {
  if (value?.__type === "Pointer" && typeof value.objectId === "string") return value.objectId;
  if (value?.__type === "Date" && typeof value.iso === "string") return wallClock(new Date(value.iso)).slice(0, 16);
  return typeof value === "object" ? "" : String(value ?? "");
}
