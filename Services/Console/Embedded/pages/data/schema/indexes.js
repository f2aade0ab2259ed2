// The indexes of a class.

import { text } from "../../../core/format.js";
import { h } from "../../../core/view.js";
import { button, field, iconButton, ifWritable, input, select } from "../../../ui/controls.js";
import { card, empty, table } from "../../../ui/layout.js";
import { openDialog, toast } from "../../../ui/overlays.js";
import { joined } from "../access.js";
import { classHeader, classPage } from "../frame.js";
import { changeSchema, isAlwaysIndexed, isAuthData, readableColumns } from "../model.js";

/** @import { Json } from "../../../core/api.js" */
/** @import { Choice } from "../../../ui/controls.js" */
/** @import { ClassVisit } from "../frame.js" */
/** @typedef {{column: string, direction: string}} Part */

/** @type {Choice[]} */
const directions = [["1", "ascending"], ["-1", "descending"]];
const indexableTypes = ["String", "Number", "Boolean", "Date", "Pointer", "Array", "GeoPoint"];

export const indexesPage = classPage((visit) => () => {
  const { schema } = visit;
  const add = button("Add index", { class: "primary", icon: "plus", onclick: () => addIndex(visit) });
  const indexes = Object.entries(schema.indexes);
  const automatic = [...schema.columns]
    .filter(([name, { type }]) => type === "Pointer" || type === "GeoPoint" || isAlwaysIndexed(schema, name))
    .map(([name]) => name);
  const advice = "An index lets a filter or an order find its rows without reading all the others.";
  const list = table(
    [
      { title: "Index", class: "grow", cell: ([name]) => h("b.clip", {}, name) },
      { title: "Columns", class: "index-columns", cell: ([, keys]) => describeKeys(keys) },
      {
        title: "Actions",
        class: "tools",
        cell: ([name]) =>
          ifWritable(iconButton("trash", `Delete ${name}`, { onclick: () => deleteIndex(visit, name) })),
      },
    ],
    indexes,
    ([name]) => name,
  );
  return [
    classHeader(schema, "Indexes", ifWritable(add)),
    card({}, indexes.length ? list : empty("search", "No indexes of your own", advice)),
    h(
      "p.hint.wrap",
      {},
      `Belfry indexes ${joined(automatic)} by itself. `,
      "Under Rows, a filter or an order says which index it uses.",
    ),
  ];
});

/** Such as "author, then createdAt descending". @param {Record<string, Json>} keys */
function describeKeys(keys) {
  const kindOf = (/** @type {Json} */ kind) => kind === 1 ? "" : kind === -1 ? " descending" : ` (${text(kind)})`;
  return Object.entries(keys).map(([name, kind]) => name + kindOf(kind)).join(", then ");
}

/** @param {ClassVisit} visit @param {string} name @param {Json} definition @param {string} message */
async function save(visit, name, definition, message) {
  await changeSchema(visit.schema.name, { indexes: { [name]: definition } });
  await visit.reloadSchemas();
  toast(message);
}

/** @param {ClassVisit} visit */
function addIndex(visit) {
  const { schema } = visit;
  const columns = [...readableColumns(schema)]
    .filter(([name, { type }]) => indexableTypes.includes(type) && name !== "objectId" && !isAuthData(schema, name))
    .map(([name]) => name);
  /** @type {Part[]} */
  const parts = [{ column: columns[0], direction: "1" }];
  let typedName = "";
  const usualName = () => parts.map(({ column, direction }) => `${column}_${direction}`).join("_");
  const name = () => typedName.trim() || usualName();
  const problem = () => Object.hasOwn(schema.indexes, name()) ? "This name is taken." : null;
  const unused = () => columns.filter((column) => !parts.some((part) => part.column === column));

  /** @param {Part} part @param {number} index */
  function partView(part, index) {
    const label = `Column ${index + 1}`;
    /** @type {Choice[]} */
    const choices = columns.filter((name) => name === part.column || unused().includes(name)).map((
      name,
    ) => [name, name]);
    return h(
      "div.index-part",
      {},
      select(part.column, (to) => part.column = to, choices, { "aria-label": label }),
      select(part.direction, (to) => part.direction = to, directions, { "aria-label": `Direction ${index + 1}` }),
      iconButton("close", `Remove ${label.toLowerCase()}`, {
        disabled: parts.length === 1,
        onclick: () => parts.splice(index, 1),
      }),
    );
  }

  const onclick = () => parts.push({ column: unused()[0], direction: "1" });
  openDialog({
    title: "Add an index",
    body: () => [
      h(
        "p.muted",
        {},
        "List the columns that a filter matches exactly, and then the one that it sorts by or takes a range of.",
      ),
      h("div.stack.tight", {}, parts.map(partView)),
      h("div.row", {}, button("Add a column", { class: "small", icon: "plus", disabled: !unused().length, onclick })),
      field("Name", input(typedName, (text) => typedName = text, { placeholder: usualName(), spellcheck: "false" }), {
        problem: problem(),
        hint: "Building it takes a while in a large class. The app can go on meanwhile.",
      }),
    ],
    action: () => "Add",
    canRun: () => problem() === null,
    run: () => {
      const keys = Object.fromEntries(parts.map(({ column, direction }) => [column, Number(direction)]));
      return save(visit, name(), keys, "The index is built.");
    },
  });
}

/** @param {ClassVisit} visit @param {string} name */
function deleteIndex(visit, name) {
  openDialog({
    title: `Delete ${name}?`,
    body: () => h("p", {}, "No row changes, but queries that use this index may become slow."),
    action: () => "Delete",
    isDangerous: true,
    run: () => save(visit, name, { __op: "Delete" }, "The index is deleted."),
  });
}
