// Who may do what with a class, in plain words.

import { messageOf } from "../../../core/api.js";
import { session } from "../../../core/session.js";
import { h } from "../../../core/view.js";
import { button, checkbox, chip, iconButton, ifWritable, select, singleClick } from "../../../ui/controls.js";
import { card, notice } from "../../../ui/layout.js";
import { openDialog, toast } from "../../../ui/overlays.js";
import { capitalised, granteeName, joined, publicBadge, usersAmong } from "../access.js";
import { classHeader, classPage } from "../frame.js";
import { RowLabels } from "../labels.js";
import { readableColumns, serverColumns } from "../model.js";
import { pickGrantee } from "../pickers.js";
import { columnPrefix, PermissionsDraft, withMember } from "./permissions-draft.js";

/** @import { Choice } from "../../../ui/controls.js" */
/** @import { ClassVisit } from "../frame.js" */

const actions = Object.entries({
  get: "read a row by its id",
  find: "search rows",
  count: "count rows",
  create: "create rows",
  update: "change rows",
  delete: "delete rows",
  addField: "add columns",
});
const userFieldLists = Object.entries({ readUserFields: "read", writeUserFields: "change and delete" });
/** @type {Choice[]} */
const levels = [["anyone", "Anyone"], ["users", "Signed-in users"], ["nobody", "Only those listed"]];
const classNotes = new Map([
  ["_User", "Whatever is allowed here, a new user's row is private, and the public never sees its email or writes it."],
  ["_Session", "Whatever is allowed here, users reach only their own sessions."],
  ["_Installation", "Whatever is allowed here, only the master key can search or delete installations."],
]);

export const permissionsPage = classPage((visit) => {
  const form = new PermissionsForm(visit);
  return () => form.view();
});

class PermissionsForm {
  #visit;
  #draft;
  #labels;
  #isSaving = false;
  /** @type {unknown} */
  #error;

  /** @param {ClassVisit} visit */
  constructor(visit) {
    this.#visit = visit;
    this.#draft = new PermissionsDraft(visit.schema.permissions);
    this.#labels = new RowLabels(visit, () =>
      usersAmong([
        ...actions.flatMap(([action]) => this.#draft.listed(action)),
        ...this.#draft.protectedFields.map(([group]) => group),
      ]));
    visit.page.hasUnsavedWork = () => this.#draft.isChanged;
  }

