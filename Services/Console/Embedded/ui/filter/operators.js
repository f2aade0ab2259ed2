// What a row of the builder can ask, and how each question is written in a `where`.

import { quote, quotedText } from "./clauses.js";

/** @import { Json } from "../../core/api.js" */
/**
 * @typedef {object} Operator
 * @property {"none" | "one" | "list" | "text" | "days" | "version"} takes
 * @property {(operand: Json) => Json} write Returns the constraint.
 * @property {(constraint: Json) => Json} read A guess at the operand, which only writing it back confirms.
 */

/** @param {string} name @param {Operator["takes"]} takes @returns {Operator} */
function plain(name, takes = "one") {
  return { takes, write: (operand) => ({ [name]: operand }), read: (constraint) => constraint[name] };
}

/** @param {boolean} isSet @returns {Operator} */
function presence(isSet) {
  return { takes: "none", write: () => ({ $exists: isSet }), read: () => "" };
}

/** @param {(quoted: string) => Json} constraintOf @returns {Operator} */
function pattern(constraintOf) {
  return { takes: "text", write: (text) => constraintOf(quote(text)), read: ({ $regex }) => quotedText($regex) };
}

/** @param {string} name @returns {Operator} */
function daysAgo(name) {
  return {
    takes: "days",
    write: (days) => ({ [name]: { $relativeTime: `${days} ${days === 1 ? "day" : "days"} ago` } }),
    read: (constraint) =>
      typeof constraint[name]?.$relativeTime === "string" && parseInt(constraint[name].$relativeTime),
  };
}

/** @param {string} name @returns {Operator} */
function version(name) {
  return { takes: "version", write: (bound) => ({ $version: { [name]: bound } }), read: (it) => it.$version?.[name] };
}

/** @type {Record<string, Operator>} */
export const operators = {
  is: plain("$eq"),
  isNot: plain("$ne"),
  oneOf: plain("$in", "list"),
  noneOf: plain("$nin", "list"),
  allOf: plain("$all", "list"),
  below: plain("$lt"),
  atMost: plain("$lte"),
  above: plain("$gt"),
  atLeast: plain("$gte"),
  startsWith: pattern((quoted) => ({ $regex: `^${quoted}` })),
  contains: pattern((quoted) => ({ $regex: quoted, $options: "i" })),
  inLast: daysAgo("$gte"),
  beforeLast: daysAgo("$lt"),
  versionAtLeast: version("$gte"),
  versionAbove: version("$gt"),
  versionAtMost: version("$lte"),
  versionBelow: version("$lt"),
  isSet: presence(true),
  isNotSet: presence(false),
};

const equality = { is: "is", isNot: "is not" };
const sets = { oneOf: "is one of", noneOf: "is none of" };
const ranges = { atLeast: "is at least", above: "is above", atMost: "is at most", below: "is below" };
const existence = { isSet: "is set", isNotSet: "is not set" };
const texts = {
  startsWith: "starts with",
  contains: "contains",
  versionAtLeast: "version ≥",
  versionAbove: "version >",
  versionAtMost: "version ≤",
  versionBelow: "version <",
};
const elements = { is: "has", isNot: "does not have", oneOf: "has any of", allOf: "has all of", noneOf: "has none of" };
const times = { inLast: "is in the last", beforeLast: "is older than", above: "is after", below: "is before" };
/** @type {Record<string, string>} */
const anyLabel = { ...elements, ...times, ...equality, ...sets, ...ranges, ...texts, ...existence };
const labelsByType = new Map(Object.entries({
  String: { ...equality, ...sets, ...texts },
  Number: { ...equality, ...ranges, ...sets },
  Boolean: equality,
  Date: times,
  Array: { ...elements, startsWith: "has one that starts with" },
  Pointer: { ...equality, ...sets },
  Relation: { is: elements.is, isNot: elements.isNot, oneOf: elements.oneOf, noneOf: elements.noneOf },
}));

/**
 * The operators that suit a type of column, the likeliest first.
 * @param {string} type
 * @param {string} [chosen] Is listed even if it does not suit.
 * @returns {import("../controls.js").Choice[]}
 */
export function operatorChoices(type, chosen) {
  // Every row has each of its class's relations, with or without members.
  const labels = { ...labelsByType.get(type), ...type === "Relation" ? {} : existence };
  return Object.entries(chosen && !(chosen in labels) ? { ...labels, [chosen]: anyLabel[chosen] } : labels);
}
