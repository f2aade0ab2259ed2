// Says who can reach a class or a row, and marks what is public.

import { counted } from "../../core/format.js";
import { h } from "../../core/view.js";
import { icon } from "../../ui/icons.js";
import { badge } from "../../ui/layout.js";
import { pointerTo } from "./model.js";

/** @import { Json } from "../../core/api.js" */
/** @import { RowLabels } from "./labels.js" */
/** @import { Schema } from "./model.js" */

const list = new Intl.ListFormat("en");

/** @param {string[]} words */
export function joined(words) {
  return list.format(words);
}

/** Whether a caller without a session may do one of these. @param {Schema} schema @param {...string} actions */
function isOpen({ permissions }, ...actions) {
  return actions.some((action) => permissions[action]?.["*"] === true);
}

/** @param {string} label */
export function publicBadge(label) {
  return badge("warn", icon("globe"), label);
}

/** @param {string} label */
function privateBadge(label) {
  return badge("neutral", icon("lock"), label);
}

/** @param {boolean} reads @param {boolean} writes */
function publicRights(reads, writes) {
  return (reads || writes) &&
    publicBadge(`Public ${joined([reads ? "read" : "", writes ? "write" : ""].filter(Boolean))}`);
}

/** Users, sessions and installations have rules of their own, on top of their permissions. @param {Schema} schema */
export function classBadges(schema) {
  switch (schema.name) {
    case "_Session":
      return privateBadge("Own sessions only");
    case "_User":
      return isOpen(schema, "create") ? publicBadge("Anyone can sign up") : privateBadge("No public sign-up");
    case "_Installation":
      return isOpen(schema, "create") ? publicBadge("Anyone can register") : privateBadge("No public registration");
    default:
      return publicRights(isOpen(schema, "get", "find", "count"), isOpen(schema, "create", "update", "delete")) ||
        privateBadge("Not public");
  }
}

/** An empty ACL stops a user from logging in. @param {Json} user */
export function isDisabled({ ACL }) {
  return Boolean(ACL) && Object.keys(ACL).length === 0;
}

/** A row is public only if both its class and its ACL let anyone in. @param {Schema} schema @param {Json} acl */
export function aclBadge(schema, acl) {
  if (schema.name === "_Session") return privateBadge("Its user");
  const anyone = acl ? acl["*"] ?? {} : { read: true, write: true };
  const reads = anyone.read === true && isOpen(schema, "get", "find");
  // The server ignores the public's right to write a user.
  const writes = anyone.write === true && isOpen(schema, "update", "delete") && schema.name !== "_User";
  if (reads || writes) return publicRights(reads, writes);
  if (anyone.read || anyone.write) return badge("neutral", "As the class allows");
  const keys = Object.keys(acl).filter((key) => acl[key]?.read || acl[key]?.write);
  if (schema.name === "_User" && isDisabled({ ACL: acl })) return badge("bad", "Disabled");
  const roles = keys.filter((key) => key.startsWith("role:")).length;
  const users = keys.length - roles;
  const parts = [users ? counted(users, "user") : "", roles ? counted(roles, "role") : ""].filter(Boolean);
  return privateBadge(parts.join(", ") || "Master key only");
}

/** Pointers to the users among the keys of an ACL or a permission. @param {string[]} keys */
export function usersAmong(keys) {
  return keys.filter(isUserId).map((key) => pointerTo("_User", key));
}

/** @param {string} key */
function isUserId(key) {
  return !/^(\*|authenticated|requiresAuthentication|pointerFields|role:.*|userField:.*)$/s.test(key);
}

/** Whom a key of an ACL or a permission stands for, such as "the role Admin". @param {string} key @param {RowLabels} labels */
export function granteeName(key, labels) {
  if (key === "*") return "anyone";
  if (key === "authenticated") return "signed-in users";
  if (key.startsWith("role:")) return `the role ${key.slice("role:".length)}`;
  if (key.startsWith("userField:")) return `the user in a row's ${key.slice("userField:".length)}`;
  return `the user ${labels.text(pointerTo("_User", key))}`;
}

/** As `granteeName`, to stand by itself. A user is a link. @param {string} key @param {RowLabels} labels */
export function granteeView(key, labels) {
  return isUserId(key) ? labels.link(pointerTo("_User", key)) : h("span", {}, capitalised(granteeName(key, labels)));
}

/** @param {string} words */
export function capitalised(words) {
  return words.charAt(0).toUpperCase() + words.slice(1);
}
