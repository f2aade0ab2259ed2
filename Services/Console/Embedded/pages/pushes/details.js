// What a push says, and to whom and when it goes.

import { dateTime, duration, number, shortened } from "../../core/format.js";
import { link } from "../../core/page.js";
import { h } from "../../core/view.js";
import { describeWhere } from "../../ui/filter/describe.js";
import { card, code, facts, loaded } from "../../ui/layout.js";
import { otherKeysOfRequest } from "../compose/draft.js";
import { describeGoal } from "./goal.js";
import { ifPastFact } from "./if-past.js";
import { allMessages, messageFacts } from "./message.js";
import { pushTimeText } from "./report.js";

/** @import { Json } from "../../core/api.js" */

/** @param {import("./report.js").Report} push @param {import("../../core/remote.js").Remote<Json, string>} request */
export function detailsCard(push, request) {
  return card(
    { title: "Details" },
    loaded(request, (body) => [
      allMessages(body),
      facts([
        ...messageFacts(body),
        ...planFacts(body),
        ["Ended", push.endedAt && dateTime(push.endedAt)],
        ["Id", h("code", {}, push.objectId)],
      ]),
      h("details", {}, h("summary", {}, "The request"), code(body)),
    ]),
  );
}

/** @param {Json} body That of `POST /push`. @returns {[string, import("../../core/view.js").Child][]} */
export function planFacts(body) {
  const { push_time: time } = body;
  return [
    ["Audience", audienceText(body)],
    ["When", body.experiment?.b?.push_time ? "At two times" : time ? pushTimeText(time.iso ?? time) : "At once"],
    ["If too late", ifPastFact(body.if_past)],
    ...deliveryFacts(body),
  ];
}

/** @param {Json} body @returns {[string, import("../../core/view.js").Child][]} */
export function deliveryFacts(body) {
  const { expiration_time: end, launchOf: _experiment, ...others } = otherKeysOfRequest(body);
  const { expiration_interval: life } = body;
  return [
    ["Goal", body.goal && describeGoal(body.goal)],
    ["Holdout", body.holdout_percent ? `${body.holdout_percent}% of the audience` : null],
    ["Expires", life ? `After ${duration(life)}` : end ? pushTimeText(end.iso ?? end) : null],
    ["Pace", body.rate ? `${number(body.rate)} a second` : null],
    ["Priority", body.urgent ? "Ahead of other pushes" : null],
    ["Policy", body.exempt || body.urgent ? "Ignores caps and quiet hours" : null],
    ["Other keys", Object.keys(others).length > 0 && JSON.stringify(others)],
  ];
}

/** @param {Json} body */
export function audienceText({ launchOf, follow_up: earlier, channels, where, audience_id: saved }) {
  if (launchOf) return ["The rest of ", h("a", { href: link(`/pushes/${launchOf}`) }, "an A/B test")];
  if (earlier) return ["Those whom ", h("a", { href: link(`/pushes/${earlier}`) }, "an earlier push"), " reached"];
  if (saved && !where && !channels) return h("a", { href: link("/audiences") }, "A saved audience");
  return shortened(channels ? `Subscribers of ${channels.join(" or ")}` : describeWhere(where), 300);
}
