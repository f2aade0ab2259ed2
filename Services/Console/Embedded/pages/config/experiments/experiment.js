// One experiment: its two values, what the goal and the guard show, and the ways to end it.

import { api, ApiError, path } from "../../../core/api.js";
import { counted, dateTime, number, percent, shortened } from "../../../core/format.js";
import { link } from "../../../core/page.js";
import { h } from "../../../core/view.js";
import { timeChart } from "../../../ui/chart.js";
import { button, ifWritable } from "../../../ui/controls.js";
import { describeWhere } from "../../../ui/filter/describe.js";
import { bounded } from "../../../ui/interval.js";
import { badge, card, code, empty, facts, header, loaded, notice, stat } from "../../../ui/layout.js";
import { describeEvent } from "../../../ui/tracked-event.js";
import { loadVersion, secretNames } from "../model.js";
import { loadWithRecent } from "../newest.js";
import { versionLink } from "../parts.js";
import { mask, Secrets } from "../secrets.js";
import { openShip, openStop } from "./ending.js";
import { findingView, goalFinding, guardFinding, hasBothGroups, stateBadge } from "./report.js";

/** @import { Json } from "../../../core/api.js" */
/** @import { Child } from "../../../core/view.js" */
/** @import { Parameter } from "../model.js" */
/** @import { Newest } from "../newest.js" */
/** @import { Experiment, Group } from "./report.js" */
/** @typedef {{experiment: Experiment, newest: Newest, control?: Parameter, isSecret: boolean}} Loaded `control` is the parameter as the control group last had it. */

const endReasons = new Map([
  ["Stopped", "It was stopped"],
  ["ParameterDeleted", "It stopped when its parameter was deleted"],
  ["MadeSecret", "It stopped when its parameter was made secret"],
  ["ConfigRolledBack", "It stopped when the config was rolled back to before its start"],
  ["Overwritten", "It stopped when an older release of Belfry wrote the config"],
]);

/** @type {import("../../../core/page.js").PageSetup} */
export function configExperimentPage(page) {
  /** @type {Loaded} */
  let current;
  const remote = page.load(async (signal) => current = await load(page.id, signal, current), {
    every: () => isMissing() ? 0 : current?.experiment.endedAt ? 10_000 : 2000,
  });
  /** @returns {boolean} */
  const isMissing = () => remote.error instanceof ApiError && remote.error.code === 101;
  const secrets = new Secrets(() => current.isSecret);
  const source = { newest: () => current.newest, remote };

  /** @param {Experiment} experiment */
  const controls = (experiment) =>
    experiment.state === "running" && ifWritable(
      button("Stop", { onclick: () => openStop(experiment, source) }),
      button("Ship", {
        icon: "check",
        class: experiment.winner === "treatment" && "primary",
        onclick: () => openShip(experiment, source),
      }),
    );

  /** @param {Loaded} shown */
  const body = ({ experiment, control }) => [
    notices(experiment),
    valuesCard(experiment, control, secrets),
    h("div.halves.findings", {}, measureCard(experiment, "goal"), measureCard(experiment, "guard")),
    detailsCard(experiment),
  ];

  return () => {
    const experiment = isMissing() ? undefined : remote.value?.experiment;
    return [
      header(experiment ? [shortened(experiment.parameter, 80), stateBadge(experiment)] : "Experiment", {
        back: [link("/config/experiments"), "Experiments"],
        lead: experiment && `Started ${dateTime(experiment.startedAt)}`,
        actions: experiment && controls(experiment),
      }),
      isMissing()
        ? card({}, empty("search", "There is no such experiment", "The link is wrong."))
        : loaded(remote, body),
    ];
  };
}

/** @param {string} id @param {AbortSignal} signal @param {Loaded} [known] @returns {Promise<Loaded>} */
async function load(id, signal, known) {
  // The config is read first, so that the report is never the older of the two.
  const newest = await loadWithRecent(signal, known?.newest);
  /** @type {Experiment} */
  const experiment = await api.get(path`/config/experiments/${id}`, { signal });
  if (newest === known?.newest) return { ...known, experiment };
  const { parameter, controlChangedInVersion, startVersion } = experiment;
  const { parameters } = await loadVersion(controlChangedInVersion ?? startVersion, signal);
  const isSecret = (await secretNames([parameter], newest, signal)).has(parameter);
  return { experiment, newest, control: parameters.get(parameter), isSecret };
}

/** @param {number} version */
function versionName(version) {
  return h("a", { href: versionLink(version) }, `version ${version}`);
}

/** @param {Experiment} experiment */
function notices(experiment) {
  const { controlChangedInVersion: changedIn } = experiment;
  const mixture = "The control group's value or rules changed meanwhile, so its figures mix the old and the new. See";
  return [
    endNotice(experiment),
    changedIn !== null && notice("warn", h("p", {}, mixture, " ", versionName(changedIn), ".")),
  ];
}