  view() {
    const { schema } = this.#visit;
    const note = classNotes.get(schema.name);
    const lead =
      "A caller must pass these, and then the row's ACL. The master key always passes. Guests count as signed in.";
    return [
      classHeader(schema, "Permissions"),
      note && notice("info", note),
      card(
        { title: "Who can do what", lead },
        h("div.permissions", {}, actions.map((entry) => this.#actionView(...entry))),
      ),
      this.#userFieldsCard(),
      this.#protectedCard(),
      this.#draft.isChanged && this.#saveBar(),
    ];
  }

  /** The columns that can name users, as keys. @returns {Choice[]} */
  get #userColumns() {
    return [...this.#visit.schema.columns]
      .filter(([, { type, targetClass }]) => type === "Array" || (type === "Pointer" && targetClass === "_User"))
      .map(([name]) => [columnPrefix + name, capitalised(this.#name(columnPrefix + name))]);
  }

  /** @param {string} key */
  #name(key) {
    return granteeName(key, this.#labels);
  }

  /** @param {string} action @param {string} verb */
  #sentence(action, verb) {
    const level = this.#draft.level(action);
    if (level === "anyone") return `Anyone can ${verb}`;
    const keys = this.#draft.allowed(action);
    // Columns that name users narrow what signed-in users may do, but a new column belongs to no one row.
    const isNarrowed = action !== "addField" && keys.some((key) => key.startsWith(columnPrefix));
    if (level === "users" && !isNarrowed) return `Only signed-in users can ${verb}`;
    return `Only ${joined(keys.map((key) => this.#name(key))) || "the master key"} can ${verb}`;
  }

  /** @param {string} action @param {string} verb */
  #actionView(action, verb) {
    const draft = this.#draft;
    const level = draft.level(action);
    const others = action === "create" ? [] : this.#userColumns;
    const add = () =>
      pickGrantee(this.#visit, {
        title: `Who else can ${verb}?`,
        others,
        run: (key) => draft.setListed(action, key, true),
      });
    const chips = draft.listed(action).map((key) => {
      const name = this.#name(key);
      return h("span", { key }, chip(capitalised(name), name, () => draft.setListed(action, key, false)));
    });
    const controls = [
      select(level, (to) => draft.setLevel(action, to), levels, { "aria-label": `Who can ${verb}` }),
      iconButton("plus", `List who can ${verb}`, { onclick: add }),
    ];
    return h(
      "div",
      { role: "group", "aria-label": action },
      h(
        "p.wrap",
        {},
        h("span.statement", {}, this.#sentence(action, verb)),
        " ",
        level === "anyone" && publicBadge("Public"),
      ),
      h("code.hint", {}, action),
      ifWritable(h("div.controls", {}, controls), chips.length > 0 && h("div.row", {}, chips)),
    );
  }

  #userFieldsCard() {
    const draft = this.#draft;
    const rows = userFieldLists.map(([entry, verb]) => {
      const listed = draft.listed(entry);
      const keys = [...new Set([...this.#userColumns.map(([key]) => key), ...listed])];
      const boxes = keys.map((key) =>
        checkbox(
          key.slice(columnPrefix.length),
          listed.includes(key),
          (isListed) => draft.setListed(entry, key, isListed),
          {
            disabled: session.isReadOnly,
          },
        )
      );
      const title = `Can ${verb} the row`;
      return keys.length > 0 &&
        h("div.row.user-fields", { role: "group", "aria-label": title }, h("span.muted", {}, title), boxes);
    });
    const lead =
      "A column that points to a user, or an array of such pointers, can give those users rights to that row.";
    return rows.some(Boolean) && card({ title: "Users that a row names", lead }, rows);
  }

  #protectedCard() {
    const groups = this.#draft.protectedFields;
    /** @type {Choice[]} */
    const others = [["*", "Anyone"], ["authenticated", "Signed-in users"], ...this.#userColumns];
    /** @param {string} group */
    const run = (group) => this.#draft.protect(group, new Map(groups).get(group) ?? []);
    const onclick = () => pickGrantee(this.#visit, { title: "Add a group of callers", others, run });
    const lead = "Someone who is in several of these groups sees a field unless all of them hide it.";
    return card(
      {
        title: "Protected fields",
        lead,
        actions: ifWritable(button("Add group", { class: "small", icon: "plus", onclick })),
      },
      groups.length
        ? h("div.permissions", {}, groups.map((entry) => this.#groupView(...entry)))
        : h("p.muted", {}, "Whoever can read a row sees all its fields."),
    );
  }

  /** @param {string} group @param {string[]} fields */
  #groupView(group, fields) {
    const name = group === "*" ? "the public" : this.#name(group);
    const hidden = this.#hiddenFrom(group);
    const subject = hidden.length ? `${joined(hidden)} ${hidden.length > 1 ? "are" : "is"}` : "Nothing is";
    const revealed = fields.filter((field) => !hidden.includes(field));
    const warning = `They still see ${joined(revealed)}, since a wider group here does. Change or remove that group.`;
    const controls = [
      button("Choose fields", { class: "small", onclick: () => this.#chooseFields(group, name) }),
      iconButton("close", `Remove ${name}`, { onclick: () => this.#draft.protect(group, undefined) }),
    ];
    return h(
      "div",
      { key: group, role: "group", "aria-label": capitalised(name) },
      h("p.wrap", {}, h("span.statement", {}, `${subject} hidden from ${name}`)),
      revealed.length > 0 && h("p.problem", {}, warning),
      ifWritable(h("div.controls", {}, controls)),
    );
  }

  /** What a group's members cannot see, given that they are in the wider groups too. @param {string} group */
  #hiddenFrom(group) {
    const lists = new Map(this.#draft.protectedFields);
    if (this.#visit.schema.name === "_User") lists.set("*", withMember(lists.get("*") ?? [], "email", true));
    const wider = group === "*" ? [] : [lists.get("*"), lists.get("authenticated")];
    return (lists.get(group) ?? []).filter((field) => wider.every((list) => list?.includes(field) ?? true));
  }

  /** @param {string} group @param {string} groupName */
  #chooseFields(group, groupName) {
    const hidden = () => new Map(this.#draft.protectedFields).get(group) ?? [];
    const columns = [...readableColumns(this.#visit.schema).keys()].filter((name) =>
      ![...serverColumns, "ACL"].includes(name)
    );
    const names = [...new Set([...columns, ...hidden()])];
    /** @param {string} name */
    const box = (name) =>
      checkbox(
        name,
        hidden().includes(name),
        (isHidden) => this.#draft.protect(group, withMember(hidden(), name, isHidden)),
      );
    openDialog({
      title: `Hide from ${groupName}`,
      body: () =>
        names.length ? h("div.stack.tight.wrap", {}, names.map(box)) : "This class has no columns of its own.",
      dismissal: "Done",
    });
  }

  #saveBar() {
    return h(
      "div.save-bar",
      {},
      this.#error !== undefined && notice("bad", messageOf(this.#error)),
      h("span.muted", {}, "Not saved yet"),
      button("Discard", { onclick: () => this.#startAgain() }),
      button("Save", { class: "primary", "aria-busy": this.#isSaving, onclick: singleClick(() => this.#save()) }),
    );
  }

  #startAgain() {
    this.#draft = new PermissionsDraft(this.#visit.schema.permissions);
    this.#error = undefined;
  }

  async #save() {
    if (this.#isSaving) return;
    this.#isSaving = true;
    try {
      await this.#draft.save(this.#visit.schema.name);
      await this.#visit.reloadSchemas();
      this.#startAgain();
      toast("The permissions are saved.");
    } catch (error) {
      this.#error = error;
    } finally {
      this.#isSaving = false;
    }
  }
}
