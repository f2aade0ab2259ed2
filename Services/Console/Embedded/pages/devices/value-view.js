// Shows a value that a phone may have written, so it can be of any type and length.

import { dateTime, shortened, text } from "../../core/format.js";
import { session } from "../../core/session.js";
import { h } from "../../core/view.js";
import { code } from "../../ui/layout.js";
import { typeOf } from "../../ui/value-editor.js";
import { rowLink } from "../data/links.js";
import { missing } from "./common.js";

/** @import { Json } from "../../core/api.js" */

const maxInlineLength = 120;

/** @param {Json} value */
export function valueView(value) {
  if (value === "") return missing("Empty text");
  const type = typeOf(value);
  if (type === "Date") return h("time", { datetime: value.iso, title: value.iso }, dateTime(value.iso));
  if (type === "GeoPoint") return `${value.latitude}, ${value.longitude}`;
  if (type === "Pointer") return pointerView(value);
  const whole = text(value);
  const tag = type === "String" ? "span" : "code";
  if (whole.length <= maxInlineLength) return h(tag, {}, whole);
  return h("details.long-value", {}, h("summary", {}, h(tag, {}, shortened(whole, 60))), code(value));
}

/** @param {{className: string, objectId: string}} pointer */
function pointerView({ className, objectId }) {
  const id = shortened(objectId, maxInlineLength);
  return [session.hasAppData ? h("a", { href: rowLink(className, objectId) }, id) : id, " ", missing(`(${className})`)];
}
