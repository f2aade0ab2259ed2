// The state of a grid, all of which is in its link.

import { isObject } from "../../../core/json.js";
import { isEveryone } from "../../../ui/filter/clauses.js";
import { isPointer } from "../labels.js";
import { gridLink } from "../links.js";
import { readableColumns } from "../model.js";

/** @import { Json } from "../../../core/api.js" */
/** @import { ClassVisit } from "../frame.js" */
/** @import { Pointer } from "../model.js" */

export const pageSize = 50;
/** A class can have a thousand columns. */
const maxDefaultColumns = 30;
const defaultOrder = "-createdAt";
/** Other rows are about to be shown. */
const fromTheStart = { page: null, selected: null };

export class GridAddress {
  #visit;
  #page;

  /** @param {ClassVisit} visit */
  constructor(visit) {
    this.#visit = visit;
    this.#page = visit.page;
  }

  get search() {
    return this.#page.query.q ?? "";
  }

  set search(q) {
    this.#page.setQuery({ q, ...fromTheStart });
  }

  /** Undefined if the link is damaged. @returns {Json} */
  get filter() {
    const where = this.#page.query.where ? this.#page.jsonQuery("where") : {};
    return isObject(where) ? where : undefined;
  }

  set filter(where) {
    this.#page.setQuery({ where: isEveryone(where) ? null : where, ...fromTheStart });
  }

  /** The relation whose members are listed, if any. @returns {{object: Pointer, key: string} | undefined} */
  get relation() {
    const { object, key } = this.#page.jsonQuery("relation") ?? {};
    return isPointer(object) && typeof key === "string" ? { object, key } : undefined;
  }

  get isDamaged() {
    return this.filter === undefined || (this.#page.query.relation !== undefined && !this.relation);
  }

  /** A search for what is near a place has an order of its own. */
  get order() {
    return this.#page.query.order ?? (this.#page.query.where?.includes('"$nearSphere"') ? "" : defaultOrder);
  }

  /** Sorts by the column, or the other way round if it does already. @param {string} name */
  sortBy(name) {
    const order = this.order === name ? `-${name}` : name;
    this.#page.setQuery({ order: order === defaultOrder ? null : order, ...fromTheStart });
  }

  /** From 1. */
  get pageNumber() {
    const number = Number(this.#page.query.page);
    return Number.isSafeInteger(number) && number > 1 ? number : 1;
  }

  /** @param {number} number */
  pageLink(number) {
    return gridLink(this.#visit.schema.name, {
      ...this.#page.query,
      ...fromTheStart,
      page: number > 1 ? number : null,
    });
  }

  /** Those that are shown. The id always is, since it leads to the row. @returns {string[]} */
  get columns() {
    const all = [...readableColumns(this.#visit.schema).keys()];
    const chosen = this.#page.query.columns?.split(",");
    return all.filter((name, index) => name === "objectId" || (chosen?.includes(name) ?? index < maxDefaultColumns));
  }

  /** @param {string[] | null} names Null for the default. */
  showColumns(names) {
    this.#page.setQuery({ columns: names?.join(",") });
  }

  /** @returns {string[]} */
  get selected() {
    const ids = this.#page.jsonQuery("selected");
    return Array.isArray(ids) ? ids : [];
  }

  set selected(ids) {
    this.#page.setQuery({ selected: ids.length ? ids : null });
  }
}
