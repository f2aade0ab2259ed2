// A push that is being written, and the request that it makes. No views and no calls.

import { parseJson, parseObject } from "../../core/json.js";
import { durationOf, secondsOf } from "../../ui/duration.js";
import { eventFormOf, hasFaultyDimensions, trackedEventOf } from "../../ui/tracked-event.js";
import { defaultGoalSeconds } from "../pushes/goal.js";
import { mayHavePassed } from "../pushes/if-past.js";

/** @import { Json } from "../../core/api.js" */
/** @typedef {{title: string, alert: string}} MessageText */
/** @typedef {{locale: string, a: MessageText, b: MessageText}} Language The default has the locale "", and `b` is for a test. */
/** @typedef {ReturnType<typeof blankDraft>} Draft */

const storageKey = "belfry.draft";
/** The keys of a request that the form has fields for. */
const formKeys = new Set(
  ("name channels where audience_id follow_up data image link template experiment push_time if_past " +
    "expiration_interval rate urgent exempt goal holdout_percent").split(" "),
);

export function blankDraft() {
  return {
    name: "",
    /** `channels`, `saved`, `filter` or `everyone`; or `followUp`, for a push that came with one. */
    target: "channels",
    channels: /** @type {string[]} */ ([]),
    audienceId: "",
    where: /** @type {Json} */ (undefined),
    followUp: "",
    languages: [language("")],
    media: { a: { image: "", link: "" }, b: { image: "", link: "" } },
    isTemplate: false,
    playsSound: true,
    raisesBadge: false,
    customData: "",
    /** `now`, `at` or `local`. */
    timing: "now",
    time: "",
    /** The `if_past` of a local time. Empty until the sender has chosen. */
    ifPast: "",
    expirySeconds: "",
    rate: "",
    isUrgent: false,
    isExempt: false,
    /** It has none while the event's name is empty. */
    goal: eventFormOf(),
    goalWindow: durationOf(defaultGoalSeconds),
    holdoutPercent: "",
    /** JSON with the keys of a stored request that the form has no field for. Null if it had none. */
    otherKeys: /** @type {string | null} */ (null),
    /** `none`, `message` or `time`. */
    test: "none",
    timeB: "",
    /** Null follows the server's recommendation. */
    percent: /** @type {number | null} */ (null),
    /** The last request that was sent, with its idempotency key. */
    attempt: { request: "", key: "" },
  };
}

/** @param {string} locale @returns {Language} */
export function language(locale) {
  return { locale, a: { title: "", alert: "" }, b: { title: "", alert: "" } };
}

/** The draft survives a visit to another page, and a reload. @returns {Draft} */
export function storedDraft() {
  return { ...blankDraft(), ...parseJson(sessionStorage.getItem(storageKey) ?? "{}") };
}

/** @param {Draft} draft */
export function storeDraft(draft) {
  sessionStorage.setItem(storageKey, JSON.stringify(draft));
}

/** Null until it is complete. @param {Draft} draft @returns {object | null} */
export function audienceOf({ target, channels, audienceId, where, followUp }) {
  if (target === "followUp") return { follow_up: followUp };
  if (target === "channels") return channels.length ? { channels } : null;
  if (target === "saved") return audienceId ? { audience_id: audienceId } : null;
  return target === "everyone" ? { where: {} } : where ? { where } : null;
}

/** Null unless it is a JSON object, or empty. @param {Draft} draft @returns {Json} */
export function customDataOf({ customData }) {
  return parseObject(customData.trim() || "{}");
}

/** Null unless they are a JSON object, or empty. @param {Draft} draft @returns {Json} */
function otherKeysOf({ otherKeys }) {
  return parseObject(otherKeys?.trim() || "{}");
}

/** The keys that the form has no field for. @param {Json} body */
export function otherKeysOfRequest(body) {
  return Object.fromEntries(Object.entries(body).filter(([key]) => !formKeys.has(key)));
}

