// What an import will do, or has done.

import { counted, number, shortened, text } from "../../core/format.js";
import { h } from "../../core/view.js";
import { badge, notice, stat } from "../../ui/layout.js";
import { missing } from "./common.js";
import { valueView } from "./value-view.js";

/** @import { Json } from "../../core/api.js" */
/**
 * @typedef {Record<"read" | "new" | "updated" | "unchanged" | "merged" | "rejected", number> &
 *   {rejects: {line: number, error: string}[], warnings: string[]}} Summary
 */
/**
 * The fields that differ. `before` is null for a new device, and `after` for one that a duplicate replaces.
 * @typedef {{line: number, objectId: string, installationId?: string, before: Json, after: Json}} Example
 */
/**
 * @typedef {Summary & {fields: {field: string, set: number, removed: number}[], examples: Example[],
 *   columns?: import("./import-columns.js").Column[], problem?: string}} Preview
 */

/** @param {Summary} summary */
export function countsView(summary) {
  const { read, updated, unchanged, merged, rejected } = summary;
  const counts = { Rows: read, New: summary.new, Updated: updated, Unchanged: unchanged, Rejected: rejected };
  return h(
    "div.stats",
    {},
    Object.entries(counts).map(([label, count]) => stat(label, number(count))),
    merged > 0 && stat("Merged", number(merged), "into a newer row of the same device"),
  );
}

/** @param {string[]} warnings */
export function warningsView(warnings) {
  return warnings.length > 0 && notice("warn", warnings.map((warning) => h("p", {}, warning)));
}

/** @param {Preview} preview @param {string} noun What one row is called. */
export function changesView({ fields, examples }, noun) {
  const totals = fields.map(({ field, set, removed }) =>
    h(
      "li",
      {},
      h("code", {}, field),
      set > 0 && badge("info", `Set on ${counted(set, noun)}`),
      removed > 0 && badge("bad", `Removed from ${counted(removed, noun)}`),
    )
  );
  return [
    fields.length > 0 && section(`Fields of existing ${noun}s`, h("ul.field-totals", {}, totals)),
    examples.length > 0 && section("The first changes", h("ul.examples", { tabindex: 0 }, examples.map(exampleView))),
  ];
}

/** @param {Summary} summary */
export function rejectsView({ rejected, rejects }) {
  const items = rejects.map(({ line, error }) => h("li", {}, h("b", {}, `Line ${line}`), error));
  const title = rejects.length < rejected ? `The first ${number(rejects.length)} rejected rows` : "Rejected rows";
  return rejected > 0 && section(title, h("ul.rejects", { tabindex: 0 }, items));
}

/** @param {string} title @param {import("../../core/view.js").Child} content */
function section(title, content) {
  return h("section.stack.tight", { "aria-label": title }, h("h3", {}, title), content);
}

/** @param {Example} example */
function exampleView({ line, objectId, installationId, before, after }) {
  const kind = !before ? badge("good", "New") : after ? badge("info", "Updated") : badge("bad", "Merged away");
  const title = h("p.identity", {}, h("b", {}, `Line ${line}`), kind, h("span.clip", {}, installationId ?? objectId));
  if (!after) return h("li", {}, title, h("p.hint", {}, "A newer row of the same device takes its place."));
  const old = new Map(Object.entries(before ?? {}));
  const fresh = new Map(Object.entries(after));
  const rows = [...new Set([...old.keys(), ...fresh.keys()])].map((name) => {
    const was = old.has(name) && [h("del", {}, shortened(text(old.get(name)), 60)), " → "];
    const value = fresh.has(name) ? valueView(fresh.get(name)) : missing("Removed");
    return h("div", {}, h("dt", {}, name), h("dd", {}, was, value));
  });
  return h("li", {}, title, h("dl.facts", {}, rows));
}
