// What `PUT /config` makes of names and values, so that it writes what was reviewed and nothing else.

import { isSame } from "./model.js";

/** @import { Json } from "../../core/api.js" */
/** @import { Change } from "./model.js" */

/** A flag counts only beside its value, and rules that are not sent stay. @param {Change[]} changes */
export function bodyFor(changes) {
  const kept = changes.flatMap(({ after, ...rest }) => after ? [{ after, ...rest }] : []);
  const ruled = kept.filter(({ before, after }) => !isSame(before?.rules ?? [], after.rules));
  return {
    params: Object.fromEntries(changes.map(({ name, after }) => [name, after ? after.value : { __op: "Delete" }])),
    masterKeyOnly: Object.fromEntries(kept.map(({ name, after }) => [name, after.masterKeyOnly])),
    rules: Object.fromEntries(ruled.map(({ name, after }) => [name, after.rules])),
  };
}

/**
 * Others may publish before a scheduled change is due, so it leaves out the values and the flags that it does not change.
 * A secret stays flagged, in case it has been deleted by then.
 * @param {Change[]} changes
 */
export function scheduledBodyFor(changes) {
  const written = changes.filter(({ before, after }) =>
    !isSame(before?.value, after?.value) || before?.masterKeyOnly !== after?.masterKeyOnly
  );
  const flagged = written.filter(({ before, after }) => before?.masterKeyOnly || after?.masterKeyOnly);
  return {
    params: bodyFor(written).params,
    masterKeyOnly: bodyFor(flagged).masterKeyOnly,
    rules: bodyFor(changes).rules,
  };
}

/** @param {string} name */
export function nameProblem(name) {
  return name.includes(".") ? "A name cannot have a dot. Parse reads it as a path into another parameter." : null;
}

/** @param {Json} value @returns {string | null} */
export function valueProblem(value) {
  if (value === null || typeof value !== "object") return null;
  if (Object.hasOwn(value, "__op")) return "A value cannot have the key __op. Parse reads it as an operation.";
  const key = Object.keys(value).find((key) => /[$.]|^(constructor|__proto__)$/.test(key));
  if (key !== undefined) return `Parse does not allow the key ${JSON.stringify(key)} inside a value.`;
  return Object.values(value).map(valueProblem).find(Boolean) ?? null;
}
