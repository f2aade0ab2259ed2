// The config as the pages see it. Parameters are kept in maps, since they can have any name.

import { api, path } from "../../core/api.js";

/** @import { Json } from "../../core/api.js" */
/** @typedef {{where?: Json, percent?: number | null, value: Json}} Rule */
/** @typedef {{value: Json, masterKeyOnly: boolean, rules: Rule[]}} Parameter */
/** @typedef {Map<string, Parameter>} Parameters */
/**
 * @typedef {{version: number, createdAt: string, author: string | null, message: string | null, changed: string[]}}
 *   Summary
 */
/** @typedef {Rule & {objectId: string}} RunningExperiment */
/** @typedef {{parameters: Parameters, experiments: Map<string, RunningExperiment>}} Content Both by the parameter's name. */
/** @typedef {Summary & Content} Version */
/**
 * @typedef {object} Change
 * @property {string} name
 * @property {Parameter} [before]
 * @property {Parameter} [after]
 * @property {RunningExperiment} [experimentBefore]
 * @property {RunningExperiment} [experimentAfter]
 */

/** @type {Version} */
const emptyVersion = {
  version: 0,
  createdAt: "",
  author: null,
  message: null,
  changed: [],
  parameters: new Map(),
  experiments: new Map(),
};
const maxListLength = 1000;

/** The error code of a write whose `ifVersion` is not the newest. */
export const versionConflict = 137;
export const byName = new Intl.Collator(undefined, { numeric: true }).compare;

/**
 * @param {{limit: number, before?: number | string}} query
 * @param {AbortSignal} [signal]
 * @returns {Promise<Summary[]>}
 */
export async function listVersions(query, signal) {
  return (await api.get("/config/versions", { query, signal })).results;
}

/** @param {number | string} number @param {AbortSignal} [signal] @returns {Promise<Version>} */
export async function loadVersion(number, signal) {
  if (number === 0) return emptyVersion;
  const { params, masterKeyOnly, rules, experiments, ...summary } = await api.get(path`/config/versions/${number}`, {
    signal,
  });
  const flags = new Map(Object.entries(masterKeyOnly));
  const lists = new Map(Object.entries(rules));
  const parameters = new Map();
  for (const name of Object.keys(params).sort(byName)) {
    parameters.set(name, {
      value: params[name],
      masterKeyOnly: flags.get(name) !== false,
      rules: lists.get(name) ?? [],
    });
  }
  return { ...summary, parameters, experiments: new Map(Object.entries(experiments ?? {})) };
}

/** @param {AbortSignal} [signal] @param {Version} [known] Returned if it is still the newest. */
export async function loadNewest(signal, known) {
  const number = (await listVersions({ limit: 1 }, signal))[0]?.version ?? 0;
  return number === known?.version ? known : await loadVersion(number, signal);
}

/**
 * Which of these names are secret today, or were when they were deleted. A rollback keeps the same ones secret.
 * @param {string[]} names
 * @param {Version} today
 * @param {AbortSignal} [signal]
 */
export async function secretNames(names, today, signal) {
  const secrets = new Set(names.filter((name) => today.parameters.get(name)?.masterKeyOnly));
  const gone = new Set(names.filter((name) => !today.parameters.has(name)));
  for (let before = today.version + 1; gone.size && before > 1; before -= maxListLength) {
    for (const { version, changed } of await listVersions({ limit: maxListLength, before }, signal)) {
      // The last change to a parameter that is gone was its deletion.
      const deleted = changed.filter((name) => gone.delete(name));
      if (!deleted.length) continue;
      const { parameters } = await loadVersion(version - 1, signal);
      for (const name of deleted) if (parameters.get(name)?.masterKeyOnly) secrets.add(name);
    }
  }
  return secrets;
}

/** @param {Content} older @param {Content} newer @returns {Change[]} */
export function differences(older, newer) {
  return [...new Set([...older.parameters.keys(), ...newer.parameters.keys()])]
    .map((name) => ({
      name,
      before: older.parameters.get(name),
      after: newer.parameters.get(name),
      experimentBefore: older.experiments.get(name),
      experimentAfter: newer.experiments.get(name),
    }))
    .filter((change) =>
      !isSame(change.before, change.after) || !isSame(change.experimentBefore, change.experimentAfter)
    )
    .sort((left, right) => byName(left.name, right.name));
}

/**
 * As the server compares: the order of keys is no difference.
 * @param {Json} left
 * @param {Json} right
 * @returns {boolean}
 */
export function isSame(left, right) {
  if (left === right) return true;
  if (!left || !right || typeof left !== "object" || typeof right !== "object") return false;
  const keys = Object.keys(left);
  return Array.isArray(left) === Array.isArray(right) && keys.length === Object.keys(right).length &&
    keys.every((key) => Object.hasOwn(right, key) && isSame(left[key], right[key]));
}
