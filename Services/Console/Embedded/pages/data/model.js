// The classes of the app, and what the browser must know about the built-in ones.

import { api, find, path } from "../../core/api.js";

/** @import { Json } from "../../core/api.js" */
/** @typedef {{type: string, targetClass?: string, required?: boolean, defaultValue?: Json}} Column */
/**
 * @typedef {object} Schema
 * @property {string} name
 * @property {Map<string, Column>} columns In the order in which they are shown.
 * @property {string | undefined} labelColumn The text that stands for a row in links.
 * @property {Json} permissions
 * @property {Record<string, Record<string, Json>>} indexes
 */
/** @typedef {Map<string, Schema>} Schemas */
/** @typedef {{__type: "Pointer", className: string, objectId: string}} Pointer */

/** The server sets these in every row. */
export const serverColumns = ["objectId", "createdAt", "updatedAt"];
const trailingColumns = ["ACL", "createdAt", "updatedAt"];
const likelyLabels = ["name", "title", "displayName", "label", "subject", "caption", "text", "email"];
/**
 * @typedef {object} BuiltInClass
 * @property {string} noun
 * @property {string} label
 * @property {string[]} columns
 * @property {string[]} [secret] Columns that the server never sends.
 * @property {string[]} [fixed] Columns that are set only when a row is created.
 * @property {string[]} [indexed] Columns that have an index which the schema does not list.
 */
/** @type {Map<string, BuiltInClass>} */
const builtInClasses = new Map(Object.entries({
  _User: {
    noun: "user",
    label: "username",
    columns: ["username", "password", "email", "emailVerified", "authData"],
    secret: ["password"],
    indexed: ["username", "email"],
  },
  _Role: { noun: "role", label: "name", columns: ["name", "users", "roles"], fixed: ["name"], indexed: ["name"] },
  _Session: {
    noun: "session",
    label: "installationId",
    columns: ["user", "installationId", "sessionToken", "createdWith", "expiresAt"],
    secret: ["sessionToken"],
    fixed: ["user", "installationId", "createdWith"],
  },
  _Product: {
    noun: "product",
    label: "title",
    columns: ["title", "subtitle", "productIdentifier", "order", "icon", "download", "downloadName"],
    indexed: ["productIdentifier"],
  },
  _Installation: {
    noun: "device",
    label: "installationId",
    columns: [
      ...["installationId", "deviceType", "deviceToken", "channels", "badge", "timeZone", "localeIdentifier"],
      ...["appName", "appIdentifier", "appVersion", "appDisplayVersion", "parseVersion", "pushType", "GCMSenderId"],
    ],
    indexed: ["installationId", "deviceToken", "channels"],
  },
}));

/** The app's own classes come first. @param {AbortSignal} signal @returns {Promise<Schemas>} */
export async function loadSchemas(signal) {
  /** @type {Schema[]} */
  const schemas = (await api.get("/schemas", { signal })).results.map(schemaFrom);
  schemas.sort((a, b) => Number(isBuiltIn(a.name)) - Number(isBuiltIn(b.name)) || a.name.localeCompare(b.name));
  return new Map(schemas.map((schema) => [schema.name, schema]));
}

/** @param {Json} json @returns {Schema} */
function schemaFrom({ className, fields, classLevelPermissions, indexes = {} }) {
  /** @type {Map<string, Column>} */
  const given = new Map(Object.entries(fields));
  const builtIn = builtInClasses.get(className);
  const own = [...given.keys()].filter((name) => name !== "objectId" && !trailingColumns.includes(name));
  const labelColumn = builtIn?.label ?? [...likelyLabels, ...own].find((name) => given.get(name)?.type === "String");
  const names = ["objectId", ...builtIn?.columns ?? [], labelColumn ?? "", ...own, ...trailingColumns];
  const columns = new Map(names.filter((name) => given.has(name)).map((name) => [name, fields[name]]));
  return { name: className, columns, labelColumn, permissions: classLevelPermissions, indexes };
}

/** @param {string} className */
export function isBuiltIn(className) {
  return className.startsWith("_");
}

/** What one row is called, such as "user". @param {string} className */
export function nounOf(className) {
  return builtInClasses.get(className)?.noun ?? "row";
}

/** Sessions come from logging in, and installations from the app. @param {string} className */
export function takesNewRows(className) {
  return className !== "_Session" && className !== "_Installation";
}

/** @param {Schema} schema @param {string} name */
export function isBuiltInColumn(schema, name) {
  return [...serverColumns, "ACL", ...builtInClasses.get(schema.name)?.columns ?? []].includes(name);
}

/** @param {Schema} schema @param {string} name */
export function isFixedColumn(schema, name) {
  return builtInClasses.get(schema.name)?.fixed?.includes(name) === true;
}

/** @param {Schema} schema @param {string} name */
export function isAlwaysIndexed(schema, name) {
  return ["objectId", "createdAt", ...builtInClasses.get(schema.name)?.indexed ?? []].includes(name);
}

/** @param {Schema} schema @param {string} name */
export function isAuthData(schema, name) {
  return schema.name === "_User" && name === "authData";
}

/** The columns whose values the server gives out. @param {Schema} schema */
export function readableColumns(schema) {
  const secret = builtInClasses.get(schema.name)?.secret ?? [];
  return new Map([...schema.columns].filter(([name]) => !secret.includes(name)));
}

/** Such as "String" or "Pointer to _User". @param {Column} column */
export function typeName({ type, targetClass }) {
  return targetClass ? `${type} to ${targetClass}` : type;
}

/** A column may be called `constructor`. @param {Json} row @param {string} name @returns {Json} */
export function valueIn(row, name) {
  return Object.hasOwn(row, name) ? row[name] : undefined;
}

/** @param {string} className @param {string} objectId @returns {Pointer} */
export function pointerTo(className, objectId) {
  return { __type: "Pointer", className, objectId };
}

/** @param {string} className */
export function classRoute(className) {
  return path`/classes/${className}`;
}

/** @param {string} className @param {string} objectId */
export function rowRoute(className, objectId) {
  return path`/classes/${className}/${objectId}`;
}

/** @param {string} className @param {Json} where @param {AbortSignal} signal */
export async function countRows(className, where, signal) {
  return (await find(classRoute(className), { where, count: 1, limit: 0 }, signal)).count;
}

/** @param {string} className @param {Json} body */
export function changeSchema(className, body) {
  return api.put(path`/schemas/${className}`, { body });
}

/**
 * @param {"AddRelation" | "RemoveRelation"} operation
 * @param {{object: Pointer, key: string}} relation
 * @param {Pointer[]} objects
 */
export function changeRelation(operation, { object, key }, objects) {
  return api.put(rowRoute(object.className, object.objectId), { body: { [key]: { __op: operation, objects } } });
}

/** What is wrong with the name of a new class or column. @param {string} name @param {Map<string, unknown>} taken */
export function nameProblem(name, taken) {
  if (taken.has(name)) return "This name is taken.";
  return /^([a-z]\w*)?$/i.test(name) ? null : "Start with a letter, and use only letters, digits and _.";
}
