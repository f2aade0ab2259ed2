// Edits any value that Parse stores, with the inputs that fit its type.

import { messageOf } from "../core/api.js";
import { localZone, wallClock } from "../core/format.js";
import { exactNumber, isNumber, parseJson } from "../core/json.js";
import { h } from "../core/view.js";
import { field, input, select, textArea } from "./controls.js";

/** @import { Json } from "../core/api.js" */
/** @import { Child } from "../core/view.js" */
/**
 * Converts a type's values to the texts of its inputs, and back. `parse` throws what is wrong with them.
 * @typedef {{blank: string[], format: (value: Json) => string[], parse: (texts: string[]) => Json}} Kind
 */

/** @type {Record<string, Kind>} */
export const kinds = {
  String: { blank: [""], format: (value) => [value], parse: ([text]) => text },
  Number: { blank: [""], format: (value) => [String(value)], parse: ([text]) => parseNumber(text, "Enter a number.") },
  Boolean: { blank: ["false"], format: (value) => [String(value)], parse: ([text]) => text === "true" },
  Date: {
    blank: [""],
    format: (value) => [wallClock(new Date(value.iso)).replace(/:00$/, "")],
    parse: ([text]) => parseDate(text),
  },
  Array: jsonKind("[]", "Array", 'Enter an array, such as ["a", "b"].'),
  Object: jsonKind("{}", "Object", 'Enter an object without __type, such as {"a": 1}.'),
  GeoPoint: { blank: ["", ""], format: (value) => [`${value.latitude}`, `${value.longitude}`], parse: parsePoint },
  JSON: jsonKind("null"),
};

/** Such as "String", "Pointer" or "Null". @param {Json} value @returns {string} */
export function typeOf(value) {
  if (value === null) return "Null";
  if (Array.isArray(value)) return "Array";
  if (typeof value === "object") return typeof value.__type === "string" ? value.__type : "Object";
  return isNumber(value) ? "Number" : typeof value === "boolean" ? "Boolean" : "String";
}

export class ValueEditor {
  #type;
  #isTypeFixed;
  /** By type, so that trying another type loses nothing. @type {Map<string, string[]>} */
  #typed = new Map();
  /** Inputs lose milliseconds and carriage returns, so a value is parsed only if its texts have changed. */
  #original;

  /**
   * @param {Json} value
   * @param {{type?: string, isTypeFixed?: boolean}} [options] `type` is for when there is no value.
   */
  constructor(value, { type = "String", isTypeFixed = false } = {}) {
    // A column that holds null still has a type, and gets the inputs for it.
    const isBlank = value === undefined || (value === null && isTypeFixed);
    const name = isBlank ? type : typeOf(value);
    this.#type = Object.hasOwn(kinds, name) ? name : "JSON";
    this.#isTypeFixed = isTypeFixed;
    this.#typed.set(this.#type, isBlank ? kinds[this.#type].blank : kinds[this.#type].format(value));
    this.#original = { value, spelling: this.#spelling };
  }

  /** Undefined while there is a problem. @returns {Json} */
  get value() {
    return this.#read().value;
  }

  get problem() {
    return this.#read().problem;
  }

