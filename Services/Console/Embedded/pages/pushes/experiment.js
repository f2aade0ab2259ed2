// An A/B test's result, and launching a variant to the devices that were held back.

import { path, startPush } from "../../core/api.js";
import { counted, dateTime, number, percent, signed } from "../../core/format.js";
import { go, link } from "../../core/page.js";
import { h } from "../../core/view.js";
import { swatch } from "../../ui/chart.js";
import { button, ifWritable } from "../../ui/controls.js";
import { intervalBar, rangeText } from "../../ui/interval.js";
import { badge, card, notice, stat } from "../../ui/layout.js";
import { notification } from "../../ui/notification.js";
import { openDialog } from "../../ui/overlays.js";
import { conversionStats } from "./goal.js";
import { ifPastChoices, isLocalTime, mayHavePassed } from "./if-past.js";
import { messageOfVariant, variantOf } from "./message.js";
import { pushTimeText } from "./report.js";

/** @import { Json } from "../../core/api.js" */
/** @import { Experiment, Report } from "./report.js" */
/** @typedef {"a" | "b"} Arm */

/** @param {Report} push @param {Experiment} result @param {Json} [body] The push's request, once it is loaded. */
export function experimentCard(push, result, body) {
  const canLaunch = result.launchGroup > 0 && !result.launch;
  /** @param {Arm} arm @param {number} index */
  const armView = (arm, index) => {
    const { targeted, sent, opened, converted = 0, sum = 0 } = result[arm];
    const changes = body?.experiment?.[arm];
    const time = body?.experiment?.a?.push_time !== body?.experiment?.b?.push_time &&
      (changes.push_time ?? body.push_time);
    const name = `Variant ${arm.toUpperCase()}`;
    const launch = button(`Launch ${arm.toUpperCase()}`, {
      class: result.winner === arm ? "primary end" : "end",
      icon: "send",
      onclick: () => askToLaunch(push.objectId, result, arm, changes?.push_time ?? body?.push_time),
    });
    return h(
      "div.arm",
      { role: "group", "aria-label": name, class: result.winner === arm && "winner" },
      h("div.row", {}, swatch(index), h("h3", {}, name), result.winner === arm && badge("good", "Winner")),
      body && notification(messageOfVariant(variantOf(body, arm))),
      time && h("p.hint", {}, pushTimeText(time.iso ?? time)),
      push.goal && h("div.stats", {}, conversionStats(targeted, converted, sum, push.goal.definition)),
      h(
        "div.row",
        {},
        stat("Opened", percent(opened, sent), `${number(opened)} of ${number(sent)}`),
        canLaunch && ifWritable(launch),
      ),
    );
  };
  return card(
    { title: "A/B test", lead: canLaunch && `${counted(result.launchGroup, "device")} held back for the launch` },
    launchNotice(result),
    h("div.arms", {}, armView("a", 0), armView("b", 1)),
    result.a.sent > 0 && result.b.sent > 0 && [h("p", {}, conclusion(result)), interval(result)],
  );
}

/** @param {Experiment} result */
function conclusion({ winner, measure, unevenArms, comparableAt, difference: { points, low, high } }) {
  const hasGoal = measure === "goal";
  if (winner) {
    const lead = Math.abs(points).toLocaleString(undefined, { maximumFractionDigits: 1 });
    return [
      h("b", {}, `Variant ${winner.toUpperCase()} ${hasGoal ? "converts" : "is opened"} more often`),
      `, by about ${lead} percentage points.`,
    ];
  }
  if (comparableAt !== undefined) {
    const until = comparableAt ? `, until ${dateTime(comparableAt)}` : "";
    return [
      h("b", {}, "No winner yet. "),
      `The later variant needs time to ${hasGoal ? "convert" : "be opened"}${until}.`,
    ];
  }
  if (unevenArms) {
    const cause = "The variants have reached such different numbers of devices that their rates cannot be compared.";
    return [h("b", {}, "No winner. "), cause];
  }
  const cause = low <= 0 && high >= 0
    ? "The interval still holds zero, so the difference may be chance."
    : `A winner needs 30 devices for each variant, and 10 ${hasGoal ? "conversions" : "opens"} in all.`;
  return [h("b", {}, "No winner yet. "), cause];
}

/** B's rate minus A's. @param {Experiment} result */
function interval({ winner, difference }) {
  return intervalBar(difference, {
    description: `B minus A is ${signed(difference.points)} points, with a 95% interval ${rangeText(difference)}.`,
    tone: winner ? "good" : "neutral",
    below: "A is better",
    above: "B is better",
  });
}

/** @param {Experiment} result */
function launchNotice({ launch, launchGroup }) {
  if (!launch) return null;
  if (!launch.arm) {
    return notice("neutral", "The launch was cancelled, so the devices that were held back get nothing.");
  }
  const message = `Variant ${launch.arm.toUpperCase()} was launched to ${counted(launchGroup, "device")}.`;
  return notice("good", message, button("See the launch", { href: link(`/pushes/${launch.pushId}`), class: "small" }));
}

/** @param {string} pushId @param {Experiment} result @param {Arm} arm @param {Json} pushTime */
function askToLaunch(pushId, { winner, launchGroup }, arm, pushTime) {
  const devices = counted(launchGroup, "device");
  const mustChoose = isLocalTime(pushTime) && mayHavePassed(pushTime);
  /** @type {{arm: Arm, if_past?: string}} */
  const body = { arm };
  const doubt = winner ? "The other variant is the winner." : "There is no winner yet.";
  openDialog({
    title: `Launch variant ${arm.toUpperCase()}?`,
    body: () => [
      h("p", {}, "It goes to the ", h("b", {}, devices), " held back. A test can be launched once."),
      winner !== arm && notice("warn", doubt),
      mustChoose && [
        h("p", {}, `It was set for ${pushTimeText(pushTime)}. For devices where that has passed:`),
        ifPastChoices(body.if_past ?? "", (choice) => body.if_past = choice),
      ],
    ],
    canRun: () => !mustChoose || Boolean(body.if_past),
    action: () => `Send to ${devices}`,
    run: async () => go(`/pushes/${await startPush(path`/push/${pushId}/launch`, { body })}`),
  });
}
