// The newest config, and the draft on top of it.

import { counted, dateTime, shortened } from "../../core/format.js";
import { go } from "../../core/page.js";
import { session } from "../../core/session.js";
import { h } from "../../core/view.js";
import { button, iconButton, ifWritable } from "../../ui/controls.js";
import { card, empty, loaded, notice, timeAgo } from "../../ui/layout.js";
import { openDialog, toast } from "../../ui/overlays.js";
import { Draft } from "./draft.js";
import { openEditor } from "./editor.js";
import { ParameterList } from "./list.js";
import { loadWithRecent, newVersionsNotice, pollMilliseconds } from "./newest.js";
import { VersionNote } from "./note.js";
import { changeBadge, clashBadge, configHeader, versionLink } from "./parts.js";
import { openReview } from "./publish.js";
import { dayOf } from "./scheduled/calendar.js";
import { Secrets } from "./secrets.js";

/** @import { Page } from "../../core/page.js" */
/** @import { Editing, Row } from "./list.js" */
/** @import { Newest } from "./newest.js" */

/** @param {Page} page */
export function configPage(page) {
  const draft = new Draft();
  const note = new VersionNote();
  const secrets = new Secrets((name) => draft.published.get(name)?.masterKeyOnly);
  const list = new ParameterList(page, secrets, session.isReadOnly ? undefined : editing(page, draft));
  /** @type {Newest} */
  let newest;
  /** The newest version that the user has been told of. @type {number} */
  let seen;
  const remote = page.load(async (signal) => {
    newest = await loadWithRecent(signal, newest);
    seen ??= newest.version;
    draft.rebase(newest.parameters);
    return newest;
  }, { every: pollMilliseconds });
  page.hasUnsavedWork = () => draft.size > 0;

  /** @param {number} version */
  async function done(version) {
    seen = version;
    note.message = "";
    draft.clear();
    await remote.reload();
    toast(`Published as version ${version}.`);
  }

  /** @param {string} at */
  function scheduled(at) {
    draft.clear();
    toast(`Scheduled for ${dateTime(at)}.`);
    go("/config/scheduled", { month: dayOf(at).slice(0, 7) });
  }

  function meanwhile() {
    const dismiss = button("Got it", { class: "small", onclick: () => seen = newest.version });
    const advice = draft.size > 0 && "Your draft is kept on top of it. Parameters that you both changed are marked.";
    return newest.version > seen && notice(advice ? "warn" : "info", newVersionsNotice(newest, seen, advice), dismiss);
  }

  const add = () => ifWritable(button("Add parameter", { icon: "plus", onclick: () => openEditor(page, draft) }));
  const review = () => openReview(draft, { note, newest: () => newest, remote, done }, scheduled);
  return () => [
    configHeader("Parameters", remote.value && add()),
    loaded(remote, () => [meanwhile(), parameters(newest, draft, list)]),
    draft.size > 0 && draftBar(draft, review),
  ];
}

/** @param {Newest} newest @param {Draft} draft @param {ParameterList} list */
function parameters(newest, draft, list) {
  // What is new comes first, where it is seen however long the list is.
  const added = draft.changes.filter(({ before }) => !before).map(({ name }) => name);
  const rows = [...added, ...draft.published.keys()].map((
    name,
  ) => /** @type {Row} */ ([name, draft.get(name) ?? draft.published.get(name)]));
  if (!rows.length) {
    const purpose = "A parameter is a feature flag, a text or a limit that your apps fetch when they start.";
    return card({}, empty("sliders", "No parameters yet", purpose));
  }
  const title = counted(rows.length, "parameter");
  return card(
    { title, lead: publishedBy(newest), actions: list.search(), class: "parameters" },
    list.view(rows, newest.experiments),
  );
}

/** @param {Newest} newest */
function publishedBy({ version, createdAt, author }) {
  if (!version) return "Nothing is published yet.";
  const name = h("a", { href: versionLink(version) }, `Version ${version}`);
  return [name, ", published ", timeAgo(createdAt), author && ` by ${shortened(author, 60)}`];
}

/** @param {Page} page @param {Draft} draft @returns {Editing} */
function editing(page, draft) {
  return {
    open: (name) => openEditor(page, draft, name),
    marks: (name) => [
      draft.has(name) && changeBadge({ name, before: draft.published.get(name), after: draft.get(name) }),
      draft.clashes(name) && clashBadge(),
    ],
    // One button in one place, so that the focus stays on it.
    tools: (name) =>
      draft.has(name)
        ? iconButton("undo", `Undo ${name}`, { onclick: () => draft.undo(name) })
        : iconButton("trash", `Delete ${name}`, { onclick: () => draft.set(name, undefined, draft.get(name)) }),
  };
}

/** @param {Draft} draft @param {() => void} review */
function draftBar(draft, review) {
  const discard = () =>
    openDialog({
      title: "Discard the draft?",
      body: () => `${counted(draft.size, "change")} will be lost. What is published stays as it is.`,
      action: () => "Discard",
      isDangerous: true,
      run: () => draft.clear(),
    });
  return h(
    "section.draft-bar.row",
    { "aria-label": "Draft" },
    h("b.fill", { role: "status" }, counted(draft.size, "unpublished change")),
    button("Discard", { class: "quiet", onclick: discard }),
    button("Review changes", { class: "primary", onclick: review }),
  );
}
