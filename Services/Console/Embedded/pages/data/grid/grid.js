// The rows of a class, or the members of a relation.

import { find, messageOf } from "../../../core/api.js";
import { counted, number } from "../../../core/format.js";
import { h } from "../../../core/view.js";
import { button, iconButton, ifWritable, input } from "../../../ui/controls.js";
import { FilterBuilder } from "../../../ui/filter/builder.js";
import { isEveryone } from "../../../ui/filter/clauses.js";
import { icon } from "../../../ui/icons.js";
import { card, empty, loaded, notice, spinner } from "../../../ui/layout.js";
import { toast } from "../../../ui/overlays.js";
import { missing } from "../../devices/common.js";
import { allOf } from "../../devices/paging.js";
import { deleteRows } from "../deleting.js";
import { classHeader, classPage } from "../frame.js";
import { importLink } from "../import.js";
import { RowLabels } from "../labels.js";
import { classLink, gridLink, rememberGrid } from "../links.js";
import {
  changeRelation,
  classRoute,
  countRows,
  isAuthData,
  nounOf,
  pointerTo,
  readableColumns,
  takesNewRows,
} from "../model.js";
import { addMember } from "../row/members.js";
import { searchWhere } from "../search.js";
import { GridAddress, pageSize } from "./address.js";
import { linkedValues } from "./cells.js";
import { explainQuery, planView } from "./plan.js";
import { chooseColumns, gridTable } from "./table.js";

/** @import { Json } from "../../../core/api.js" */
/** @import { ClassVisit } from "../frame.js" */
/** @import { Schema } from "../model.js" */
/** @typedef {{search: string, filter: Json}} Criteria */

export const gridPage = classPage((visit) => {
  const grid = new Grid(visit);
  return () => grid.view();
});

class Grid {
  #visit;
  #address;
  #builder;
  #rows;
  #count;
  #plan;
  #labels;

