// Edits who can read and write one row.

import { session } from "../../../core/session.js";
import { h } from "../../../core/view.js";
import { button, checkbox, iconButton, ifWritable } from "../../../ui/controls.js";
import { capitalised, granteeName, granteeView, joined } from "../access.js";
import { pickGrantee } from "../pickers.js";

/** @import { Json } from "../../../core/api.js" */
/** @import { ClassVisit } from "../frame.js" */
/** @import { RowLabels } from "../labels.js" */
/** @typedef {{read?: boolean, write?: boolean}} Rights */

/** @type {(keyof Rights)[]} */
const rights = ["read", "write"];

export class AclEditor {
  problem = null;
  #visit;
  #initial;
  #initialGrants;
  /** @type {Map<string, Rights>} */
  #entries;

  /** @param {ClassVisit} visit @param {Json} acl */
  constructor(visit, acl) {
    this.#visit = visit;
    this.#initial = acl;
    // A row without an ACL is open to all.
    this.#entries = new Map(Object.entries({ "*": {}, ...acl ?? { "*": { read: true, write: true } } }));
    this.#initialGrants = JSON.stringify(this.#grants);
  }

  /** @returns {Json} */
  get value() {
    return JSON.stringify(this.#grants) === this.#initialGrants ? this.#initial : this.#grants;
  }

  /** Everyone who is listed, with or without a right. */
  get keys() {
    return [...this.#entries.keys()];
  }

  /** @param {string} _label @param {RowLabels} labels */
  view(_label, labels) {
    const onclick = () =>
      pickGrantee(this.#visit, {
        title: "Give access to this row",
        run: (key) => this.#entries.set(key, { ...this.#entries.get(key), read: true }),
      });
    return [
      h("p.wrap", {}, this.#summary(labels)),
      h("div.grants", {}, this.keys.map((key) => this.#entryView(key, labels))),
      ifWritable(h("div.row", {}, button("Add a role or user", { class: "small", icon: "plus", onclick }))),
    ];
  }

  get #grants() {
    const entries = [...this.#entries].map(([key, given]) => {
      return /** @type {const} */ ([key, rights.filter((right) => given[right]).map((right) => [right, true])]);
    });
    return Object.fromEntries(entries.flatMap(([key, held]) => held.length ? [[key, Object.fromEntries(held)]] : []));
  }

  /** @param {RowLabels} labels */
  #summary(labels) {
    const [readers, writers] = rights.map((right) => this.#holders(right, labels));
    return readers === writers
      ? `${readers} can read and write it.`
      : `${readers} can read it. ${writers} can write it.`;
  }

  /** @param {keyof Rights} right @param {RowLabels} labels */
  #holders(right, labels) {
    const keys = this.keys.filter((key) => this.#entries.get(key)?.[right] && !this.#isIgnored(key, right));
    if (keys.includes("*")) return "Anyone whom the class lets in";
    return `Only ${joined(keys.map((key) => granteeName(key, labels))) || "the master key"}`;
  }

  /** The server never lets the public write a user. @param {string} key @param {keyof Rights} right */
  #isIgnored(key, right) {
    return this.#visit.schema.name === "_User" && key === "*" && right === "write";
  }

  /** @param {string} key @param {RowLabels} labels */
  #entryView(key, labels) {
    const given = this.#entries.get(key) ?? {};
    const name = granteeName(key, labels);
    const boxes = rights.map((right) =>
      checkbox(
        capitalised(right),
        given[right] === true,
        (isGiven) => this.#entries.set(key, { ...given, [right]: isGiven }),
        {
          disabled: session.isReadOnly || (this.#isIgnored(key, right) && !given[right]),
        },
      )
    );
    const remove = key !== "*" && iconButton("close", `Remove ${name}`, { onclick: () => this.#entries.delete(key) });
    const who = h("div.clip", {}, granteeView(key, labels));
    return h("div", { key, role: "group", "aria-label": capitalised(name) }, who, boxes, ifWritable(remove));
  }
}
