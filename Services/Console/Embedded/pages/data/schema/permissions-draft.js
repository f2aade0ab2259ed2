// The edits to a class's permissions. Each changes one entry in place, so that all others stay as they were written.

import { api, path } from "../../../core/api.js";
import { isEveryone } from "../../../ui/filter/clauses.js";
import { changeSchema } from "../model.js";

/** @import { Json } from "../../../core/api.js" */

/** How a column that names users is spelt among the keys of roles and users, as `protectedFields` does it. */
export const columnPrefix = "userField:";
const readActions = ["get", "find", "count"];

export class PermissionsDraft {
  #stored;
  /** @type {Json} */
  #json;

  /** @param {Json} permissions */
  constructor(permissions) {
    this.#stored = permissions;
    // PHP writes an empty object as `[]`, and Belfry takes that.
    const entries = Object.entries(structuredClone(permissions));
    this.#json = Object.fromEntries(
      entries.map(([name, entry]) => [name, isEveryone(entry) && !isColumnList(name) ? {} : entry]),
    );
  }

  get isChanged() {
    return this.#changedEntries.length > 0;
  }

  /** Who may act without being listed: `anyone`, `users` or `nobody`. @param {string} action */
  level(action) {
    const grants = this.#json[action] ?? {};
    if (grants["*"] === true) return "anyone";
    return grants.requiresAuthentication === true ? "users" : "nobody";
  }

  /** @param {string} action @param {string} level */
  setLevel(action, level) {
    const grants = this.#json[action] ??= {};
    delete grants["*"];
    delete grants.requiresAuthentication;
    if (level !== "nobody") grants[level === "anyone" ? "*" : "requiresAuthentication"] = true;
  }

  /** The roles, users and columns that an entry lists. @param {string} entry An action, or a list of user fields. */
  listed(entry) {
    const grants = this.#json[entry] ?? {};
    /** @type {string[]} */
    const columns = (isColumnList(entry) ? this.#json[entry] : grants.pointerFields) ?? [];
    const keys = Object.keys(grants).filter((key) =>
      grants[key] === true && key !== "*" && key !== "requiresAuthentication"
    );
    return [...keys, ...columns.map((name) => columnPrefix + name)];
  }

  /** As `listed`, with the user fields that apply to the action. None ever grants `create`. @param {string} action */
  allowed(action) {
    const keys = [
      ...this.listed(action),
      ...this.listed(readActions.includes(action) ? "readUserFields" : "writeUserFields"),
    ];
    return [...new Set(keys)].filter((key) => action !== "create" || !key.startsWith(columnPrefix));
  }

  /** @param {string} entry @param {string} key @param {boolean} isListed */
  setListed(entry, key, isListed) {
    const owner = isColumnList(entry) ? this.#json : this.#json[entry] ??= {};
    if (!key.startsWith(columnPrefix)) {
      if (isListed) owner[key] = true;
      else delete owner[key];
      return;
    }
    const listName = isColumnList(entry) ? entry : "pointerFields";
    owner[listName] = withMember(owner[listName] ?? [], key.slice(columnPrefix.length), isListed);
    if (!owner[listName].length) delete owner[listName];
  }

  /** The hidden fields of each group of callers. @returns {[string, string[]][]} */
  get protectedFields() {
    return Object.entries(this.#json.protectedFields ?? {});
  }

  /** @param {string} group @param {string[] | undefined} fields Undefined removes the group. */
  protect(group, fields) {
    const groups = this.#json.protectedFields ??= {};
    if (fields) groups[group] = fields;
    else delete groups[group];
  }

  /** The server replaces permissions whole, so the changes are laid over the newest. @param {string} className */
  async save(className) {
    const { classLevelPermissions } = await api.get(path`/schemas/${className}`);
    for (const entry of this.#changedEntries) classLevelPermissions[entry] = this.#json[entry];
    await changeSchema(className, { classLevelPermissions });
  }

  get #changedEntries() {
    return Object.keys({ ...this.#stored, ...this.#json }).filter((entry) =>
      spelling(this.#stored[entry]) !== spelling(this.#json[entry])
    );
  }
}

/** @param {string[]} names @param {string} name @param {boolean} isMember */
export function withMember(names, name, isMember) {
  return isMember ? [...new Set([...names, name])] : names.filter((other) => other !== name);
}

/** @param {string} entry */
function isColumnList(entry) {
  return entry === "readUserFields" || entry === "writeUserFields";
}

/** The same for an entry that is missing or empty, and whatever the order of its keys. @param {Json} entry */
function spelling(entry) {
  return JSON.stringify(Object.entries(entry ?? {}).sort(([a], [b]) => a < b ? -1 : 1));
}
