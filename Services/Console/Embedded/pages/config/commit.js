// What the writes of the config share: a reviewed diff, a message, an author, and the version they must follow.

import { ApiError, request } from "../../core/api.js";
import { h } from "../../core/view.js";
import { button } from "../../ui/controls.js";
import { notice } from "../../ui/layout.js";
import { openDialog } from "../../ui/overlays.js";
import { versionConflict } from "./model.js";
import { newVersionsNotice } from "./newest.js";

/** @import { Json } from "../../core/api.js" */
/** @import { Child } from "../../core/view.js" */
/** @import { Change } from "./model.js" */
/** @import { Newest } from "./newest.js" */
/**
 * @typedef {object} Commit
 * @property {string} title
 * @property {() => string} action
 * @property {() => boolean} [isReady] Whether what its view asks for is filled in.
 * @property {import("./note.js").VersionNote} note Is kept after the dialog closes.
 * @property {() => Newest} newest
 * @property {{reload(): Promise<void>, error: unknown}} remote What loads it.
 * @property {() => Change[]} changes From the newest version.
 * @property {(changes: Change[]) => Child} view
 * @property {(changes: Change[]) => [method: string, route: string, body: Json]} write
 * @property {(version: number) => unknown} done
 * @property {string} advice Shown if someone else has published first.
 */

/** @param {Commit} commit */
export function openCommit(commit) {
  const review = new Review(commit);
  openDialog({
    title: commit.title,
    isWide: true,
    body: () => review.view(),
    action: commit.action,
    canRun: () => !review.isOutdated && review.changes.length > 0 && commit.isReady?.() !== false,
    run: () => review.send(),
  });
}

/** Freezes the changes while the user reads them, so that what is sent is what was seen. */
class Review {
  /** @type {Change[]} */
  changes = [];
  #version = 0;
  #isSending = false;
  #commit;

  /** @param {Commit} commit */
  constructor(commit) {
    this.#commit = commit;
    this.#start();
  }

  /** While the write is in flight, a newer version may be the result of that write. */
  get isOutdated() {
    return !this.#isSending && this.#commit.newest().version !== this.#version;
  }

  view() {
    const { note, newest, advice, view } = this.#commit;
    const again = button("Review again", { class: "small", onclick: () => this.#start(), mount: showButton });
    return [
      this.isOutdated && notice("warn", newVersionsNotice(newest(), this.#version, advice), again),
      h("div.stack.reviewed", { inert: this.isOutdated }, view(this.changes)),
      note.view(),
    ];
  }

  /** Returns false if someone else has published first. */
  async send() {
    this.#isSending = true;
    try {
      await this.#commit.done(await this.#write());
      return true;
    } catch (error) {
      if (!(error instanceof ApiError) || error.code !== versionConflict) throw error;
      await this.#commit.remote.reload();
      if (this.#commit.remote.error !== undefined) throw error;
      return false;
    } finally {
      this.#isSending = false;
    }
  }

  #start() {
    this.#version = this.#commit.newest().version;
    this.changes = this.#commit.changes();
  }

  async #write() {
    const [method, route, body] = this.#commit.write(this.changes);
    const reply = await request(method, route, {
      body: { ifVersion: this.#version, ...this.#commit.note.take(), ...body },
    });
    return Number(reply.headers.get("X-Belfry-Config-Version") ?? (await reply.json()).version);
  }
}

/** A long diff may have scrolled the notice away. @param {HTMLElement} element */
function showButton(element) {
  element.scrollIntoView({ block: "center" });
}
