// The list of classes.

import { api, messageOf } from "../../core/api.js";
import { number } from "../../core/format.js";
import { h } from "../../core/view.js";
import { button, field, ifWritable, input, select } from "../../ui/controls.js";
import { card, empty, header, loaded, spinner, table } from "../../ui/layout.js";
import { openDialog } from "../../ui/overlays.js";
import { missing } from "../devices/common.js";
import { classBadges } from "./access.js";
import { classLink, gridLink } from "./links.js";
import { countRows, isBuiltIn, loadSchemas, nameProblem } from "./model.js";

/** @import { Remote } from "../../core/remote.js" */
/** @import { Choice } from "../../ui/controls.js" */
/** @import { Schema, Schemas } from "./model.js" */

const anyone = { "*": true };
const users = { requiresAuthentication: true };
/** The permissions that a new class can start with. The first is the default. */
const presets = [
  { label: "Only the master key", read: {}, write: {} },
  { label: "Signed-in users can read and write", read: users, write: users },
  { label: "Anyone can read", read: anyone, write: {} },
  { label: "Anyone can read, and signed-in users can write", read: anyone, write: users },
  { label: "Anyone can read and write", read: anyone, write: anyone },
];

/** @type {import("../../core/page.js").PageSetup} */
export function classesPage(page) {
  const schemas = page.load(loadSchemas);
  /** @type {Map<string, Remote<number, unknown>>} */
  const counts = new Map();

  /** Each count loads by itself, so that a large class holds up no other. @param {Schema} schema */
  function rowCount({ name }) {
    const count = counts.get(name) ?? page.load((signal) => countRows(name, {}, signal));
    counts.set(name, count);
    count.sync();
    if (count.error !== undefined) return h("span.muted.uncounted", { title: messageOf(count.error) }, "Not counted");
    return count.value === undefined ? spinner("Counting") : number(count.value);
  }

  /** @param {Schema[]} listed */
  const classTable = (listed) =>
    table(
      [
        { title: "Class", class: "grow", cell: ({ name }) => h("a.row-link.clip", { href: gridLink(name) }, name) },
        { title: "Access", class: "class-access", cell: classBadges },
        { title: "Columns", class: "number wide-only", cell: ({ columns }) => missing(number(columns.size)) },
        { title: "Rows", class: "number row-count", cell: rowCount },
      ],
      listed,
      ({ name }) => name,
    );

  /** @param {Schemas} all */
  function lists(all) {
    const own = [...all.values()].filter(({ name }) => !isBuiltIn(name));
    const lead = "What is public can be reached without logging in, unless a row's ACL says otherwise.";
    const advice = "A class is a table of rows, such as Post. Create one here, or save a row with the master key.";
    return [
      own.length
        ? card({ title: "Your classes", lead }, classTable(own))
        : card({}, empty("database", "No classes of your own yet", advice)),
      card({ title: "Built-in classes" }, classTable([...all.values()].filter(({ name }) => isBuiltIn(name)))),
    ];
  }

  const create = () => button("New class", { class: "primary", icon: "plus", onclick: () => newClass(schemas.value) });
  return () => [header("Data", { actions: ifWritable(create()) }), loaded(schemas, lists)];
}

/** @param {Schemas} [schemas] */
function newClass(schemas = new Map()) {
  let name = "";
  let preset = "0";
  /** @type {Choice[]} */
  const choices = presets.map(({ label }, index) => [String(index), label]);
  openDialog({
    title: "New class",
    body: () => [
      field("Name", input(name, (text) => name = text.trim(), { spellcheck: "false", placeholder: "Post" }), {
        problem: nameProblem(name, schemas),
      }),
      field("Who can use it", select(preset, (to) => preset = to, choices), {
        hint: "Only the master key can add columns. You can change all of this under Permissions.",
      }),
    ],
    action: () => "Create",
    canRun: () => name !== "" && nameProblem(name, schemas) === null,
    run: async () => {
      const { read, write } = presets[Number(preset)];
      const classLevelPermissions = { get: read, find: read, count: read, create: write, update: write, delete: write };
      await api.post("/schemas", { body: { className: name, classLevelPermissions } });
      location.hash = classLink(name, "columns");
    },
  });
}
