// The cards that list rows which belong to the one that is shown.

import { find } from "../../../core/api.js";
import { number } from "../../../core/format.js";
import { h } from "../../../core/view.js";
import { button, iconButton, ifWritable, singleClick } from "../../../ui/controls.js";
import { card, loaded } from "../../../ui/layout.js";
import { toast } from "../../../ui/overlays.js";
import { labelOf } from "../labels.js";
import { gridLink, membersLink, rowLink } from "../links.js";
import { changeRelation, classRoute, pointerTo } from "../model.js";
import { pickRow } from "../pickers.js";

/** @import { Json } from "../../../core/api.js" */
/** @import { Child } from "../../../core/view.js" */
/** @import { ClassVisit } from "../frame.js" */
/** @import { Pointer } from "../model.js" */
/**
 * @typedef {object} Listing
 * @property {string} title
 * @property {string} [lead]
 * @property {string} className
 * @property {Json} where
 * @property {string} [keys] By default, the class's label.
 * @property {string} none Is said if there are no rows.
 * @property {string} [allLink] By default, the class's grid with the filter.
 * @property {(reload: () => Promise<void>) => Child} [actions]
 * @property {(row: Json) => Child} [describe] By default, a link with the row's label.
 * @property {(row: Json, reload: () => Promise<void>) => Child} [tools]
 */

const maxShown = 10;
const roleLeads = new Map([
  ["users", "They have this role."],
  ["roles", "The users of these roles have this role too."],
]);

/** Returns the card's view, and how to load it again. @param {ClassVisit} visit @param {Listing} listing */
export function rowsCard({ page, schemas }, listing) {
  const { title, lead, className, where, none, actions, describe, tools } = listing;
  const schema = schemas.get(className);
  const keys = listing.keys ?? schema?.labelColumn ?? "objectId";
  const query = { where, keys, order: "-createdAt", limit: maxShown, count: 1 };
  const remote = page.load((signal) => find(classRoute(className), query, signal));
  const reload = () => remote.reload();

  /** @param {Json} row */
  function item(row) {
    const name = describe?.(row) ?? h("a.clip", { href: rowLink(className, row.objectId) }, labelOf(schema, row));
    return h("li", { key: row.objectId }, h("div", {}, name), ifWritable(tools?.(row, reload)));
  }

  /** @param {{results: Json[], count: number}} found */
  const list = ({ results, count }) => [
    results.length ? h("ul.members", {}, results.map(item)) : h("p.muted", {}, none),
    count > results.length &&
    h("a", { href: listing.allLink ?? gridLink(className, { where }) }, `Show all ${number(count)}`),
  ];
  return {
    reload,
    view: () => card({ title, lead, actions: actions && ifWritable(actions(reload)) }, loaded(remote, list)),
  };
}

/** @param {ClassVisit} visit @param {{object: Pointer, key: string}} relation @param {string} className The members'. */
export function relationCard(visit, relation, className) {
  const { object, key } = relation;
  return rowsCard(visit, {
    title: key,
    lead: (object.className === "_Role" && roleLeads.get(key)) || `Relation to ${className}`,
    className,
    where: { $relatedTo: relation },
    none: "No members.",
    allLink: membersLink(className, relation),
    actions: (reload) =>
      button("Add", {
        class: "small",
        icon: "plus",
        "aria-label": `Add to ${key}`,
        onclick: () => addMember(visit, relation, className, reload),
      }),
    tools: (row, reload) => {
      const label = labelOf(visit.schemas.get(className), row);
      const onclick = async () => {
        await changeRelation("RemoveRelation", relation, [pointerTo(className, row.objectId)]);
        await reload();
        toast(`Removed ${label} from ${key}.`);
      };
      return iconButton("close", `Remove ${label}`, { onclick: singleClick(onclick) });
    },
  });
}

/**
 * @param {ClassVisit} visit
 * @param {{object: Pointer, key: string}} relation
 * @param {string} className The members'.
 * @param {() => Promise<unknown>} reload
 */
export function addMember(visit, relation, className, reload) {
  pickRow(visit, {
    className,
    title: `Add to ${relation.key}`,
    action: "Add",
    run: async (member) => {
      await changeRelation("AddRelation", relation, [member]);
      await reload();
    },
  });
}

/** Links to the rows of any class that could point at this one. @param {ClassVisit} visit @param {Pointer} pointer */
export function referencesCard({ schemas }, pointer) {
  const links = [...schemas.values()].flatMap(({ name: className, columns }) =>
    [...columns].filter(([, { targetClass }]) => targetClass === pointer.className).map(([name]) => {
      const href = gridLink(className, { where: { [name]: pointer } });
      return h("li", {}, h("div", {}, h("a.clip", { href }, `${className} by ${name}`)));
    })
  );
  return links.length > 0 && card({ title: "Rows that point here" }, h("ul.members", {}, links));
}
