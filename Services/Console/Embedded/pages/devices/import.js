// Imports a small file of devices, or of another class's rows. A dry run shows what will change, and nothing is written until that is confirmed.

import { api, messageOf } from "../../core/api.js";
import { counted } from "../../core/format.js";
import { link } from "../../core/page.js";
import { session } from "../../core/session.js";
import { h } from "../../core/view.js";
import { button, field, singleClick } from "../../ui/controls.js";
import { schemaOf } from "../../ui/filter/vocabulary.js";
import { card, empty, header, loaded, notice } from "../../ui/layout.js";
import { ColumnChoices } from "./import-columns.js";
import { changesView, countsView, rejectsView, warningsView } from "./import-report.js";

/** @import { Page } from "../../core/page.js" */
/** @import { Preview, Summary } from "./import-report.js" */
/** @typedef {{name: string, base64: string}} Upload */
/**
 * What is imported, and the words for it.
 * @typedef {object} Destination
 * @property {string} [className] Unless it is devices.
 * @property {string} noun What one row is called.
 * @property {[href: string, label: string]} back Leads to the rows.
 * @property {() => string[]} fields Those of the schema.
 * @property {string} formats
 * @property {string} example
 * @property {string} matching How a line of the file finds its row.
 */

const maxFileBytes = 5 * 1024 * 1024;

/** @param {Page} page */
export function importPage(page) {
  return importView(page, "Import devices", {
    noun: "device",
    back: [link("/devices"), "Devices"],
    fields: () => [...schemaOf(page).value?.columns.keys() ?? []],
    formats: "Choose an export from Parse or OneSignal, or a sheet whose first line names its columns.",
    example: 'deviceType,deviceToken,channels\nios,5f2c…9e41,"news, sport"',
    matching: "A row finds its device by deviceToken, installationId or objectId. A new device needs a deviceType.",
  });
}

/** @param {Page} page @param {string} title @param {Destination} destination */
export function importView(page, title, destination) {
  const heading = () => header(title, { back: destination.back });
  if (session.isReadOnly) {
    return () => [heading(), card({}, empty("lock", "This key cannot import", "Sign in with the full master key."))];
  }
  const importer = new Importer(page, destination);
  return () => [heading(), importer.view()];
}

class Importer {
  #page;
  #destination;
  #preview;
  #choices = new ColumnChoices();
  /** Counts the files that were chosen, since two can have one name. */
  #fileNumber = 0;
  /** @type {Upload | null} */
  #upload = null;
  /** @type {string | null} */
  #fileProblem = null;
  /** The sheet's columns, which stay on the page if a later dry run fails. @type {Preview["columns"]} */
  #columns;
  #isImporting = false;
  /** @type {unknown} */
  #importError;
  /** @type {Summary | null} */
  #result = null;

  /** @param {Page} page @param {Destination} destination */
  constructor(page, destination) {
    this.#page = page;
    this.#destination = destination;
    this.#preview = page.load((signal) => this.#dryRun(signal), {
      input: () => this.#upload && !this.#result ? [this.#fileNumber, this.#choices.request] : null,
      delay: 300,
    });
    page.hasUnsavedWork = () => !this.#result && this.#choices.isChanged;
  }

  view() {
    if (this.#result) return this.#resultCard(this.#result);
    const fields = this.#destination.fields();
    return [
      this.#fileCard(),
      this.#columns && this.#choices.card(this.#columns, fields, this.#destination.matching),
      this.#upload && card(
        { title: "What will change", lead: `Nothing is written until you import ${this.#upload.name}.` },
        loaded(this.#preview, (preview) => this.#previewView(preview)),
      ),
    ];
  }

  get #request() {
    return { ...this.#upload, ...this.#choices.request, className: this.#destination.className };
  }

  #fileCard() {
    const picker = h("input.file", {
      type: "file",
      accept: ".json,.jsonl,.csv,.tsv,.txt",
      disabled: this.#isImporting,
      // Otherwise choosing the same file again, after correcting it, would not count as a change.
      onclick: (_, input) => input.value = "",
      onchange: (_, input) => this.#choose(input.files?.[0]),
    });
    const hint = ["JSON or CSV, up to 5 MB. For a larger file, run ", h("code", {}, "belfry import"), "."];
    const introduction = `${this.#destination.formats} ` +
      "A sheet changes only the columns that it has, and an empty cell changes nothing.";
    return card(
      {},
      !this.#upload && [
        h("p", {}, introduction),
        h("pre.code", {}, this.#destination.example),
      ],
      field("File", picker, { hint, problem: this.#fileProblem }),
    );
  }

  /** @param {Preview} preview */
  #previewView(preview) {
    if (preview.problem) return notice("warn", preview.problem);
    const writes = preview.new + preview.updated + preview.merged;
    const start = button(writes > 0 ? `Import ${counted(preview.read - preview.rejected, "row")}` : "Import", {
      class: "primary",
      icon: "upload",
      disabled: writes === 0 || this.#preview.isStale,
      "aria-busy": this.#isImporting,
      onclick: singleClick(() => this.#import()),
    });
    return [
      countsView(preview),
      warningsView(preview.warnings),
      changesView(preview, this.#destination.noun),
      rejectsView(preview),
      this.#importError !== undefined && notice("bad", messageOf(this.#importError)),
      h("div.actions", {}, start, writes === 0 && h("p.hint", {}, "This file changes nothing.")),
    ];
  }

  /** @param {Summary} summary */
  #resultCard(summary) {
    const { noun, back } = this.#destination;
    const actions = [
      button(`Show ${noun}s`, { class: "primary", href: back[0], mount: (link) => link.focus() }),
      button("Import another file", { onclick: singleClick(() => this.#page.end()) }),
    ];
    const warnings = h("summary", {}, counted(summary.warnings.length, "note"));
    return card(
      { title: `Imported ${this.#upload?.name}` },
      countsView(summary),
      summary.warnings.length > 0 && h("details", {}, warnings, warningsView(summary.warnings)),
      rejectsView(summary),
      h("div.actions", {}, actions),
    );
  }

  /** @param {File | undefined} file */
  async #choose(file) {
    const fileNumber = ++this.#fileNumber;
    this.#upload = null;
    this.#columns = undefined;
    this.#importError = undefined;
    this.#choices = new ColumnChoices();
    this.#fileProblem = file ? problemOf(file) : null;
    if (!file || this.#fileProblem) return;
    const base64 = await base64Of(file);
    if (fileNumber === this.#fileNumber) this.#upload = { name: file.name, base64 };
  }

  /** @param {AbortSignal} signal */
  async #dryRun(signal) {
    const body = { ...this.#request, dryRun: true };
    /** @type {Preview} */
    const preview = await api.post("/import", { body, signal });
    if (!signal.aborted) this.#columns = preview.columns;
    return preview;
  }

  async #import() {
    if (this.#isImporting) return;
    this.#isImporting = true;
    this.#importError = undefined;
    try {
      this.#result = await api.post("/import", { body: this.#request });
    } catch (error) {
      this.#importError = error;
    } finally {
      this.#isImporting = false;
    }
  }
}

/** @param {File} file */
function problemOf({ size }) {
  if (size === 0) return "This file is empty.";
  return size > maxFileBytes ? "This file is over 5 MB. Run “belfry import” on the server instead." : null;
}

/** The server tells the encoding from the bytes. @param {File} file @returns {Promise<string>} */
function base64Of(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).slice(String(reader.result).lastIndexOf(",") + 1));
    reader.onerror = () => reject(new Error("The file could not be read. If it has changed, choose it again."));
    reader.readAsDataURL(file);
  });
}
