// Changes to parameters, as someone reads them before publishing and afterwards.

import { counted } from "../../core/format.js";
import { h } from "../../core/view.js";
import { describeWhere } from "../../ui/filter/describe.js";
import { badge } from "../../ui/layout.js";
import { typeOf } from "../../ui/value-editor.js";
import { PagedList } from "./paged-list.js";
import { lineDiff } from "./line-diff.js";
import { isSame } from "./model.js";
import { changeBadge, clashBadge, experimentLink, hasConditions, ruleText, secretBadge } from "./parts.js";
import { dots } from "./secrets.js";

/** @import { Json } from "../../core/api.js" */
/** @import { Child } from "../../core/view.js" */
/** @import { Run } from "./line-diff.js" */
/** @import { Change, Rule } from "./model.js" */
/** @import { Secrets } from "./secrets.js" */

const maxDescribedLength = 64;
const signs = { same: "  ", removed: "− ", added: "+ " };
/** Comparing is too slow for every redraw. @type {WeakMap<Change, {isHidden: boolean, view: Child}>} */
const compared = new WeakMap();

export class Diff {
  #secrets;
  #pagedList = new PagedList(50);

  /** @param {Secrets} secrets */
  constructor(secrets) {
    this.#secrets = secrets;
  }

  /** @param {Change[]} changes @param {(name: string) => boolean} [clashes] */
  view(changes, clashes = () => false) {
    const entries = this.#pagedList.of(changes).map((change) => this.#entry(change, clashes(change.name)));
    return h("div.stack.tight", {}, entries, this.#pagedList.footer(changes.length));
  }

  /** @param {Change} change @param {boolean} isClash */
  #entry(change, isClash) {
    const { name, before, after } = change;
    const isHidden = this.#secrets.hides(name, before, after);
    if (compared.get(change)?.isHidden !== isHidden) {
      compared.set(change, { isHidden, view: details(change, isHidden) });
    }
    const badges = [changeBadge(change), typeBadge(change), flagBadge(change), isClash && clashBadge()];
    return h(
      "div.change",
      { key: name, role: "group", "aria-label": name },
      h("header.row", {}, h("h3.mono.wrap", {}, name), badges, this.#secrets.toggle(name, before, after)),
      compared.get(change)?.view,
    );
  }
}

/** @param {Change} change */
function typeBadge({ before, after }) {
  const types = new Set([before, after].flatMap((side) => side ? [typeOf(side.value)] : []));
  return badge(types.size > 1 ? "warn" : "neutral", [...types].join(" → "));
}

/** @param {Change} change */
function flagBadge({ before, after }) {
  if (!before || !after || before.masterKeyOnly === after.masterKeyOnly) {
    return (after ?? before)?.masterKeyOnly && secretBadge();
  }
  return after.masterKeyOnly ? secretBadge("Now secret") : badge("bad", "No longer secret");
}

/** @param {Change} change @param {boolean} isHidden */
function details({ before, after, experimentBefore, experimentAfter }, isHidden) {
  const values = [before, after].map((side) => side ? valueLines(side.value) : []);
  const rules = [before, after].map((side) => side?.rules ?? []);
  const ruleLines = rules.map((list) =>
    list.flatMap((rule) => [ruleText(rule, isHidden), ...exactWhere(rule, rules.flat())])
  );
  return [
    !isSame(before?.value, after?.value) && lines(isHidden ? values.map((side) => side.length ? [dots] : []) : values),
    !isSame(rules[0], rules[1]) && [h("p.hint", {}, "Rules, in order"), lines(ruleLines)],
    !isSame(experimentBefore, experimentAfter) && [
      experimentBefore && experimentLines(experimentBefore, "removed", isHidden),
      experimentAfter && experimentLines(experimentAfter, "added", isHidden),
    ],
  ];
}

/** @param {import("./model.js").RunningExperiment} experiment @param {"added" | "removed"} kind @param {boolean} isHidden */
function experimentLines(experiment, kind, isHidden) {
  const name = h("a", { href: experimentLink(experiment.objectId) }, "An experiment");
  return [
    h("p.hint", {}, name, kind === "added" ? " starts" : " ends"),
    h("div.lines", {}, runView({ kind, lines: [ruleText(experiment, isHidden)] })),
  ];
}

/** A description shortens a long filter, so two filters can look alike. @param {Rule} rule @param {Rule[]} others */
function exactWhere({ where }, others) {
  if (!hasConditions(where)) return [];
  const json = JSON.stringify(where);
  const words = describeWhere(where);
  const hasTwin = others.some((other) => !isSame(other.where, where) && describeWhere(other.where) === words);
  return hasTwin || json.length > maxDescribedLength ? [`  ${json}`] : [];
}

/** @param {Json} value */
function valueLines(value) {
  if (typeOf(value) === "Date") return [value.iso];
  return (typeof value === "string" ? `"${value}"` : JSON.stringify(value, null, 2)).split("\n");
}

/** Two sides that differ, even if a mask makes them look alike. @param {string[][]} sides */
function lines([before, after]) {
  /** @type {Run[]} */
  const replaced = [{ kind: "removed", lines: before }, { kind: "added", lines: after }];
  return h("div.lines", {}, (isSame(before, after) ? replaced : lineDiff(before, after)).map(runView));
}

/** @param {Run} run */
function runView({ kind, lines }) {
  if (kind === "skipped") return h("div.skipped", {}, `⋯ ${counted(lines.length, "unchanged line")}`);
  const tag = { same: "div", removed: "del", added: "ins" }[kind];
  return h(tag, {}, lines.map((line) => signs[kind] + line).join("\n"));
}
