import { button } from "../../ui/controls.js";
import { download } from "../../ui/download.js";

/** @typedef {(string | number)[][]} Rows */

/** A spreadsheet that expects semicolons or tabs starts a cell after one, whatever the quotes around it. */
const formulaStart = /(^|[;\t\r\n])([\0- "]*)([=+\-@＝＋－＠])/g;

/** @param {string} name Without an extension. @param {(() => Rows) | undefined} rows Missing while there are none. */
export function csvButton(name, rows) {
  const save = () => {
    // Without the byte order mark, Excel does not read it as UTF-8.
    const lines = ["\uFEFF", ...rows?.().map((row) => `${row.map(cell).join(",")}\r\n`) ?? []];
    download(csvName(name), new Blob(lines, { type: "text/csv;charset=utf-8" }));
  };
  return button("CSV", {
    icon: "download",
    class: "small",
    "aria-label": "Download CSV",
    disabled: !rows,
    onclick: save,
  });
}

/** @param {string} name Any text. */
export function csvName(name) {
  return `${name.match(/[\p{L}\p{N}]+/gu)?.join("-").slice(0, 60) ?? "events"}.csv`;
}

/** An apostrophe goes before whatever could be read as a formula. @param {string | number} value */
function cell(value) {
  if (typeof value !== "string") return String(value);
  const text = value.replace(formulaStart, "$1$2'$3").replace(/^[\t\r]/, "'$&");
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
