// A device's fields, each with the ways in which it can be changed.

import { dateTime, shortened } from "../../core/format.js";
import { browserOf, endpointOf } from "../../core/subscription.js";
import { h } from "../../core/view.js";
import { button, iconButton, ifWritable } from "../../ui/controls.js";
import { channelsOf, schemaOf } from "../../ui/filter/vocabulary.js";
import { card, code } from "../../ui/layout.js";
import { openDialog, toast } from "../../ui/overlays.js";
import { editChannels } from "./channels-dialog.js";
import { isUndated, missing } from "./common.js";
import { channelTags } from "./device-table.js";
import { addField, editField, fieldSaver, removeField } from "./field-dialogs.js";
import { valueView } from "./value-view.js";

/** @import { Json } from "../../core/api.js" */
/** @import { Page } from "../../core/page.js" */
/** @import { Editing } from "./field-dialogs.js" */

const leading = ["objectId", "installationId", "deviceType", "deviceToken", "channels"];
const trailing = ["createdAt", "updatedAt"];
/** The server refuses a change to these. */
const fixed = new Set(["objectId", "installationId", "deviceType", ...trailing]);

/** @param {Page} page @param {Json} device @param {() => unknown} reload */
export function fieldsCard(page, device, reload) {
  const schema = schemaOf(page);
  // In a map, a field called `constructor` is like any other.
  const fields = new Map(Object.entries({ channels: undefined, ...device }));
  /** @type {Editing} */
  const editing = {
    fields,
    columns: () => schema.value?.columns ?? new Map(),
    channels: () => channelsOf(page).value ?? [],
    save: fieldSaver(device.objectId, () => Promise.all([reload(), schema.reload()])),
  };
  const others = [...fields.keys()].filter((name) => !leading.includes(name) && !trailing.includes(name));
  const names = [...leading, ...others.sort((a, b) => a.localeCompare(b)), ...trailing].filter((name) =>
    fields.has(name)
  );
  const add = button("Add field", { class: "small", icon: "plus", onclick: () => addField(editing) });
  return card(
    { title: "Fields", actions: ifWritable(add) },
    h("dl.entries", {}, names.map((name) => row(name, editing))),
  );
}

/** @param {string} name @param {Editing} editing */
function row(name, editing) {
  const value = editing.fields.get(name);
  const canCopy = ["objectId", "installationId", "deviceToken"].includes(name) && value;
  const tools = h(
    "span.entry-tools",
    {},
    canCopy && iconButton("copy", `Copy ${name}`, { onclick: () => copy(name, value) }),
    !fixed.has(name) && ifWritable(changeButtons(name, editing)),
  );
  return h(
    "div",
    { key: name },
    h("dt", {}, name),
    h("dd", {}, h("div.entry-value", {}, fieldView(name, value)), tools),
  );
}

/** @param {string} name @param {Editing} editing */
function changeButtons(name, editing) {
  if (name === "channels") return iconButton("edit", "Edit channels", { onclick: () => editChannels(editing) });
  return [
    iconButton("edit", `Edit ${name}`, { onclick: () => editField(name, editing) }),
    iconButton("trash", `Remove ${name}`, { onclick: () => removeField(name, editing) }),
  ];
}

/** @param {string} name @param {Json} value */
function fieldView(name, value) {
  if (name === "channels") return channelTags(value, 100, 100);
  if (trailing.includes(name)) return isUndated(value) ? missing("Imported without a time") : dateTime(value);
  if (name === "deviceToken" && value?.length > 20) return tokenView(value);
  return valueView(value);
}

/** Enough of a token to tell it from another. All browsers' start alike, and so do all of Expo's. @param {string} token */
function tokenView(token) {
  const endpoint = endpointOf(token);
  if (endpoint) {
    const address = `${shortened(endpoint.host, 60)}/…${endpoint.href.slice(-6)}`;
    return [h("p", {}, browserOf(endpoint) ?? "A browser"), h("p.hint.wrap", {}, address)];
  }
  if (/^Expo(nent)?PushToken\[/.test(token)) return h("code.wrap", {}, shortened(token, 60));
  return h("code", {}, `${token.slice(0, 8)}…${token.slice(-6)}`);
}

/** @param {string} name @param {string} value */
async function copy(name, value) {
  try {
    await navigator.clipboard.writeText(value);
    toast("Copied.");
  } catch {
    // A page that is served over plain HTTP has no clipboard.
    openDialog({ title: name, body: () => [h("p", {}, "Select it to copy it."), code(value)] });
  }
}
