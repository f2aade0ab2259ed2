// Which index a query uses.

import { find } from "../../../core/api.js";
import { counted } from "../../../core/format.js";
import { h } from "../../../core/view.js";
import { ifWritable } from "../../../ui/controls.js";
import { joined } from "../access.js";
import { classLink } from "../links.js";
import { classRoute } from "../model.js";

/** @import { Schema } from "../model.js" */
/**
 * `fields` are those by which the indexes narrow the search.
 * @typedef {{plan: {method: string, indexes: string[], fields: string[], givesOrder: boolean}, rowsRead: number}} Explanation
 */

/**
 * @param {string} className
 * @param {Record<string, unknown>} query
 * @param {AbortSignal} signal
 * @returns {Promise<Explanation>}
 */
export async function explainQuery(className, query, signal) {
  return (await find(classRoute(className), { ...query, explain: true }, signal)).results[0];
}

/** @param {Schema} schema @param {Explanation} explanation @param {boolean} isFiltered Otherwise it is only sorted. */
export function planView(schema, { plan, rowsRead }, isFiltered) {
  const href = classLink(schema.name, "indexes");
  const index = h("a", { href }, joined(plan.indexes));
  const cost = `reads ${counted(rowsRead, "row")}`;
  if (plan.method !== "scan" && (plan.fields.length > 0 || (plan.givesOrder && !isFiltered))) {
    return h("p.hint", {}, plan.indexes.length > 1 ? "Uses the indexes " : "Uses the index ", index, `, and ${cost}.`);
  }
  const advice = ifWritable(h("a", { href }, "Add an index"));
  return h("p.hint", {}, `This ${isFiltered ? "filter" : "order"} has no index, and ${cost}. `, advice);
}