  /** @param {string} label */
  view(label) {
    /** @type {import("./controls.js").Choice[]} */
    const choices = Object.keys(kinds).map((name) => [name, name === "JSON" ? "Other (JSON)" : name]);
    const picker = select(this.#type, (type) => this.#pick(type), choices, { disabled: this.#isTypeFixed });
    return h("div.value-editor", {}, field("Type", picker), h("div", { key: this.#type }, this.#inputs(label)));
  }

  get #texts() {
    return this.#typed.get(this.#type) ?? kinds[this.#type].blank;
  }

  get #spelling() {
    return JSON.stringify([this.#type, this.#texts]);
  }

  /** @returns {{value: Json, problem: string | null}} */
  #read() {
    const { value, spelling } = this.#original;
    if (value !== undefined && spelling === this.#spelling) return { value, problem: null };
    try {
      return { value: kinds[this.#type].parse(this.#texts), problem: null };
    } catch (error) {
      return { value: undefined, problem: messageOf(error) };
    }
  }

  /** What was typed comes along if it suits the new type, as "12" suits a number. @param {string} type */
  #pick(type) {
    const texts = this.#texts;
    this.#type = type;
    if (this.#typed.has(type) || texts.length !== kinds[type].blank.length) return;
    this.#typed.set(type, texts);
    if (this.problem) this.#typed.delete(type);
    else this.#typed.set(type, kinds[type].format(this.value));
  }

  /** @param {string} label @returns {Child} */
  #inputs(label) {
    const texts = this.#texts;
    const problem = this.problem;
    /** @param {number} index @returns {(text: string) => unknown} */
    const setter = (index) => (text) => this.#typed.set(this.#type, this.#texts.with(index, text));
    // An input that is still empty is not a mistake.
    const notes = texts.includes("") ? { hint: problem } : { problem };
    if (this.#type !== "GeoPoint") {
      const zone = this.#type === "Date" && { hint: `Time in ${localZone}` };
      return field(label, control(this.#type, texts[0], setter(0)), { ...notes, ...zone });
    }
    const parts = ["Latitude", "Longitude"].map((name, index) => field(name, input(texts[index], setter(index))));
    const note = problem && h("p", notes.problem ? { class: "problem", role: "alert" } : { class: "hint" }, problem);
    return h("div.point", { role: "group", "aria-label": label }, parts, note);
  }
}

/**
 * The input for a type that has just one.
 * @param {string} type
 * @param {string} text
 * @param {(text: string) => unknown} set
 * @param {import("../core/view.js").Props} [props]
 */
export function control(type, text, set, props = {}) {
  if (type === "Number") return input(text, set, props);
  if (type === "Boolean") return select(text, set, [["true", "true"], ["false", "false"]], props);
  if (type === "Date") {
    return input(text, set, { type: "datetime-local", step: 1, max: "9999-12-31T23:59:59", ...props });
  }
  const lines = Math.max(text.split("\n").length, Math.ceil(text.length / 70), type === "String" ? 1 : 3);
  const looks = { rows: Math.min(lines, 12), spellcheck: "false", class: type !== "String" && "mono" };
  return textArea(text, set, { ...looks, ...props });
}

/** @param {string} blank @param {string} [type] The only one allowed. @param {string} [advice] @returns {Kind} */
function jsonKind(blank, type, advice) {
  /** @param {string[]} texts */
  const parse = ([text]) => {
    const value = parseTyped(text);
    if (type && typeOf(value) !== type) throw new Error(advice);
    return value;
  };
  return { blank: [blank], format: (value) => [JSON.stringify(value, null, 2)], parse };
}

/** @param {string} text */
function parseTyped(text) {
  try {
    return parseJson(text);
  } catch (error) {
    throw new Error(`This is not valid JSON. ${messageOf(error).replace("JSON.parse: ", "")}.`);
  }
}

/** @param {string} text @param {string} advice */
function parseNumber(text, advice, largest = Number.MAX_VALUE) {
  const isDecimal = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(text.trim());
  if (!isDecimal || Math.abs(Number(text)) > largest) throw new Error(advice);
  return exactNumber(text);
}

/** @param {string[]} texts */
function parsePoint([latitude, longitude]) {
  return {
    __type: "GeoPoint",
    latitude: parseNumber(latitude, "Enter a latitude from -90 to 90.", 90),
    longitude: parseNumber(longitude, "Enter a longitude from -180 to 180.", 180),
  };
}

/** @param {string} text */
function parseDate(text) {
  if (!/^\d{4}-\d\d-\d\dT/.test(text) || Number.isNaN(Date.parse(text))) throw new Error("Enter a date and a time.");
  return { __type: "Date", iso: new Date(text).toISOString() };
}
