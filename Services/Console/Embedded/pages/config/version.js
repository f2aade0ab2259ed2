// One version: what it changed, what it holds, and the way back to it.

import { counted, dateTime, shortened } from "../../core/format.js";
import { go, link } from "../../core/page.js";
import { h } from "../../core/view.js";
import { button, ifWritable } from "../../ui/controls.js";
import { badge, card, header, loaded } from "../../ui/layout.js";
import { toast } from "../../ui/overlays.js";
import { openCommit } from "./commit.js";
import { Diff } from "./diff.js";
import { ParameterList } from "./list.js";
import { differences, loadVersion, secretNames } from "./model.js";
import { loadWithRecent, pollMilliseconds } from "./newest.js";
import { VersionNote } from "./note.js";
import { Secrets } from "./secrets.js";

/** @import { Page } from "../../core/page.js" */
/** @import { Commit } from "./commit.js" */
/** @import { Change, Version } from "./model.js" */
/** @import { Newest } from "./newest.js" */
/** @typedef {{shown: Version, changes: Change[], newest: Newest, secrets: Set<string>}} PastVersion */

/** @param {Page} page */
export function configVersionPage(page) {
  /** @type {PastVersion} */
  let past;
  const remote = page.load(async (signal) => past = await loadPastVersion(page.id, signal, past), {
    every: pollMilliseconds,
  });
  const secrets = new Secrets((name) => past.secrets.has(name));
  const diff = new Diff(secrets);
  const list = new ParameterList(page, secrets);

  function heading() {
    const isCurrent = past && past.shown.version === past.newest.version;
    const rollBack = button("Roll back to this version", {
      icon: "undo",
      onclick: () => openRollback(() => past, remote),
    });
    return header([`Version ${shortened(page.id, 20)}`, isCurrent && badge("good", "Current")], {
      back: [link("/config/history"), "History"],
      lead: past &&
        `Published ${dateTime(past.shown.createdAt)}${
          past.shown.author ? ` by ${shortened(past.shown.author, 80)}` : ""
        }`,
      actions: past && !isCurrent && ifWritable(rollBack),
    });
  }

  return () => [heading(), loaded(remote, () => [changesCard(past, diff), parametersCard(past.shown, list)])];
}

/** @param {string} number @param {AbortSignal} signal @param {PastVersion} [known] @returns {Promise<PastVersion>} */
async function loadPastVersion(number, signal, known) {
  const shown = known?.shown ?? await loadVersion(number, signal);
  const newest = await loadWithRecent(signal, known?.newest);
  if (newest === known?.newest) return known;
  const changes = known?.changes ??
    differences(await loadVersion(shown.version - 1, signal), shown);
  const secrets = await secretNames([...shown.parameters.keys(), ...shown.changed], newest, signal);
  return { shown, changes, newest, secrets };
}

/** @param {PastVersion} past @param {Diff} diff */
function changesCard({ shown, changes }, diff) {
  const content = changes.length ? diff.view(changes) : h("p.muted", {}, "It is the same as the version before it.");
  return card({ title: "Changes", lead: shown.message }, content);
}

/** @param {Version} version @param {ParameterList} list */
function parametersCard({ parameters, experiments }, list) {
  const head = {
    title: "Parameters",
    lead: `${counted(parameters.size, "parameter")} in this version`,
    class: "parameters",
  };
  return parameters.size
    ? card({ ...head, actions: list.search() }, list.view([...parameters], experiments))
    : card(head);
}

/** As the server restores it, with what has become secret kept so. @param {PastVersion} past */
function rollbackChanges({ shown, newest, secrets }) {
  const restored = new Map(shown.parameters);
  for (const [name, parameter] of restored) {
    if (secrets.has(name)) restored.set(name, { ...parameter, masterKeyOnly: true });
  }
  // Only an experiment that was running then goes on, and none is revived.
  const kept = [...newest.experiments].filter(([name, { objectId }]) =>
    shown.experiments.get(name)?.objectId === objectId
  );
  return differences(newest, { parameters: restored, experiments: new Map(kept) });
}

/** @param {() => PastVersion} past @param {Commit["remote"]} remote */
function openRollback(past, remote) {
  const to = past().shown.version;
  const diff = new Diff(new Secrets((name) => past().secrets.has(name)));
  const effect = "This publishes a new version with these changes. The history is kept, and secrets stay secret.";
  openCommit({
    title: `Roll back to version ${to}?`,
    action: () => "Roll back",
    advice: "Nothing was rolled back. Review what it would change now.",
    note: new VersionNote(`Roll back to version ${to}`),
    remote,
    newest: () => past().newest,
    changes: () => rollbackChanges(past()),
    view: (
      changes,
    ) => [h("p.muted", {}, changes.length ? effect : "Rolling back would change nothing."), diff.view(changes)],
    write: () => ["POST", "/config/rollback", { to }],
    done: (version) => {
      toast(`Rolled back, as version ${version}.`);
      go("/config/history");
    },
  });
}
