// A value on one line of the grid.

import { dateTime, number, shortened, text } from "../../../core/format.js";
import { h } from "../../../core/view.js";
import { badge } from "../../../ui/layout.js";
import { missing } from "../../devices/common.js";
import { aclBadge } from "../access.js";
import { fileCell } from "../files.js";
import { isPointer } from "../labels.js";
import { membersLink, rowLink } from "../links.js";
import { isAuthData, pointerTo, valueIn } from "../model.js";

/** @import { Json } from "../../../core/api.js" */
/** @import { Child } from "../../../core/view.js" */
/** @import { RowLabels } from "../labels.js" */
/** @import { Schema } from "../model.js" */

const maxTextLength = 80;
const maxPointers = 2;

/** The values in a row that the grid may show as links. @param {Json} row */
export function linkedValues(row) {
  return Object.values(row).flatMap((value) => Array.isArray(value) ? value.slice(0, maxPointers) : [value]);
}

/** @param {Schema} schema @param {string} name @param {Json} row @param {RowLabels} labels @returns {Child} */
export function cell(schema, name, row, labels) {
  const { type = "", targetClass = "" } = schema.columns.get(name) ?? {};
  const value = valueIn(row, name);
  if (name === "objectId") return h("a.row-link.mono.clip", { href: rowLink(schema.name, value) }, value);
  if (type === "ACL") return aclBadge(schema, value);
  if (type === "Relation") {
    const href = membersLink(targetClass, { object: pointerTo(schema.name, row.objectId), key: name });
    return h("a", { href, "aria-label": `Members of ${name}` }, "Members");
  }
  if (value === undefined) return missing("–");
  if (value === null) return missing("null");
  // The rest of `authData` is credentials.
  if (isAuthData(schema, name)) return h("span.clip", {}, Object.keys(value).join(", "));
  return typedCell(type, value, labels);
}

/** @param {string} type @param {Json} value @param {RowLabels} labels @returns {Child} */
function typedCell(type, value, labels) {
  switch (type) {
    case "String":
      return value === "" ? missing("Empty text") : h("span.clip", {}, shortened(text(value), maxTextLength));
    case "Number":
      return String(value);
    case "Boolean":
      return badge(value ? "good" : "neutral", String(value));
    case "Date":
      return h("time", { datetime: value.iso ?? value }, dateTime(value.iso ?? value));
    case "Pointer":
      return labels.link(value);
    case "File":
      return fileCell(value);
    case "GeoPoint":
      return `${value.latitude}, ${value.longitude}`;
    case "Polygon":
      return missing(`${number(value.coordinates.length)} points`);
    case "Bytes":
      return h("code.clip", {}, shortened(value.base64, maxTextLength));
    default:
      return Array.isArray(value) && value.length > 0 && value.every(isPointer)
        ? pointersCell(value, labels)
        : h("code.clip", {}, shortened(text(value), maxTextLength));
  }
}

/** @param {Json[]} pointers @param {RowLabels} labels */
function pointersCell(pointers, labels) {
  const rest = pointers.length > maxPointers && missing(`+${number(pointers.length - maxPointers)}`);
  return h("span.pointers", {}, pointers.slice(0, maxPointers).map((pointer) => labels.link(pointer)), rest);
}
