// What only a user has: a way to log in, roles, sessions and devices.

import { api } from "../../../core/api.js";
import { platform, shortened, text } from "../../../core/format.js";
import { link } from "../../../core/page.js";
import { h } from "../../../core/view.js";
import { button, field, iconButton, ifWritable, input, singleClick } from "../../../ui/controls.js";
import { deviceName } from "../../../ui/device-picker.js";
import { badge, card, facts, timeAgo } from "../../../ui/layout.js";
import { openDialog, toast } from "../../../ui/overlays.js";
import { missing } from "../../devices/common.js";
import { isDisabled } from "../access.js";
import { rowLink } from "../links.js";
import { changeRelation, pointerTo, rowRoute } from "../model.js";
import { pickRow } from "../pickers.js";
import { rowsCard } from "./members.js";

/** @import { Json } from "../../../core/api.js" */
/** @import { ClassVisit } from "../frame.js" */
/** @import { Pointer } from "../model.js" */
/** @typedef {(body: Json, message: string) => Promise<void>} Save */

const providerNames = new Map([["anonymous", "Guest"], ["apple", "Apple"], ["google", "Google"], [
  "facebook",
  "Facebook",
]]);

/** Returns the view of the cards, which takes the user. @param {ClassVisit} visit @param {() => Promise<void>} reloadUser */
export function userCards(visit, reloadUser) {
  const pointer = pointerTo("_User", visit.page.id);
  const sessions = sessionsCard(visit, pointer);
  const cards = [sessions, rolesCard(visit, pointer), devicesCard(visit, pointer)];
  /** @type {Save} */
  const save = async (body, message) => {
    await api.put(rowRoute("_User", pointer.objectId), { body });
    await Promise.all([reloadUser(), sessions.reload()]);
    toast(message);
  };
  return (/** @type {Json} */ user) => [accountCard(user, save), cards.map((card) => card?.view())];
}

/** @param {Json} user @param {Save} save */
function accountCard(user, save) {
  const providers = Object.keys(user.authData ?? {}).map((name) => providerNames.get(name) ?? name);
  const actions = [
    button("Set password", { class: "small", onclick: () => setPassword(save) }),
    isDisabled(user)
      ? button("Enable", { class: "small", onclick: singleClick(() => enable(user, save)) })
      : button("Disable", { class: "small danger", onclick: () => disable(save) }),
  ];
  return card(
    { title: "Account" },
    facts([
      ["State", isDisabled(user) ? badge("bad", "Disabled") : badge("good", "Enabled")],
      ["Providers", providers.join(", ") || missing("None linked")],
    ]),
    ifWritable(h("div.actions", {}, actions)),
  );
}

/** @param {Save} save */
function setPassword(save) {
  let password = "";
  const props = { type: "password", autocomplete: "new-password" };
  const hint = "The user is logged out everywhere.";
  openDialog({
    title: "Set a password",
    body: () => field("New password", input(password, (text) => password = text, props), { hint }),
    action: () => "Set password",
    canRun: () => password !== "",
    run: () => save({ password }, "The password is set."),
  });
}

/** @param {Save} save */
function disable(save) {
  openDialog({
    title: "Disable this user?",
    body: () => [
      h("p", {}, "The user is logged out everywhere, and cannot log in until you enable the account."),
      h("p.muted", {}, "This empties the row's ACL. Enabling gives access back to the user alone."),
    ],
    action: () => "Disable",
    isDangerous: true,
    run: () => save({ ACL: {} }, "The user is disabled."),
  });
}

/** @param {Json} user @param {Save} save */
function enable({ objectId }, save) {
  return save({ ACL: { [objectId]: { read: true, write: true } } }, "The user is enabled.");
}

/** @param {ClassVisit} visit @param {Pointer} user */
function sessionsCard(visit, user) {
  return rowsCard(visit, {
    title: "Sessions",
    className: "_Session",
    where: { user },
    keys: "installationId,createdWith,expiresAt",
    none: "Not logged in anywhere.",
    describe: ({ objectId, createdAt, createdWith, installationId, expiresAt }) => {
      const provider = text(createdWith?.authProvider ?? "");
      const started = ["Started ", timeAgo(createdAt), provider && ` with ${provider}`];
      const hasExpired = expiresAt && Date.parse(expiresAt.iso) < Date.now();
      const expiry = expiresAt ? [hasExpired ? "Expired " : "Expires ", timeAgo(expiresAt.iso)] : "Never expires";
      return [
        h("a.wrap", { href: rowLink("_Session", objectId) }, started),
        h("p.hint.wrap", {}, expiry, installationId && ` · ${shortened(installationId, 40)}`),
      ];
    },
    tools: ({ objectId }, reload) => {
      const end = async () => {
        await api.delete(rowRoute("_Session", objectId));
        await reload();
        toast("The session is ended.");
      };
      return button("End", { class: "small", "aria-label": `End session ${objectId}`, onclick: singleClick(end) });
    },
  });
}

/** @param {ClassVisit} visit @param {Pointer} user */
function rolesCard(visit, user) {
  /** @param {"AddRelation" | "RemoveRelation"} operation @param {string} roleId @param {() => Promise<void>} reload */
  const change = async (operation, roleId, reload) => {
    await changeRelation(operation, { object: pointerTo("_Role", roleId), key: "users" }, [user]);
    await reload();
  };
  /** @param {() => Promise<void>} reload */
  const add = (reload) =>
    pickRow(visit, {
      className: "_Role",
      title: "Give a role",
      action: "Add",
      run: ({ objectId }) => change("AddRelation", objectId, reload),
    });
  return rowsCard(visit, {
    title: "Roles",
    lead: "Those that list this user.",
    className: "_Role",
    where: { users: user },
    none: "No roles.",
    actions: (reload) =>
      button("Add", { class: "small", icon: "plus", "aria-label": "Add a role", onclick: () => add(reload) }),
    tools: ({ objectId, name }, reload) =>
      iconButton("close", `Remove ${name}`, { onclick: singleClick(() => change("RemoveRelation", objectId, reload)) }),
  });
}

/** Null unless installations have a column that points to users. @param {ClassVisit} visit @param {Pointer} user */
function devicesCard(visit, user) {
  const columns = [...visit.schemas.get("_Installation")?.columns ?? []];
  const branches = columns.filter(([, { targetClass }]) => targetClass === "_User").map(([name]) => ({ [name]: user }));
  if (!branches.length) return null;
  const where = branches.length > 1 ? { $or: branches } : branches[0];
  return rowsCard(visit, {
    title: "Devices",
    className: "_Installation",
    where,
    keys: "installationId,deviceType",
    none: "No device points to this user.",
    allLink: link("/devices", { where }),
    actions: () => button("Send a push", { class: "small", icon: "send", href: link("/compose", { where }) }),
    describe: (device) => [
      h("a.clip", { href: rowLink("_Installation", device.objectId) }, deviceName(device)),
      h("span.hint.clip", {}, platform(text(device.deviceType))),
    ],
  });
}
