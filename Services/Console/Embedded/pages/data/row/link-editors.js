// Edits the values that lead elsewhere: pointers and files.

import { h } from "../../../core/view.js";
import { button } from "../../../ui/controls.js";
import { missing } from "../../devices/common.js";
import { filePreview, uploadFile } from "../files.js";
import { pickRow } from "../pickers.js";

/** @import { Json } from "../../../core/api.js" */
/** @import { ClassVisit } from "../frame.js" */
/** @import { RowLabels } from "../labels.js" */

let lastInputId = 0;

export class PointerEditor {
  problem = null;
  #visit;
  #className;

  /** @param {ClassVisit} visit @param {string} className The target's. @param {Json} value */
  constructor(visit, className, value) {
    this.#visit = visit;
    this.#className = className;
    this.value = value;
  }

  /** @param {string} label @param {RowLabels} labels */
  view(label, labels) {
    const onclick = () =>
      pickRow(this.#visit, {
        className: this.#className,
        title: `Choose ${label}`,
        action: "Choose",
        run: (pointer) => this.value = pointer,
      });
    const choose = button("Choose", { class: "small", "aria-label": `Choose ${label}`, onclick });
    return h("div.row.boxed", {}, h("div.fill", {}, this.value ? labels.link(this.value) : missing("Not set")), choose);
  }
}

/** A chosen file is uploaded only when the row is saved, since nothing deletes a file that no row names. */
export class FileEditor {
  /** @type {File | undefined} */
  #chosen;
  #stored;
  /** A file input keeps its choice, so each editor needs one of its own. */
  #inputId = ++lastInputId;

  /** @param {Json} value */
  constructor(value) {
    this.#stored = value;
  }

  /** @returns {Json} */
  get value() {
    return this.#chosen ? { chosen: this.#chosen.name } : this.#stored;
  }

  get problem() {
    return this.#chosen?.size === 0 ? "This file is empty." : null;
  }

  async upload() {
    const chosen = this.#chosen;
    if (!chosen) return;
    this.#stored = await uploadFile(chosen);
    if (this.#chosen === chosen) this.#chosen = undefined;
  }

  /** @param {string} label */
  view(label) {
    const picker = h("input.file", {
      key: this.#inputId,
      type: "file",
      "aria-label": `Upload ${label}`,
      onchange: (_, input) => this.#chosen = input.files?.[0],
    });
    const note = this.problem
      ? h("p.problem", { role: "alert" }, this.problem)
      : this.#chosen && h("p.hint", {}, "It is uploaded when you save.");
    return h("div.field", {}, !this.#chosen && this.#stored && filePreview(this.#stored), picker, note);
  }
}
