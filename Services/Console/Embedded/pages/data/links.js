// The addresses of the data browser's views.

import { path } from "../../core/api.js";
import { link } from "../../core/page.js";

/** @import { Json } from "../../core/api.js" */

/** How each class's grid was last sorted and filtered. @type {Map<string, Record<string, unknown>>} */
const lastQueries = new Map();

/** @param {string} className @param {Record<string, unknown>} [query] */
export function gridLink(className, query) {
  return link(path`/data/${className}`, query);
}

/** @param {string} className @param {Record<string, unknown>} query */
export function rememberGrid(className, query) {
  lastQueries.set(className, query);
}

/** Leads back to the grid as it was left. @param {string} className */
export function lastGridLink(className) {
  return gridLink(className, lastQueries.get(className));
}

/** @param {string} className @param {"new" | "columns" | "permissions" | "indexes" | "import"} view */
export function classLink(className, view) {
  return link(path`/data/${className}/${view}`);
}

/** @param {string} className @param {string} objectId */
export function rowLink(className, objectId) {
  return link(className === "_Installation" ? path`/devices/${objectId}` : path`/data/${className}/rows/${objectId}`);
}

/** @param {string} targetClass @param {{object: Json, key: string}} relation As `$relatedTo` takes it. */
export function membersLink(targetClass, relation) {
  return gridLink(targetClass, { relation });
}
