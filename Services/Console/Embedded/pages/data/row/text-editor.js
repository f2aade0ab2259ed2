// Edits a value of a known type that is typed in. Inputs that are empty stand for no value.

import { messageOf } from "../../../core/api.js";
import { localZone } from "../../../core/format.js";
import { h } from "../../../core/view.js";
import { input, select } from "../../../ui/controls.js";
import { control, kinds } from "../../../ui/value-editor.js";
import { pointerTo } from "../model.js";

/** @import { Json } from "../../../core/api.js" */
/** @import { Props } from "../../../core/view.js" */
/** @import { Kind } from "../../../ui/value-editor.js" */
/** @import { Column } from "../model.js" */

const hints = new Map([
  ["Date", `Time in ${localZone}`],
  ["GeoPoint", "Latitude and longitude"],
  ["Polygon", "A corner on each line: latitude, longitude"],
  ["Bytes", "In Base64"],
]);

/** @type {Kind} */
const polygon = {
  blank: [""],
  format: (value) => [value.coordinates.map((/** @type {number[]} */ corner) => corner.join(", ")).join("\n")],
  parse: ([text]) => {
    const corners = text.split("\n").filter((line) => line.trim()).map((line) => line.split(","));
    if (corners.length < 3 || corners.some((corner) => corner.length !== 2)) {
      throw new Error("Enter three corners or more, each on a line such as 38.7, -9.1.");
    }
    const coordinates = corners.map(kinds.GeoPoint.parse).map(({ latitude, longitude }) => [latitude, longitude]);
    return { __type: "Polygon", coordinates };
  },
};

/** @type {Kind} */
const bytes = {
  blank: [""],
  format: (value) => [value.base64],
  parse: ([text]) => {
    const base64 = text.replace(/\s/g, "");
    if (base64.length % 4 !== 0 || !/^[A-Za-z\d+/]*={0,2}$/.test(base64)) {
      throw new Error("Enter Base64, such as aGk=.");
    }
    return { __type: "Bytes", base64 };
  },
};

/** @param {Column} column @returns {Kind} */
function kindOf({ type, targetClass = "" }) {
  if (type === "Polygon") return polygon;
  if (type === "Bytes") return bytes;
  if (type !== "Pointer") return kinds[type] ?? kinds.JSON;
  return { blank: [""], format: (value) => [value.objectId], parse: ([text]) => pointerTo(targetClass, text.trim()) };
}

export class TextEditor {
  #column;
  #kind;
  #initial;
  /** Inputs lose milliseconds and carriage returns, so a value is parsed only if its texts have changed. */
  #initialTexts;
  #texts;
  #lineProps;

  /** @param {Column} column @param {Json} value @param {Props} [lineProps] With these, text gets an input of one line. */
  constructor(column, value, lineProps) {
    this.#column = column;
    this.#kind = kindOf(column);
    this.#initial = value;
    this.#initialTexts = value === undefined || value === null
      ? this.#kind.blank.map(() => "")
      : this.#kind.format(value);
    this.#texts = this.#initialTexts;
    this.#lineProps = lineProps;
  }

  /** Undefined if there is none, or while there is a problem. @returns {Json} */
  get value() {
    return this.#read().value;
  }

  get problem() {
    return this.#read().problem;
  }

  /** @param {string} label */
  view(label) {
    const { problem } = this;
    const hint = hints.get(this.#column.type);
    return h(
      "div.field",
      { class: problem && "invalid" },
      this.#inputs(label),
      problem ? h("p.problem", { role: "alert" }, problem) : hint && h("p.hint", {}, hint),
    );
  }

  /** @returns {{value: Json, problem: string | null}} */
  #read() {
    const texts = this.#texts;
    if (texts.every((text, index) => text === this.#initialTexts[index])) {
      return { value: this.#initial, problem: null };
    }
    // Text that is emptied is still text.
    const isBlank = this.#column.type !== "String" && texts.every((text) => !text.trim());
    try {
      return { value: isBlank ? undefined : this.#kind.parse(texts), problem: null };
    } catch (error) {
      return { value: undefined, problem: messageOf(error) };
    }
  }

  /** @param {string} label */
  #inputs(label) {
    const { type } = this.#column;
    const texts = this.#texts;
    /** @param {number} index @returns {(text: string) => unknown} */
    const setter = (index) => (text) => this.#texts = this.#texts.with(index, text);
    const blank = this.value === "" ? "Empty text" : this.value === null ? "null" : "Not set";
    const props = { "aria-label": label, placeholder: blank };
    if (type === "GeoPoint") {
      const parts = ["Latitude", "Longitude"].map((name, index) =>
        input(texts[index], setter(index), { "aria-label": `${name} of ${label}`, placeholder: name })
      );
      return h("div.pair", {}, parts);
    }
    if (type === "Boolean") {
      return select(texts[0], setter(0), [["", blank], ["true", "true"], ["false", "false"]], { "aria-label": label });
    }
    if (type === "Pointer") return input(texts[0], setter(0), { ...props, placeholder: "An object id" });
    if (this.#lineProps) return input(texts[0], setter(0), { ...props, ...this.#lineProps });
    // Many columns are empty, and should take little room.
    return control(
      type,
      texts[0],
      setter(0),
      texts[0] || type === "Number" || type === "Date" ? props : { ...props, rows: 1 },
    );
  }
}
