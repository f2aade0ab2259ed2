// The parts that pages are made of.

import { messageOf } from "../core/api.js";
import { dateTime, fromNow } from "../core/format.js";
import { h } from "../core/view.js";
import { button } from "./controls.js";
import { icon } from "./icons.js";

/** @import { Child } from "../core/view.js" */
/** @import { IconName } from "./icons.js" */
/** @typedef {"neutral" | "info" | "good" | "warn" | "bad"} Tone */

/**
 * @param {Child} title
 * @param {{lead?: Child, actions?: Child, back?: [href: string, label: string]}} [extras]
 */
export function header(title, { lead, actions, back } = {}) {
  return h(
    "header.page-header",
    {},
    back && h("a.back", { href: back[0] }, icon("back"), h("span.clip", {}, back[1])),
    h("div.heading", {}, h("h1", {}, title), lead && h("p.lead", {}, lead)),
    actions && h("div.actions", {}, actions),
  );
}

/** Links to the views of one page. @param {[href: string, label: string][]} links @param {string} current A label. */
export function tabs(links, current) {
  const items = links.map(([href, label]) => h("a", { href, "aria-current": label === current && "page" }, label));
  return h("nav.tabs", { "aria-label": "Views" }, items);
}

/**
 * @param {{title?: string, lead?: Child, actions?: Child, class?: string}} head
 * @param {...Child} children
 */
export function card({ title, lead, actions, class: kind }, ...children) {
  const heading = h("div.heading", {}, h("h2", {}, title), lead && h("p.lead", {}, lead));
  return h(
    "section.card",
    { class: kind, "aria-label": title },
    title && h("header", {}, heading, actions && h("div.actions", {}, actions)),
    children,
  );
}

/** @param {Tone} tone @param {...Child} children */
export function badge(tone, ...children) {
  return h("span.badge", { class: tone }, children);
}

/** @param {Tone} tone @param {Child} message @param {Child} [actions] */
export function notice(tone, message, actions) {
  const symbol = icon(tone === "good" ? "check" : tone === "warn" || tone === "bad" ? "alert" : "info");
  const props = { class: tone, role: tone === "bad" ? "alert" : "status" };
  return h("div.notice", props, symbol, h("div.message", {}, message), actions && h("div.actions", {}, actions));
}

/** @param {IconName} symbol @param {string} title @param {Child} explanation @param {Child} [actions] */
export function empty(symbol, title, explanation, actions) {
  const text = [h("p.title", {}, title), h("p", {}, explanation)];
  return h("div.empty", {}, icon(symbol), text, actions && h("div.actions", {}, actions));
}

/** @param {string} [label] */
export function spinner(label = "Loading") {
  return h("span.spinner", { role: "status", "aria-label": label });
}

/**
 * Shows data, or that it is on its way, or why it did not come.
 * @template Value
 * @param {{value: Value | undefined, error: unknown, isStale: boolean, reload(): unknown}} remote
 * @param {(value: Value) => Child} view
 */
export function loaded(remote, view) {
  const retry = button("Try again", { class: "small", onclick: () => remote.reload() });
  const failure = remote.error !== undefined && notice("bad", messageOf(remote.error), retry);
  const bones = h("div.skeleton", { role: "status", "aria-label": "Loading" }, h("i"), h("i"), h("i"));
  const content = remote.value === undefined ? !failure && bones : [view(remote.value)];
  return h("div.loaded", { "aria-busy": remote.isStale }, failure, content);
}

/**
 * A link in a row's first cell with the class `row-link` makes the whole row a link. A column's `class` can be `number`,
 * `wide-only` for one that a phone does without, `grow` for the one that takes the spare width and cuts long text, and
 * `tools` for buttons, which has no visible title.
 * @template Row
 * @param {{title: Child, class?: string, sort?: "ascending" | "descending", cell: (row: Row) => Child}[]} columns
 * @param {Row[]} rows
 * @param {(row: Row) => string | number} key
 */
export function table(columns, rows, key) {
  const titles = columns.map((column) =>
    h("th", { scope: "col", class: column.class, "aria-sort": column.sort }, h("span", {}, column.title))
  );
  const lines = rows.map((row) =>
    h("tr", { key: key(row) }, columns.map((column) => h("td", { class: column.class }, column.cell(row))))
  );
  return h("div.table", {}, h("table", {}, h("thead", {}, h("tr", {}, titles)), h("tbody", {}, lines)));
}

/** Paging uses cursors, so it links only to the next and the first page. @param {string | null} first @param {string | null} next */
export function pager(first, next) {
  if (!first && !next) return null;
  return h(
    "nav.pager",
    { "aria-label": "Pages" },
    first && button("Newest", { href: first, class: "small", icon: "back" }),
    next && button(["Older", icon("forward")], { href: next, class: "small next" }),
  );
}

/** @param {string} label @param {Child} value @param {Child} [note] */
export function stat(label, value, note) {
  const parts = [h("span.label", {}, label), h("span.value", {}, value), note && h("span.note", {}, note)];
  return h("div.stat", { role: "group", "aria-label": label }, parts);
}

/** Names and their values. An entry without a value is left out. @param {[string, Child][]} entries */
export function facts(entries) {
  const given = entries.filter(([, value]) => value !== null && value !== undefined && value !== false);
  return h("dl.facts", {}, given.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))));
}

/** How long ago, with the exact time on hover. @param {string} time */
export function timeAgo(time) {
  return h("time", { datetime: time, title: dateTime(time) }, fromNow(time));
}

/** @param {unknown} value Text, or else it is shown as JSON. */
export function code(value) {
  return h("pre.code", { tabindex: 0 }, typeof value === "string" ? value : JSON.stringify(value, null, 2));
}
