// Makes a draft of a stored request, to duplicate or to edit it. Whatever the form has no field for is kept as JSON.

import { api, ApiError, path } from "../../core/api.js";
import { wallClock } from "../../core/format.js";
import { durationOf } from "../../ui/duration.js";
import { isEveryone } from "../../ui/filter/clauses.js";
import { eventFormOf } from "../../ui/tracked-event.js";
import { defaultGoalSeconds } from "../pushes/goal.js";
import { isLocalTime } from "../pushes/if-past.js";
import { textKeyOf, variantOf } from "../pushes/message.js";
import { blankDraft, language, otherKeysOfRequest } from "./draft.js";

/** @import { Json } from "../../core/api.js" */
/** @import { Draft } from "./draft.js" */

/** It throws if the form would have to change the push. @param {Json} body @param {AbortSignal} [signal] */
export async function draftOfRequest(body, signal) {
  const [a, b] = ["a", "b"].map((arm) => variantOf(body, arm));
  const test = testOf(body, a, b);
  const { sound, badge, ...custom } = withoutTexts(a.data);
  const playsSound = sound === "default";
  const raisesBadge = badge === "Increment";
  /** @type {Draft} */
  const draft = {
    ...blankDraft(),
    ...await audienceOf(body, signal),
    name: body.name ?? "",
    playsSound,
    raisesBadge,
    customData: jsonText({ sound: playsSound ? undefined : sound, badge: raisesBadge ? undefined : badge, ...custom }),
    isTemplate: Boolean(body.template),
    timing: isGiven(a.push_time) ? isLocalTime(a.push_time) ? "local" : "at" : "now",
    time: pickerTime(a.push_time),
    timeB: test === "time" ? pickerTime(b.push_time) : "",
    ifPast: body.if_past ?? "",
    expirySeconds: String(body.expiration_interval ?? ""),
    rate: String(body.rate ?? ""),
    isUrgent: Boolean(body.urgent),
    isExempt: Boolean(body.exempt),
    goal: eventFormOf(body.goal ?? {}),
    goalWindow: durationOf(body.goal?.withinSeconds ?? defaultGoalSeconds),
    holdoutPercent: String(body.holdout_percent ?? ""),
    test,
    percent: body.experiment?.percent ?? null,
    otherKeys: jsonText(otherKeysOfRequest(body)) || null,
  };
  takeMessage(draft, "a", a);
  if (test === "message") takeMessage(draft, "b", b);
  return draft;
}

/** @param {Json} body @param {Json} a @param {Json} b */
function testOf(body, a, b) {
  if (!body.experiment) return "none";
  const differInTime = !isSame(a.push_time, b.push_time);
  const areComparable = differInTime
    ? isSame([a.data, a.image, a.link], [b.data, b.image, b.link]) &&
      isGiven(a.push_time) && isGiven(b.push_time) && isLocalTime(a.push_time) === isLocalTime(b.push_time)
    : isSame(withoutTexts(a.data), withoutTexts(b.data));
  if (!areComparable) throw new Error("Its variants differ in more than the form can show. Use the API for this push.");
  return differInTime ? "time" : "message";
}

/** @param {Draft} draft @param {"a" | "b"} arm @param {Json} variant */
function takeMessage(draft, arm, { data, image, link }) {
  draft.media[arm] = { image: image ?? "", link: link ?? "" };
  for (const [key, value] of Object.entries(data)) {
    const textKey = textKeyOf(key);
    if (!textKey || typeof value !== "string") continue;
    const known = draft.languages.find(({ locale }) => locale === textKey.locale);
    const current = known ?? language(textKey.locale);
    if (!known) draft.languages.push(current);
    current[arm][textKey.part] = value;
  }
}

/** @param {Json} body @param {AbortSignal} [signal] @returns {Promise<Partial<Draft>>} */
async function audienceOf({ follow_up: followUp, channels, where, audience_id: audienceId }, signal) {
  if (followUp) return { target: "followUp", followUp };
  if (channels) return { target: "channels", channels: [channels].flat() };
  // A stored push has its saved audience's `where`, and that audience may have changed since.
  if (audienceId && (!where || isSame(where, await savedWhere(audienceId, signal)))) {
    return { target: "saved", audienceId };
  }
  return !where || isEveryone(where) ? { target: "everyone" } : { target: "filter", where };
}

/** Null if it has been deleted. @param {string} id @param {AbortSignal} [signal] */
async function savedWhere(id, signal) {
  try {
    return (await api.get(path`/push_audiences/${id}`, { signal })).query;
  } catch (error) {
    if (error instanceof ApiError && error.status === 404) return null;
    throw error;
  }
}

/** As a `datetime-local` input spells it. @param {Json} time */
function pickerTime(time) {
  if (!isGiven(time)) return "";
  const spelled = isLocalTime(time)
    ? `${time.replace(" ", "T")}${time.length > 10 ? "" : "T00:00"}`.slice(0, 19)
    : wallClock(new Date(Number.isFinite(Number(time)) ? Number(time) * 1000 : time.iso ?? time));
  return spelled.replace(/(T\d\d:\d\d):00$/, "$1");
}

/** @param {Record<string, Json>} data @returns {Record<string, Json>} */
function withoutTexts(data) {
  return Object.fromEntries(
    Object.entries(data).filter(([key, value]) => !textKeyOf(key) || typeof value !== "string"),
  );
}

/** Empty for an object without keys. @param {object} object */
function jsonText(object) {
  return JSON.stringify(object, null, 2).replace(/^\{\}$/, "");
}

/** @param {unknown} value @returns {boolean} */
function isGiven(value) {
  return value !== undefined && value !== null;
}

/** @param {unknown} one @param {unknown} other */
function isSame(one, other) {
  return JSON.stringify(one) === JSON.stringify(other);
}
