import { h } from "../../core/view.js";
import { field, input } from "../../ui/controls.js";

const authorKey = "belfry.author";
/** The server takes 4 KB, and a UTF-16 unit is at most three bytes. */
const maxLength = 1300;

/** The message and the author that a version is kept with. The browser remembers the author. */
export class VersionNote {
  #author = localStorage.getItem(authorKey) ?? "";

  constructor(message = "") {
    this.message = message;
  }

  view() {
    const props = { maxlength: maxLength };
    return h(
      "div.commit-note",
      {},
      field("Message", input(this.message, (text) => this.message = text, { ...props, placeholder: "What and why" })),
      field("Author", input(this.#author, (text) => this.#author = text, { ...props, placeholder: "Your name" })),
    );
  }

  /** Returns them as keys of a request. */
  take() {
    localStorage.setItem(authorKey, this.#author.trim());
    return { message: this.message.trim() || null, author: this.#author.trim() || null };
  }
}