/** Whether anything has been written that would be missed. @param {Draft} draft */
export function hasMessage(draft) {
  return Object.keys(textsOf(draft, "a")).length > 0 || draft.customData.trim() !== "";
}

/**
 * Makes variant B the same as A in one language. The image and the link go with the default.
 * @param {Draft} draft
 * @param {Language} language
 */
export function copyVariantA({ media }, language) {
  language.b = { ...language.a };
  if (!language.locale) media.b = { ...media.a };
}

/** The keys of `data` for one variant's texts. @param {Draft} draft @param {"a" | "b"} arm */
function textsOf({ languages }, arm) {
  const entries = languages.flatMap((language) =>
    Object.entries(language[arm]).filter(([, text]) => text.trim())
      .map(([key, text]) => [language.locale ? `${key}-${language.locale}` : key, text])
  );
  return Object.fromEntries(entries);
}

/** @param {Draft} draft @param {"a" | "b" | null} arm Null for only what the variants share. */
function dataOf(draft, arm) {
  const sound = draft.playsSound ? "default" : undefined;
  const badge = draft.raisesBadge ? "Increment" : undefined;
  // What is typed as text beats the custom data, as the preview shows it, and as the server does with a variant.
  const texts = arm && textsOf(draft, arm);
  return { ...texts, sound, badge, ...customDataOf(draft), ...texts };
}

/** A faulty address is left out, so that the preview goes on working. @param {Draft} draft @param {"a" | "b"} arm */
function mediaOf({ media }, arm) {
  const { image, link } = media[arm];
  return {
    image: !imageProblem(image) && image.trim() || undefined,
    link: !linkProblem(link) && link.trim() || undefined,
  };
}

/** What one variant says, as keys of a request without a test. @param {Draft} draft @param {"a" | "b"} arm */
export function variantContentOf(draft, arm) {
  return { data: dataOf(draft, arm), ...mediaOf(draft, arm), template: draft.isTemplate || undefined };
}

/** What the push says, as keys of the request. @param {Draft} draft @param {number} [percent] @returns {Json} */
export function contentOf(draft, percent) {
  if (draft.test !== "message") return variantContentOf(draft, "a");
  /** @param {"a" | "b"} arm */
  const changes = (arm) => ({ data: textsOf(draft, arm), ...mediaOf(draft, arm) });
  const experiment = { percent, a: changes("a"), b: changes("b") };
  return { data: dataOf(draft, null), template: draft.isTemplate || undefined, experiment };
}

/** When the push goes, as keys of the request, for a draft whose times have no problem. @param {Draft} draft */
export function scheduleOf(draft) {
  /** @param {string} time */
  const pushTime = (time) => draft.timing === "local" ? withSeconds(time) : new Date(time).toISOString();
  return {
    push_time: draft.timing === "now" ? undefined : pushTime(draft.time),
    ...draft.test === "time" && { experiment: { a: {}, b: { push_time: pushTime(draft.timeB) } } },
    if_past: isPastSomewhere(draft) && draft.ifPast || undefined,
    expiration_interval: Number(draft.expirySeconds) || undefined,
  };
}

/** @param {string} time As a `datetime-local` input spells it. */
function withSeconds(time) {
  return time.length > 16 ? time : `${time}:00`;
}

/** Whether it has a local time that is too late for the earliest zones. @param {Draft} draft */
export function isPastSomewhere(draft) {
  return draft.timing === "local" && timesOf(draft).some(mayHavePassed);
}

/** @param {Draft} draft */
function timesOf({ timing, test, time, timeB }) {
  return timing === "now" ? [] : test === "time" ? [time, timeB] : [time];
}

/** The body of `POST /push`, for a draft without problems. @param {Draft} draft @param {number} [percent] @returns {Json} */
export function requestOf(draft, percent) {
  return {
    ...otherKeysOfRequest(otherKeysOf(draft)),
    name: draft.name.trim() || undefined,
    ...audienceOf(draft),
    ...contentOf(draft, percent),
    ...scheduleOf(draft),
    rate: Number(draft.rate) || undefined,
    urgent: draft.isUrgent || undefined,
    exempt: draft.isExempt || undefined,
    ...measurementOf(draft),
  };
}

