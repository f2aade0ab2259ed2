// The dialogs that ship an experiment's value, or stop it.

import { path } from "../../../core/api.js";
import { h } from "../../../core/view.js";
import { checkbox } from "../../../ui/controls.js";
import { notice } from "../../../ui/layout.js";
import { toast } from "../../../ui/overlays.js";
import { openCommit } from "../commit.js";
import { Diff } from "../diff.js";
import { VersionNote } from "../note.js";
import { hasConditions } from "../parts.js";
import { Secrets } from "../secrets.js";
import { goalFinding } from "./report.js";

/** @import { Commit } from "../commit.js" */
/** @import { Change, Version } from "../model.js" */
/** @import { Experiment } from "./report.js" */
/** @typedef {Pick<Commit, "newest" | "remote">} Source */

const advice = "The experiment is as it was. Review what this would change now.";
const hasEnded = "The experiment has ended already.";

/** @param {Experiment} experiment @param {Source} source */
export function openShip(experiment, source) {
  const { objectId, definition, winner } = experiment;
  const diff = new Diff(new Secrets());
  let removesRules = false;
  /** @param {Change} change @returns {Change} */
  const shipped = ({ before, ...change }) => ({
    ...change,
    before,
    after: before && { ...before, value: definition.value, rules: removesRules ? [] : before.rules },
  });
  /** @param {number} count */
  const rulesChoice = (count) =>
    count > 0 && h(
      "div.stack.tight",
      {},
      checkbox("Remove the parameter's rules", removesRules, (isOn) => removesRules = isOn),
      h("p.hint", {}, "A device that a rule fits gets the rule's value, and not the new one."),
    );
  openCommit({
    ...source,
    title: "Ship the new value?",
    action: () => "Ship it",
    advice,
    note: new VersionNote(),
    changes: () => ending(experiment, source.newest()),
    view: ([change]) =>
      !change ? h("p.muted", {}, hasEnded) : [
        h(
          "p",
          {},
          "It becomes the plain value",
          hasConditions(definition.where) && ", also for devices outside the experiment's filter",
          ", and the experiment ends.",
        ),
        definition.goal && winner !== "treatment" &&
        notice("warn", `It has not been shown to be better. ${goalFinding(experiment).headline}`),
        definition.guard &&
        h("p.muted.wrap", {}, `From then on, nothing rolls it back if ${definition.guard.event} rises.`),
        diff.view([shipped(change)]),
        rulesChoice(change.before?.rules.length ?? 0),
      ],
    write: () => ["POST", path`/config/experiments/${objectId}/ship`, { removeRules: removesRules }],
    done: async (version) => {
      await source.remote.reload();
      toast(`Shipped, as version ${version}.`);
    },
  });
}

/** @param {Experiment} experiment @param {Source} source */
export function openStop(experiment, source) {
  const diff = new Diff(new Secrets());
  const effect =
    "Every device gets what it would have without the experiment. Its results are kept, but it cannot be resumed.";
  openCommit({
    ...source,
    title: "Stop this experiment?",
    action: () => "Stop it",
    advice,
    note: new VersionNote(),
    changes: () => ending(experiment, source.newest()),
    view: (changes) => [h("p", {}, changes.length ? effect : hasEnded), diff.view(changes)],
    write: () => ["POST", path`/config/experiments/${experiment.objectId}/stop`, {}],
    done: async (version) => {
      await source.remote.reload();
      toast(`Stopped, as version ${version}.`);
    },
  });
}

/** The change that takes it out of the config, unless it is out already. @param {Experiment} experiment @param {Version} newest @returns {Change[]} */
function ending({ objectId, parameter: name }, newest) {
  const running = newest.experiments.get(name);
  const parameter = newest.parameters.get(name);
  return running?.objectId === objectId
    ? [{ name, before: parameter, after: parameter, experimentBefore: running }]
    : [];
}
