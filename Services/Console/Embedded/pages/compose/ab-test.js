// Choosing what an A/B test compares, and how many devices take part.

import { counted, number } from "../../core/format.js";
import { h } from "../../core/view.js";
import { button, field, input, segmented } from "../../ui/controls.js";
import { card } from "../../ui/layout.js";
import { copyVariantA } from "./draft.js";

/** @import { Draft } from "./draft.js" */
/** @import { AudienceCount, RemoteAudienceCount } from "./audience.js" */

/** @type {import("../../ui/controls.js").Choice[]} */
const kinds = [["none", "Off"], ["message", "Two messages"], ["time", "Two times"]];
/** @type {Record<string, string[]>} */
const steps = {
  message: [
    "B starts as a copy of A. Change one thing in it below, so that you learn what worked.",
    "A random part of the audience gets them, half each.",
    "Watch the results on the push's page, and launch the better one to the rest.",
  ],
  time: [
    "Choose the two times below.",
    "A random half of the audience gets the push at each.",
    "Compare the results on the push's page, once the later half has had as long to respond.",
  ],
};

/** @param {Draft} draft @param {RemoteAudienceCount} reach */
export function testCard(draft, reach) {
  /** @param {string} kind */
  function choose(kind) {
    draft.test = kind;
    const unwritten = draft.languages.filter(({ b }) => !b.title && !b.alert);
    if (kind === "message") unwritten.forEach((language) => copyVariantA(draft, language));
    if (kind === "time" && draft.timing === "now") draft.timing = "at";
  }
  const lead = draft.test === "none" && "Find out what works better.";
  return card(
    { title: "A/B test", lead, actions: segmented("A/B test", draft.test, choose, kinds) },
    draft.test !== "none" && h("ol.steps", {}, steps[draft.test].map((step) => h("li", {}, step))),
    draft.test === "message" && size(draft, reach.isStale ? undefined : reach.value),
  );
}

/** @param {Draft} draft @param {AudienceCount} [reach] */
function size(draft, reach) {
  const recommended = reach?.recommendedPercent;
  const percent = draft.percent ?? recommended;
  if (percent === undefined) {
    return h("p.hint", {}, "Once the audience is counted, Belfry recommends a size for the test.");
  }
  const slider = input(String(percent), (text) => draft.percent = Number(text), { type: "range", min: 1, max: 100 });
  const reset = button(`Use the recommended ${recommended}%`, { class: "small", onclick: () => draft.percent = null });
  return [
    field(`Share of the audience in the test: ${percent}%`, slider),
    split(percent, reach && reach.targeted - (reach.holdout ?? 0)),
    recommended !== undefined &&
    h(
      "div.row",
      {},
      h("p.hint.fill", {}, advice(recommended, draft.goal.event.trim() ? "conversion" : "open")),
      percent !== recommended && reset,
    ),
  ];
}

/** @param {number} recommended @param {string} measure */
function advice(recommended, measure) {
  return recommended < 100
    ? `Going by your past ${measure} rates, ${recommended}% is enough to detect a 20% higher ${measure} rate, four times in five.`
    : "This audience is small, so even with all of it only a large difference will show.";
}

/** @param {number} percent @param {number} [audience] */
function split(percent, audience) {
  const parts = [percent / 2, percent / 2, 100 - percent].map((share) => h("i", { style: { width: `${share}%` } }));
  const tested = Math.round((audience ?? 0) * percent / 100);
  const sizes = audience !== undefined &&
    `About ${counted(Math.round(tested / 2), "device")} for each variant, and ${
      number(audience - tested)
    } held back for the winner.`;
  return h("div.stack.tight", {}, h("div.progress.split", { "aria-hidden": true }, parts), h("p", {}, sizes));
}