  /** @param {ClassVisit} visit */
  constructor(visit) {
    const { page, schema } = visit;
    const address = new GridAddress(visit);
    this.#visit = visit;
    this.#address = address;
    // A damaged filter is shown as it is, and is not taken for all rows.
    this.#builder = new FilterBuilder(page, address.filter ?? page.query.where, {
      onChange: () => this.#keepFilter(),
      offersBehaviour: false,
      columns: filterColumns(schema),
    });
    this.#rows = page.load((signal) => this.#loadRows(signal), {
      input: () => this.#criteria && [this.#criteria, address.order, address.columns],
      delay: 200,
    });
    // The rest follows the rows, so that they are never held up by a count of a large class.
    const where = () => this.#rows.value?.where ?? null;
    this.#count = page.load((signal, where) => countRows(schema.name, where, signal), { input: where });
    this.#plan = page.load((signal, query) => explainQuery(schema.name, query, signal), {
      input: () => {
        const { where, order } = this.#rows.value ?? {};
        return where && (!isEveryone(where) || page.query.order) ? { where, order, limit: pageSize } : null;
      },
    });
    this.#labels = new RowLabels(visit, () => [address.relation?.object, ...this.#shownRows.flatMap(linkedValues)]);
  }

  view() {
    const { page, schema } = this.#visit;
    rememberGrid(schema.name, { ...page.query, selected: null });
    const search = input(this.#address.search, (text) => this.#address.search = text, {
      type: "search",
      "aria-label": "Search rows",
      placeholder: "An id, or a part of any text",
      spellcheck: "false",
      autocapitalize: "off",
    });
    return [
      classHeader(schema, "Rows", ifWritable(this.#headerActions())),
      this.#relationNotice(),
      card({ class: "finder" }, h("div.search-box", {}, icon("search"), search), this.#builder.view()),
      card({ class: "row-grid" }, this.#summary(), this.#results()),
    ];
  }

  /** While a condition is being filled in, the filter is the last complete one. @returns {Criteria | null} */
  get #criteria() {
    const { isDamaged, search, filter, relation } = this.#address;
    return isDamaged
      ? null
      : { search: search.trim(), filter: allOf(filter, relation ? { $relatedTo: relation } : {}) };
  }

  /** @returns {Json[]} */
  get #shownRows() {
    return this.#rows.value?.rows ?? [];
  }

  /** A link may name other rows too, but only what can be seen is ever deleted. @returns {string[]} */
  get #selectedIds() {
    const { selected } = this.#address;
    return this.#shownRows.map((row) => row.objectId).filter((id) => selected.includes(id));
  }

  /** @param {AbortSignal} signal */
  async #loadRows(signal) {
    const { schema } = this.#visit;
    const { order, columns, pageNumber } = this.#address;
    const { search, filter } = /** @type {Criteria} */ (this.#criteria);
    const where = allOf(await searchWhere(schema, search, signal), filter);
    const query = { where, order, keys: columns.join(","), skip: (pageNumber - 1) * pageSize, limit: pageSize + 1 };
    const { results } = await find(classRoute(schema.name), query, signal);
    return { where, order, rows: results.slice(0, pageSize), hasMore: results.length > pageSize };
  }

  #keepFilter() {
    const { where } = this.#builder;
    if (where) this.#address.filter = where;
  }

  #reload() {
    return Promise.all([this.#rows.reload(), this.#count.reload(), this.#labels.reload(), this.#visit.reloadSchemas()]);
  }

  #headerActions() {
    const { name } = this.#visit.schema;
    const { relation } = this.#address;
    if (relation) {
      const onclick = () => addMember(this.#visit, relation, name, () => this.#reload());
      return button("Add member", { class: "primary", icon: "plus", onclick });
    }
    return [
      importLink(name) && button("Import", { icon: "upload", href: importLink(name) }),
      takesNewRows(name) &&
      button(`New ${nounOf(name)}`, { class: "primary", icon: "plus", href: classLink(name, "new") }),
    ];
  }

  #relationNotice() {
    const { relation } = this.#address;
    if (!relation) return null;
    const owner = [relation.object.className, " ", this.#labels.link(relation.object)];
    return notice(
      "info",
      ["These are the members of ", h("b", {}, relation.key), " in ", owner],
      this.#showAll("small"),
    );
  }

  #summary() {
    const ids = this.#selectedIds;
    const tools = [
      ids.length > 0 && ifWritable(this.#selectionActions(ids)),
      button("Columns", {
        class: "small",
        icon: "columns",
        onclick: () => chooseColumns(this.#visit.schema, this.#address),
      }),
      iconButton("refresh", "Refresh", { onclick: () => this.#reload() }),
    ];
    const total = h("div.total", { "aria-live": "polite" }, this.#total());
    const isFiltered = !isEveryone(this.#rows.value?.where);
    const plan = !this.#plan.isStale && this.#plan.value?.plan &&
      planView(this.#visit.schema, this.#plan.value, isFiltered);
    return h("header", {}, h("div.heading", {}, total, plan), h("div.actions", {}, tools));
  }

  #total() {
    const { value, error, isStale } = this.#count;
    if (!this.#criteria || this.#rows.error !== undefined) return h("h2", {}, "Results");
    if (isStale) return [spinner("Counting"), " ", missing("Counting…")];
    if (error !== undefined) return missing(`Not counted. ${messageOf(error)}`);
    return h("h2", {}, counted(value ?? 0, nounOf(this.#visit.schema.name)));
  }

  /** @param {string[]} ids */
  #selectionActions(ids) {
    const { name } = this.#visit.schema;
    const { relation } = this.#address;
    const props = { class: "small danger", disabled: this.#rows.isStale };
    if (!relation) {
      const onclick = () => deleteRows(name, ids, (isComplete) => this.#afterRemoving(isComplete));
      return button(`Delete ${number(ids.length)} selected`, { ...props, icon: "trash", onclick });
    }
    const onclick = async () => {
      await changeRelation("RemoveRelation", relation, ids.map((id) => pointerTo(name, id)));
      await this.#afterRemoving(true);
      toast(`Removed ${counted(ids.length, "member")} from ${relation.key}.`);
    };
    return button(`Remove ${number(ids.length)} from ${relation.key}`, { ...props, onclick });
  }

  /** @param {boolean} isComplete Otherwise the rows that are left stay selected. */
  #afterRemoving(isComplete) {
    if (isComplete && !this.#visit.page.hasEnded) this.#address.selected = [];
    return this.#reload();
  }

  #results() {
    if (this.#address.isDamaged) {
      return empty("alert", "The filter in this link is damaged", "Mend it above, or start again.", this.#showAll());
    }
    return loaded(this.#rows, ({ rows, hasMore }) => [
      rows.length ? gridTable(this.#visit.schema, rows, this.#address, this.#labels) : this.#nothingFound(),
      this.#pager(rows.length, hasMore),
    ]);
  }

  /** @param {number} shown @param {boolean} hasMore */
  #pager(shown, hasMore) {
    const address = this.#address;
    const { pageNumber } = address;
    if (pageNumber === 1 && !hasMore) return null;
    const before = (pageNumber - 1) * pageSize;
    return h(
      "nav.pager",
      { "aria-label": "Pages" },
      h("span.hint", {}, shown > 0 && `${number(before + 1)} to ${number(before + shown)}`),
      pageNumber > 2 && button("First", { href: address.pageLink(1), class: "small" }),
      pageNumber > 1 && button("Previous", { href: address.pageLink(pageNumber - 1), class: "small", icon: "back" }),
      hasMore && button(["Next", icon("forward")], { href: address.pageLink(pageNumber + 1), class: "small" }),
    );
  }

  #nothingFound() {
    const { pageNumber, search, filter, relation } = this.#address;
    const rows = `${nounOf(this.#visit.schema.name)}s`;
    if (pageNumber > 1) return empty("database", `No further ${rows}`, "This is past the end of the list.");
    if (search.trim() || !isEveryone(filter)) {
      return empty("filter", `No ${rows} match`, "Try another search, or fewer conditions.", this.#showAll());
    }
    if (relation) return empty("link", "No members yet", "Those that are added to the relation appear here.");
    return empty("database", `No ${rows} yet`, "What your app saves appears here.");
  }

  /** @param {string} [kind] */
  #showAll(kind) {
    const { name } = this.#visit.schema;
    return button(`Show all ${nounOf(name)}s`, { class: kind, href: gridLink(name) });
  }
}

/** A new condition starts with the first, so the id, which the search box finds, comes last. @param {Schema} schema */
function filterColumns(schema) {
  const [id, ...others] = [...readableColumns(schema)].filter(([name]) => name !== "ACL" && !isAuthData(schema, name));
  return new Map([...others, id]);
}