/** @param {Experiment} experiment */
function endNotice({ state, definition, endedAt, endVersion, endReason }) {
  if (!endedAt) return null;
  const when = [` on ${dateTime(endedAt)}`, endVersion !== null && [", in ", versionName(endVersion)], ". "];
  if (state === "shipped") return notice("good", h("p", {}, "The new value was shipped", when));
  if (state === "stopped") {
    return notice("neutral", h("p", {}, endReasons.get(endReason ?? "") ?? "It was stopped", when));
  }
  const cause =
    `The new value made ${definition.guard?.event} more common. Each device gets the old one at its next read.`;
  return notice("bad", h("p", {}, h("b", {}, "Belfry rolled this back"), when, cause));
}

/** @param {Experiment} experiment @param {Parameter | undefined} control @param {Secrets} secrets */
function valuesCard(experiment, control, secrets) {
  const { parameter, definition, winner, state } = experiment;
  /** @param {"treatment" | "control"} group @param {string} title @param {Json} value @param {Child} [note] */
  const groupView = (group, title, value, note) => {
    // A value that did harm has not won, whatever it did for the goal.
    const hasWon = winner === group && state !== "rolledBack";
    return h(
      "div.arm",
      { role: "group", "aria-label": title, class: hasWon && "winner" },
      h(
        "div.row",
        {},
        h("h3", {}, title),
        hasWon && badge("good", "Winner"),
        h("span.muted.end", {}, counted(experiment[group].devices, "device")),
      ),
      secrets.hides(parameter) ? h("div.masked", {}, mask()) : code(JSON.stringify(value, null, 2)),
      note && h("p.hint", {}, note),
    );
  };
  const ruleCount = control?.rules.length ?? 0;
  return card(
    { title: "Values", lead: `Each goes to ${definition.percent}% of devices.`, actions: secrets.toggle(parameter) },
    h(
      "div.arms",
      {},
      groupView("treatment", "New value", definition.value),
      groupView(
        "control",
        "Control",
        control?.value ?? null,
        ruleCount > 0 && "Or a rule's value, where one fits.",
      ),
    ),
  );
}

/** @param {Experiment} experiment @param {"goal" | "guard"} measure */
function measureCard(experiment, measure) {
  const tracked = experiment.definition[measure];
  const title = measure === "goal" ? "Goal" : "Guard";
  if (!tracked) {
    const loss = measure === "goal" ? "no winner is named" : "nothing rolls the value back by itself";
    return card({ title }, h("p.muted", {}, `This experiment has none, so ${loss}.`));
  }
  const key = measure === "goal" ? "converted" : "guarded";
  /** @param {string} name @param {Group} group */
  const rate = (name, group) =>
    stat(name, percent(group[key], group.devices), `${number(group[key])} of ${number(group.devices)}`);
  const finding = measure === "goal" ? goalFinding(experiment) : guardFinding(experiment);
  return card(
    { title, lead: describeEvent(tracked), class: `finding ${finding.tone}` },
    findingView(finding),
    h("div.stats", {}, rate("With the new value", experiment.treatment), rate("In the control", experiment.control)),
    historyChart(experiment, measure),
  );
}

/** @param {Experiment} experiment @param {"goal" | "guard"} measure */
function historyChart({ history = [] }, measure) {
  const points = history.filter(hasBothGroups).flatMap(({ at, [measure]: interval }) =>
    interval ? { at, ...bounded(interval) } : []
  );
  const latest = points.at(-1);
  if (!latest) return null;
  // The first intervals are very wide. They run off the scale, which would otherwise flatten the rest.
  const margin = (latest.high - latest.low) / 2;
  const later = points.slice(Math.floor(points.length / 3)).map((point) => point.points);
  // It has room on both sides of zero, so that a band which crosses zero is seen to.
  const reach = [latest.low - margin, latest.high + margin, -margin / 4, margin / 4];
  const extent = [...later, ...reach.map((value) => Math.min(Math.max(value, -100), 100))];
  /** @type {import("../../../ui/chart.js").Line} */
  const line = {
    name: "Difference",
    points: points.map(({ at, points }) => [at, points]),
    band: points.map(({ low, high }) => [low, high]),
  };
  const rule = measure === "goal"
    ? "Once all of it is on one side of zero, the difference is unlikely to be chance."
    : "Once all of it is above zero, Belfry rolls the value back.";
  return h(
    "div.stack.tight",
    {},
    timeChart({
      label: `The ${measure}'s difference over time`,
      lines: [line],
      step: "minute",
      isIrregular: true,
      extent,
    }),
    h(
      "p.hint",
      {},
      "New value minus control, in percentage points. The band is the 95% interval, which holds however often you look. ",
      rule,
    ),
  );
}

/** @param {Experiment} experiment */
function detailsCard({ objectId, definition, author, message, startVersion }) {
  return card(
    { title: "Details" },
    facts([
      ["Among", describeWhere(definition.where ?? {})],
      ["Started in", versionName(startVersion)],
      ["Author", author],
      ["Message", message],
      ["Id", h("code", {}, objectId)],
    ]),
  );
}
