// The grid's table, with its sorting and its selection, and the choice of its columns.

import { session } from "../../../core/session.js";
import { h } from "../../../core/view.js";
import { button, checkbox } from "../../../ui/controls.js";
import { icon } from "../../../ui/icons.js";
import { table } from "../../../ui/layout.js";
import { openDialog } from "../../../ui/overlays.js";
import { readableColumns, typeName } from "../model.js";
import { cell } from "./cells.js";

/** @import { Json } from "../../../core/api.js" */
/** @import { RowLabels } from "../labels.js" */
/** @import { Schema } from "../model.js" */
/** @import { GridAddress } from "./address.js" */

const sortableTypes = ["String", "Number", "Boolean", "Date", "Pointer"];

/** @param {Schema} schema @param {Json[]} rows @param {GridAddress} address @param {RowLabels} labels */
export function gridTable(schema, rows, address, labels) {
  const columns = address.columns.map((name) => {
    const type = schema.columns.get(name)?.type ?? "";
    const sort = sortOf(name, address.order);
    const arrow = sort && icon(sort === "ascending" ? "up" : "down");
    const sorter = h("button.sorter", { type: "button", onclick: () => address.sortBy(name) }, name, arrow);
    return {
      title: sortableTypes.includes(type) ? sorter : name,
      class: type === "Number" ? "number" : undefined,
      sort,
      cell: (/** @type {Json} */ row) => cell(schema, name, row, labels),
    };
  });
  const selection = session.isReadOnly ? [] : [selectionColumn(rows, address)];
  return table([...selection, ...columns], rows, (row) => row.objectId);
}

/** @param {string} name @param {string} order @returns {"ascending" | "descending" | undefined} */
function sortOf(name, order) {
  if (order === name) return "ascending";
  return order === `-${name}` ? "descending" : undefined;
}

/** @param {Json[]} rows @param {GridAddress} address */
function selectionColumn(rows, address) {
  const selected = new Set(address.selected);
  /** @param {string} label @param {string[]} ids */
  const box = (label, ids) =>
    checkbox(h("span.unseen", {}, label), ids.every((id) => selected.has(id)), (isChecked) => {
      const others = [...selected].filter((id) => !ids.includes(id));
      address.selected = isChecked ? [...others, ...ids] : others;
    });
  return {
    title: box("Select all on this page", rows.map((row) => row.objectId)),
    class: "selection",
    cell: (/** @type {Json} */ row) => box(`Select ${row.objectId}`, [row.objectId]),
  };
}

/** @param {Schema} schema @param {GridAddress} address */
export function chooseColumns(schema, address) {
  const columns = [...readableColumns(schema)].filter(([name]) => name !== "objectId");
  const body = () => {
    const shown = address.columns;
    const boxes = columns.map(([name, column]) =>
      checkbox([name, " ", h("span.hint", {}, typeName(column))], shown.includes(name), (isChecked) => {
        address.showColumns(isChecked ? [...shown, name] : shown.filter((other) => other !== name));
      })
    );
    const shortcuts = [
      button("Only the id", { class: "small", onclick: () => address.showColumns(["objectId"]) }),
      button("Reset", { class: "small", onclick: () => address.showColumns(null) }),
    ];
    return [h("div.stack.tight.wrap", {}, boxes), h("div.row", {}, shortcuts)];
  };
  openDialog({ title: "Columns to show", body, dismissal: "Done" });
}
