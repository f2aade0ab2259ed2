// The input for a row's value, which follows the row's type and operator.

import { localZone } from "../../core/format.js";
import { h } from "../../core/view.js";
import { input, select, suggestions } from "../controls.js";
import { operators } from "./operators.js";
import { constraintOf } from "./rows.js";

/** @import { Row } from "./rows.js" */

/**
 * @param {Row} row
 * @param {(text: string) => void} set
 * @param {{id: string, values: string[]}} known Values to suggest, and an id for their list.
 */
export function valueInput(row, set, { id, values }) {
  const { takes } = operators[row.operator];
  if (takes === "none") return null;
  const props = { "aria-label": "Value", "aria-invalid": problemOf(row) !== null };
  if (takes === "days") return [input(row.text, set, { ...props, inputmode: "numeric" }), h("span.muted", {}, "days")];
  if (takes === "one" && row.type === "Boolean") {
    return select(row.text, set, [["true", "true"], ["false", "false"]], props);
  }
  if (takes === "one" && row.type === "Date") {
    return input(row.text, set, { ...props, type: "datetime-local", max: "9999-12-31T23:59", title: localZone });
  }
  const typing = { placeholder: placeholderOf(row), spellcheck: "false", autocapitalize: "off" };
  return [
    input(row.text, set, { ...props, ...typing, list: values.length > 0 && id }),
    suggestions(id, takes === "list" ? continuations(row.text, values) : values),
  ];
}

/** What is wrong with a value that has been typed. @param {Row} row */
export function problemOf(row) {
  if (!row.text.trim() || constraintOf(row) !== undefined) return null;
  const { takes } = operators[row.operator];
  if (takes === "days") return "Enter a whole number of days.";
  if (takes === "version") return "Enter a version such as 1.10.";
  if (takes === "list") return `Enter ${row.type === "Number" ? "numbers" : "values"} with commas between them.`;
  return row.type === "Date" ? "Enter a date and a time." : "Enter a number.";
}

/** @param {Row} row */
function placeholderOf({ operator, field, type, targetClass }) {
  const { takes } = operators[operator];
  if (takes === "version") return "1.10";
  if (takes === "list") return "Values, with commas between";
  if (type === "Pointer" || type === "Relation") return `Id of a ${targetClass}`;
  return type === "Number" ? "Number" : field === "channels" ? "Channel" : "Text";
}

/**
 * A suggestion replaces all of the text, so each starts with the items so far.
 * @param {string} text
 * @param {string[]} values
 */
function continuations(text, values) {
  const start = /^.*,\s*/s.exec(text)?.[0] ?? "";
  const taken = new Set(start.split(",").map((item) => item.trim()));
  return values.filter((value) => !taken.has(value) && !value.includes(",")).map((value) => start + value);
}
