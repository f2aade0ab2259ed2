// Small things that the config's views have in common.

import { path } from "../../core/api.js";
import { number, shortened } from "../../core/format.js";
import { link } from "../../core/page.js";
import { h } from "../../core/view.js";
import { describeWhere } from "../../ui/filter/describe.js";
import { icon } from "../../ui/icons.js";
import { badge, header, tabs } from "../../ui/layout.js";
import { dots } from "./secrets.js";

/** @import { Json } from "../../core/api.js" */
/** @import { Child } from "../../core/view.js" */
/** @import { Change, Rule } from "./model.js" */

/** @param {"Parameters" | "Experiments" | "Scheduled" | "History"} current @param {Child} [actions] */
export function configHeader(current, actions) {
  return [
    header("Config", { lead: "Change your apps without a release.", actions }),
    tabs([[link("/config"), "Parameters"], [link("/config/experiments"), "Experiments"], [
      link("/config/scheduled"),
      "Scheduled",
    ], [link("/config/history"), "History"]], current),
  ];
}

/** @param {number} version */
export function versionLink(version) {
  return link(`/config/history/${version}`);
}

/** @param {string} objectId */
export function experimentLink(objectId) {
  return link(path`/config/experiments/${objectId}`);
}

export function secretBadge(label = "Secret") {
  return badge("neutral", icon("lock"), label);
}

export function clashBadge() {
  return badge("warn", icon("alert"), "Clash");
}

/** @param {Change} change */
export function changeBadge({ before, after }) {
  return !before ? badge("good", "Added") : after ? badge("info", "Changed") : badge("bad", "Deleted");
}

/** Such as "a, b, c and 4 more". @param {string[]} names */
export function nameList(names, maxCount = 3) {
  const shown = names.slice(0, maxCount).map((name, index) => [index > 0 && ", ", h("code", {}, shortened(name, 60))]);
  return [shown, names.length > maxCount && ` and ${number(names.length - maxCount)} more`];
}

/** @param {Json} where */
export function hasConditions(where) {
  return Object.keys(where ?? {}).length > 0;
}

/** @param {Rule} rule @param {boolean} isHidden */
export function ruleText({ where, percent, value }, isHidden) {
  const share = typeof percent === "number" ? `${percent}% of devices` : "All devices";
  const conditions = hasConditions(where) ? ` where ${describeWhere(where)}` : "";
  return `${share}${conditions} → ${isHidden ? dots : JSON.stringify(value)}`;
}
