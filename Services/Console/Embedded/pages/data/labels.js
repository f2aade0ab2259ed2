// Readable names for the rows that pointers lead to.
// They are not loaded with `include`, which would make a pointer to a deleted row look like no pointer at all.

import { find } from "../../core/api.js";
import { shortened } from "../../core/format.js";
import { h } from "../../core/view.js";
import { rowLink } from "./links.js";
import { classRoute, valueIn } from "./model.js";

/** @import { Json } from "../../core/api.js" */
/** @import { ClassVisit } from "./frame.js" */
/** @import { Pointer, Schema } from "./model.js" */

const maxLabelLength = 60;
/** Further pointers show their ids. */
const maxPointers = 500;

/** The row's name, or else its id. @param {Schema | undefined} schema @param {Json} row @returns {string} */
export function labelOf(schema, row) {
  const label = schema?.labelColumn && valueIn(row, schema.labelColumn);
  return shortened((typeof label === "string" && label.trim()) || row.objectId, maxLabelLength);
}

/** @param {Json} value @returns {value is Pointer} */
export function isPointer(value) {
  return value?.__type === "Pointer" && typeof value.className === "string" && typeof value.objectId === "string";
}

export class RowLabels {
  #labels;

  /** @param {ClassVisit} visit @param {() => Json[]} values Those that are pointers get a label. */
  constructor(visit, values) {
    const input = () =>
      [...new Set(values().filter(isPointer).filter(({ className }) => visit.schemas.has(className)).map(keyOf))]
        .slice(0, maxPointers).sort();
    this.#labels = visit.page.load((signal, keys) => loadLabels(visit, keys, signal), { input });
  }

  reload() {
    return this.#labels.reload();
  }

  /** @param {Pointer} pointer */
  text(pointer) {
    return this.#labels.value?.get(keyOf(pointer)) ?? shortened(pointer.objectId, maxLabelLength);
  }

  /** @param {Pointer} pointer */
  link(pointer) {
    const { className, objectId } = pointer;
    const title = `${className} ${objectId}`;
    if (this.#labels.value?.get(keyOf(pointer)) === null) {
      return h("span.pointer.dangling", { title }, `${this.text(pointer)} (missing)`);
    }
    return h("a.pointer", { href: rowLink(className, objectId), title }, this.text(pointer));
  }
}

/** @param {{className: string, objectId: string}} pointer */
function keyOf({ className, objectId }) {
  return `${className}$${objectId}`;
}

/** A row that does not exist gets null. @param {ClassVisit} visit @param {string[]} keys @param {AbortSignal} signal */
async function loadLabels({ schemas }, keys, signal) {
  /** @type {Map<string, string | null>} */
  const labels = new Map(keys.map((key) => [key, null]));
  await Promise.all([...schemas.values()].map(async (schema) => {
    const className = schema.name;
    const prefix = keyOf({ className, objectId: "" });
    const ids = keys.filter((key) => key.startsWith(prefix)).map((key) => key.slice(prefix.length));
    if (!ids.length) return;
    const query = { where: { objectId: { $in: ids } }, keys: schema.labelColumn ?? "objectId", limit: ids.length };
    for (const row of (await find(classRoute(className), query, signal)).results) {
      labels.set(keyOf({ className, objectId: row.objectId }), labelOf(schema, row));
    }
  }));
  return labels;
}
