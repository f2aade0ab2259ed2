// Turns what is typed into a search box into a `where`.

import { quote } from "../../ui/filter/clauses.js";
import { countRows, readableColumns } from "./model.js";

/** @import { Json } from "../../core/api.js" */
/** @import { Schema } from "./model.js" */

/** A query has a limit on its clauses. */
const maxColumns = 10;

/**
 * Looks for the row with that id first, since a search through texts reads every row.
 * @param {Schema} schema
 * @param {string} text
 * @param {AbortSignal} signal
 * @returns {Promise<Json>}
 */
export async function searchWhere(schema, text, signal) {
  if (!text) return {};
  const byId = { objectId: text };
  const names = [...readableColumns(schema)].filter(([name, { type }]) => type === "String" && name !== "objectId");
  if (!names.length || await countRows(schema.name, byId, signal)) return byId;
  return { $or: names.slice(0, maxColumns).map(([name]) => ({ [name]: { $regex: quote(text), $options: "i" } })) };
}
