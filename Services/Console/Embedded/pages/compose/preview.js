// The message on a phone or in a browser, and the size of the payload that the server would make of it.

import { api, ApiError, messageOf } from "../../core/api.js";
import { counted, number } from "../../core/format.js";
import { h } from "../../core/view.js";
import { segmented } from "../../ui/controls.js";
import { card, code, notice } from "../../ui/layout.js";
import { notification } from "../../ui/notification.js";
import { messageOfVariant } from "../pushes/message.js";
import { messageTextOf } from "../pushes/report.js";
import { contentOf, variantContentOf } from "./draft.js";

/** @import { Json } from "../../core/api.js" */
/** @import { Draft } from "./draft.js" */

/** By their keys in the preview's `payloads`. @type {Record<string, {name: string, devices: string, maxBytes: number}>} */
const gateways = {
  apns: { name: "iOS", devices: "Apple devices", maxBytes: 4096 },
  fcm: { name: "Android", devices: "Android devices", maxBytes: 4096 },
  web: { name: "Web", devices: "Browsers", maxBytes: 3993 },
  expo: { name: "Expo", devices: "Expo apps", maxBytes: 4096 },
};
/** The server answers this without reading a device. */
const nobody = { objectId: { $in: [] } };

/**
 * @param {import("../../core/page.js").Page} page
 * @param {Draft} draft
 * @param {{locale: string}} shown
 * @param {import("./sample.js").Sample} sample
 */
export function previewCard(page, draft, shown, sample) {
  const payloads = page.load(loadPayloads, { input: question, delay: 150 });
  let gateway = "apns";

  /** A template is filled in for the language that is being written, whichever the sample device has. */
  function question() {
    if (!sample.request) return contentOf(draft);
    const [plain] = draft.languages;
    const current = draft.languages.find(({ locale }) => locale === shown.locale) ?? plain;
    /** @param {"a" | "b"} arm */
    const texts = (arm) => ({
      title: current[arm].title || plain[arm].title,
      alert: current[arm].alert || plain[arm].alert,
    });
    const languages = [{ locale: "", a: texts("a"), b: texts("b") }];
    return { ...contentOf({ ...draft, languages }), sample: sample.request };
  }

  /** Of the variants, the one with the larger payload. @param {string} gateway */
  function payload(gateway) {
    const arms = payloads.value?.arms ?? [];
    const samples = payloads.value?.samples ?? [];
    const candidates = arms.map((arm, index) =>
      (samples[index]?.payloads ?? arm[shown.locale] ?? arm.default)[gateway]
    );
    return candidates.sort((one, other) => other.bytes - one.bytes)[0];
  }

  /** The limits differ, so a push can fit the platform that is shown and fail on another. */
  function sizeWarnings() {
    return Object.entries(gateways).map(([key, { devices, maxBytes }]) => {
      const excess = (payload(key)?.bytes ?? 0) - maxBytes;
      return excess > 0 && notice("warn", `${devices} would not get it: it is ${counted(excess, "byte")} too long.`);
    });
  }

  function view() {
    /** @type {import("../../ui/controls.js").Choice[]} */
    const choices = Object.entries(gateways).map(([key, { name }]) => [key, name]);
    const platforms = segmented("Platform", gateway, (choice) => gateway = choice, choices);
    const current = payload(gateway);
    const problem = payloads.value?.refusal ?? (payloads.error !== undefined && messageOf(payloads.error));
    const samples = payloads.value?.samples ?? [];
    const failures = new Set(samples.flatMap(({ error }) => error ?? []));
    const messages = messagesOf(draft, shown.locale, samples);
    const hasAppLink = messages.some(({ link }) => link && !/^(https?:|\/)/i.test(link));
    return card(
      { title: "Preview", actions: platforms },
      screen(messages, gateway),
      gateway === "web" && hasAppLink &&
        h("p.hint", {}, "A browser opens only http and https links, so a click leads to your site instead."),
      sample.view(),
      [...failures].map((error) => notice("warn", `This device would not get it. ${error}`)),
      byteCounter(current?.bytes ?? payloads.value?.bytes, gateways[gateway].maxBytes),
      sizeWarnings(),
      problem && h("p.problem", { role: "alert" }, problem),
      current && h("details", {}, h("summary", {}, "Payload"), code(current.payload ?? current.message)),
    );
  }

  return { view, problem: () => payloads.value?.refusal ? "Mend the message: the preview says how." : null };
}

/**
 * @param {AbortSignal} signal
 * @param {Json} content
 * @returns {Promise<{arms?: Json[], samples?: Json[], refusal?: string, bytes?: number}>}
 */
async function loadPayloads(signal, content) {
  try {
    const { payloads, sample } = await api.post("/push/preview", { body: { ...content, where: nobody }, signal });
    /** @param {Json} part */
    const byArm = (part) => content.experiment ? [part.a, part.b] : [part];
    return { arms: byArm(payloads), samples: sample && byArm(sample) };
  } catch (error) {
    if (!(error instanceof ApiError && error.code === 115)) throw error;
    return { refusal: error.message, bytes: Number(/has (\d+) bytes/.exec(error.message)?.[1]) || undefined };
  }
}

/**
 * Each variant as the server has filled it in, or else as it is typed.
 * @param {Draft} draft
 * @param {string} locale
 * @param {Json[]} samples
 */
function messagesOf(draft, locale, samples) {
  return /** @type {const} */ (["a", "b"]).slice(0, draft.test === "message" ? 2 : 1).map((arm, index) => {
    const filled = samples[index]?.data;
    return filled ? messageTextOf(filled) : messageOfVariant(variantContentOf(draft, arm), locale);
  });
}

/** @param {import("../../ui/notification.js").Message[]} messages @param {string} gateway */
function screen(messages, gateway) {
  const banners = messages.map((message, index) =>
    notification(message, { time: messages.length > 1 ? "AB"[index] : "now", blank: "Your message shows here." })
  );
  if (gateway === "web") return h("div.phone.web", {}, banners);
  const now = new Date();
  const clock = h(
    "div.clock",
    { "aria-hidden": true },
    h("p", {}, now.toLocaleDateString(undefined, { weekday: "long", month: "long", day: "numeric" })),
    h("b", {}, `${now.getHours()}:${String(now.getMinutes()).padStart(2, "0")}`),
  );
  return h("div.phone", { class: gateway }, clock, banners);
}

/** @param {number | undefined} bytes @param {number} maxBytes */
function byteCounter(bytes, maxBytes) {
  const share = (bytes ?? 0) / maxBytes;
  const bar = h("i", { class: share > 1 ? "bad" : share > 0.9 ? "warn" : "info", style: { width: `${share * 100}%` } });
  const text = `${bytes === undefined ? "–" : number(bytes)} of ${number(maxBytes)} bytes`;
  return h("div.bytes", {}, h("div.progress", { "aria-hidden": true }, bar), h("span.hint", {}, text));
}
