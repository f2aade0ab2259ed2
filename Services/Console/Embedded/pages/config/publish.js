import { dateTime, localZone } from "../../core/format.js";
import { h } from "../../core/view.js";
import { field, input, segmented } from "../../ui/controls.js";
import { notice } from "../../ui/layout.js";
import { openCommit } from "./commit.js";
import { Diff } from "./diff.js";
import { nameList } from "./parts.js";
import { Secrets } from "./secrets.js";
import { bodyFor, scheduledBodyFor } from "./writing.js";

/** @import { Commit } from "./commit.js" */
/** @import { Draft } from "./draft.js" */
/** @import { Change, Version } from "./model.js" */

/**
 * Shows a draft's diff, and publishes it, now or at a time.
 * @param {Draft} draft
 * @param {Pick<Commit, "note" | "newest" | "remote" | "done">} source
 * @param {(at: string) => unknown} scheduled Is called in place of `done`.
 */
export function openReview(draft, source, scheduled) {
  const diff = new Diff(new Secrets((name) => draft.published.get(name)?.masterKeyOnly));
  let timing = "now";
  let time = "";
  const isLater = () => timing === "at";
  const at = () => new Date(time).toISOString();

  function timingFields() {
    const picker = input(time, (text) => time = text, { type: "datetime-local", max: "2999-12-31T23:59" });
    const hint = `In your time zone, ${localZone}. The changes are made to the config as it is then.`;
    const problem = Date.parse(time) <= Date.now() ? `${dateTime(time)} has passed. Choose a later time.` : null;
    return [
      segmented("When", timing, (choice) => timing = choice, [["now", "Now"], ["at", "At a time"]]),
      isLater() && field("Time", picker, { hint, problem }),
    ];
  }

  openCommit({
    ...source,
    title: "Review changes",
    action: () => isLater() ? "Schedule" : "Publish",
    isReady: () => !isLater() || Date.parse(time) > Date.now(),
    advice: "Your draft is safe, and is not published. Review it against the new version.",
    changes: () => draft.changes,
    // The server tests a scheduled change's `ifVersion` when it is due, so any version in between would fail it.
    write: (changes) =>
      isLater()
        ? ["POST", "/config/scheduled", { ...scheduledBodyFor(changes), at: at(), ifVersion: undefined }]
        : ["PUT", "/config", bodyFor(changes)],
    done: (version) => isLater() ? scheduled(at()) : source.done(version),
    view: (changes) => {
      const clashing = changes.map(({ name }) => name).filter((name) => draft.clashes(name));
      const warning = [
        "Someone else also changed ",
        nameList(clashing),
        ". The lines marked − are what you would replace.",
      ];
      return [
        clashing.length > 0 && notice("warn", warning),
        experimentNotices(changes, source.newest()),
        changes.length === 0 && h("p.muted", {}, "The config already has all of your changes."),
        diff.view(changes, (name) => clashing.includes(name)),
        timingFields(),
      ];
    },
  });
}

/** @param {Change[]} changes @param {Version} newest */
function experimentNotices(changes, { experiments }) {
  const affected = changes.filter(({ name }) => experiments.has(name));
  const stopped = affected.filter(({ after }) => !after || after.masterKeyOnly).map(({ name }) => name);
  const running = affected.map(({ name }) => name).filter((name) => !stopped.includes(name));
  const exception = ". Devices that have its new value keep that, and do not get this change.";
  return [
    stopped.length > 0 && notice("warn", ["This stops the experiment on ", nameList(stopped), "."]),
    running.length > 0 && notice("warn", ["An experiment is running on ", nameList(running), exception]),
  ];
}