/** What it measures, as keys of the request, for a draft whose goal has no problem. @param {Draft} draft */
export function measurementOf({ goal, goalWindow, holdoutPercent }) {
  const tracked = trackedEventOf(goal);
  return {
    goal: tracked && { ...tracked, withinSeconds: secondsOf(goalWindow) },
    holdout_percent: Number(holdoutPercent) || undefined,
  };
}

/** @param {Draft} draft */
export function holdoutProblem({ holdoutPercent }) {
  const percent = Number(holdoutPercent);
  return percent >= 0 && percent < 100 ? null : "Enter a share from 0 to below 100.";
}

/** @param {Draft} draft */
export function goalProblem(draft) {
  if (hasFaultyDimensions(draft.goal)) return "Complete the goal's dimensions.";
  if (draft.goal.event.trim() && !secondsOf(draft.goalWindow)) return "Correct the goal's time.";
  return holdoutProblem(draft) && "Correct the holdout.";
}

/** What is wrong with the message, if anything. @param {Draft} draft */
export function messageProblem(draft) {
  const custom = customDataOf(draft);
  const [plain] = draft.languages;
  if (!custom) return "The custom data must be a JSON object.";
  if (!plain.a.alert.trim() && (draft.test === "message" || !Object.keys(custom).length)) return "Write a message.";
  if (draft.test === "message" && !plain.b.alert.trim()) return "Write variant B's message.";
  const arms = draft.test === "message" ? /** @type {const} */ (["a", "b"]) : /** @type {const} */ (["a"]);
  if (arms.some((arm) => imageProblem(draft.media[arm].image))) return "Correct the image's address.";
  if (arms.some((arm) => linkProblem(draft.media[arm].link))) return "Correct the link.";
  const untranslated = draft.languages.slice(1).find((language) => arms.some((arm) => !language[arm].alert.trim()));
  return untranslated ? `Write the message in ${untranslated.locale}, or remove that translation.` : null;
}

/** @param {string} url */
export function imageProblem(url) {
  return !url.trim() || /^https?:\/\/\S/i.test(url.trim()) ? null : "Enter an address that starts with https://.";
}

/** @param {string} url */
export function linkProblem(url) {
  if (/^(javascript|vbscript|data):/i.test(url.trim())) return "A link cannot be a script or data.";
  return !url.trim() || /^[a-z][a-z\d+.-]*:/i.test(url.trim())
    ? null
    : "Start with a scheme, such as https:// or myapp://.";
}

/** @param {Draft} draft */
export function otherKeysProblem(draft) {
  const keys = otherKeysOf(draft);
  if (!keys) return "The other keys must be a JSON object.";
  const repeated = Object.keys(keys).find((key) => formKeys.has(key));
  return repeated ? `Remove ${repeated} from the other keys, since the form sets it.` : null;
}

/** The first thing that keeps it from being sent, if any. @param {Draft} draft */
export function problemOf(draft) {
  const missing = { channels: "Choose a channel.", saved: "Choose an audience." }[draft.target];
  if (!audienceOf(draft)) return missing ?? "Complete the filter.";
  if (draft.rate.trim() && !(Number(draft.rate) > 0)) return "The pace must be a number above 0.";
  return messageProblem(draft) ?? goalProblem(draft) ?? timeProblem(draft) ?? otherKeysProblem(draft);
}

/** @param {Draft} draft */
export function timeProblem(draft) {
  const { timing, test, time, timeB } = draft;
  const times = timesOf(draft);
  if (times.some((text) => Number.isNaN(Date.parse(text)))) return "Choose a date and a time.";
  if (test === "time" && time === timeB) return "Choose two different times.";
  // A local time has passed everywhere once it has at UTC−12.
  const instants = times.map((text) => Date.parse(timing === "local" ? `${withSeconds(text)}-12:00` : text));
  return instants.some((instant) => instant < Date.now()) ? "That time has passed. Choose a later one." : null;
}
