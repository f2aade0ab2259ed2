// The config that a device is served, and which rule gives each value.

import { api } from "../../core/api.js";
import { dateTime, percent } from "../../core/format.js";
import { link } from "../../core/page.js";
import { h } from "../../core/view.js";
import { describeWhere } from "../../ui/filter/describe.js";
import { badge, card, empty, loaded } from "../../ui/layout.js";
import { experimentLink } from "../config/parts.js";
import { valueView } from "./value-view.js";

/** @import { Json } from "../../core/api.js" */
/** @import { Page } from "../../core/page.js" */

/** @param {Page} page @param {() => Json} device Null until it is loaded. */
export function servedConfig(page, device) {
  // An edit of the device can change which rules fit.
  const config = page.load((signal, { installationId }) => loadServed(installationId, signal), {
    input: () => device() && { installationId: device().installationId, updatedAt: device().updatedAt },
  });
  return () => {
    const lead = device()?.installationId ? "What it is served now." : "Without an installation id, no rule applies.";
    return card({ title: "Config", lead }, loaded(config, (served) => served.length ? entries(served) : noConfig()));
  };
}

/** Both routes list secrets too, which no device gets. @param {Json} installationId @param {AbortSignal} signal */
async function loadServed(installationId, signal) {
  const parameters = installationId
    ? Object.entries((await api.get("/config/explain", { query: { installationId }, signal })).params)
    : plainValues(await api.get("/config", { signal }));
  return parameters.filter(([, { masterKeyOnly }]) => masterKeyOnly !== true).sort(([a], [b]) => a.localeCompare(b));
}

/** @param {Json} config @returns {[string, Json][]} */
function plainValues({ params, masterKeyOnly }) {
  return Object.entries(params).map((
    [name, value],
  ) => [name, { value, rule: null, masterKeyOnly: masterKeyOnly?.[name] }]);
}

/** @param {[string, Json][]} parameters */
function entries(parameters) {
  const rows = parameters.map(([name, { value, rule, percentile, skipped = [], experiment }]) => {
    const notes = skipped.map((/** @type {Json} */ skip) => h("p.hint", {}, skipNote(skip, percentile)));
    const source = experiment?.group === "treatment"
      ? badge("info", "Experiment")
      : rule !== null && badge("info", `Rule ${rule + 1}`);
    return h(
      "div",
      { key: name },
      h("dt", {}, name),
      h("dd", {}, h("div.entry-value", {}, valueView(value), notes, experiment && experimentNote(experiment)), source),
    );
  });
  return h("dl.entries", {}, rows);
}

/** @param {Json} skip @param {number} percentile */
function skipNote({ rule, reason, excludedBy }, percentile) {
  if (reason === "OutsidePercent") return `Rule ${rule + 1} needs a rollout above ${percent(percentile, 100)}.`;
  return excludedBy ? `Rule ${rule + 1} needs: ${describeWhere(excludedBy)}` : `Rule ${rule + 1} does not fit.`;
}

/** @param {Json} place The device's, in the parameter's experiment. */
function experimentNote({ objectId, group, firstReadAt, excludedBy }) {
  const experiment = h("a", { href: experimentLink(objectId) }, "an experiment");
  if (!group) {
    return h("p.hint", {}, "Outside ", experiment, excludedBy ? `, which needs: ${describeWhere(excludedBy)}` : ".");
  }
  const counting = firstReadAt
    ? `Counted since ${dateTime(firstReadAt)}.`
    : "Counted from its next read of the config.";
  return h(
    "p.hint",
    {},
    group === "treatment" ? "Gets the new value of " : "In the control group of ",
    experiment,
    `. ${counting}`,
  );
}

function noConfig() {
  return empty("sliders", "Nothing is served", [
    "The ",
    h("a", { href: link("/config") }, "config"),
    " has no parameters for apps.",
  ]);
}
