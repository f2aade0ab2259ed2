// What a push is meant to bring about, and the share of its audience that is left out to measure that.

import { counted } from "../../core/format.js";
import { h } from "../../core/view.js";
import { button, field, input } from "../../ui/controls.js";
import { durationField } from "../../ui/duration.js";
import { knownDimensions, nameInput } from "../../ui/filter/dimensions.js";
import { card } from "../../ui/layout.js";
import { eventFields } from "../../ui/tracked-event.js";
import { holdoutProblem } from "./draft.js";

/** @import { Page } from "../../core/page.js" */
/** @import { AudienceCount } from "./audience.js" */
/** @import { Draft } from "./draft.js" */

/** @param {Page} page @param {Draft} draft @param {AudienceCount} [reach] If the audience is known, and counted. */
export function goalCard(page, draft, reach) {
  const hasGoal = draft.goal.event.trim() !== "";
  return card(
    { title: "Goal", lead: "Find out what the push earns." },
    eventFields(page, draft.goal, { id: "goal", label: "Goal event", placeholder: "Optional, such as Paid" }),
    (hasGoal || draft.holdoutPercent !== "") && h(
      "div.columns",
      {},
      hasGoal && durationField("Within", draft.goalWindow, "After the push is due.", { allowsZero: false }),
      hasGoal && sumField(page, draft),
      holdoutField(draft, reach),
    ),
    hasGoal && reach?.recommendedHoldoutPercent !== undefined && holdoutAdvice(draft, reach.recommendedHoldoutPercent),
  );
}

/** @param {Page} page @param {Draft} draft */
function sumField(page, { goal }) {
  const known = { id: "goal-sums", names: knownDimensions(page, goal.event).filter((name) => !name.startsWith("$")) };
  const sum = nameInput(goal.sum, (name) => goal.sum = name, known, { placeholder: "Such as amount" });
  return field("Add up", sum, { hint: "A dimension that holds a number." });
}

/** @param {Draft} draft @param {AudienceCount} [reach] */
function holdoutField(draft, reach) {
  const share = input(draft.holdoutPercent, (text) => draft.holdoutPercent = text, {
    inputmode: "decimal",
    placeholder: "Optional, such as 10",
  });
  const hint = `${reach?.holdout ? counted(reach.holdout, "device") : "These"} will get nothing, for comparison.`;
  return field("Holdout, in percent", share, { hint, problem: holdoutProblem(draft) });
}

/** @param {Draft} draft @param {number | null} recommended */
function holdoutAdvice(draft, recommended) {
  if (recommended === null) return h("p.hint", {}, "This audience is small, so only a large effect will show.");
  const text = String(recommended);
  const use = button(`Hold out ${text}%`, { class: "small", onclick: () => draft.holdoutPercent = text });
  const advice = `A holdout of ${text}% is enough to detect 20% more conversions, four times in five.`;
  return h("div.row", {}, h("p.hint.fill", {}, advice), draft.holdoutPercent !== text && use);
}
