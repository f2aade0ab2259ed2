// What the push says, in each language and variant.

import { h } from "../../core/view.js";
import { swatch } from "../../ui/chart.js";
import { button, checkbox, field, input, segmented, suggestions, textArea } from "../../ui/controls.js";
import { card } from "../../ui/layout.js";
import { openDialog } from "../../ui/overlays.js";
import { languageName } from "../pushes/message.js";
import { contentOf, copyVariantA, customDataOf, imageProblem, language, linkProblem } from "./draft.js";
import { askForField } from "./field-picker.js";

/** @import { Props } from "../../core/view.js" */
/** @import { Draft, Language } from "./draft.js" */
/** @typedef {{texts: Record<string, string>, key: string, start: number, end: number}} Selection */
/** @typedef {(texts: Record<string, string>, key: string, props: Props) => Parameters<typeof input>} Binder */

const commonLocales = "ar de en es fr hi id it ja ko nl pl pt pt-BR ru sv tr uk zh".split(" ");

/**
 * @param {import("../../core/page.js").Page} page
 * @param {Draft} draft
 * @param {{locale: string}} shown
 * @param {import("./sample.js").Sample} sample
 */
export function messageCard(page, draft, shown, sample) {
  const startsWithData = draft.customData !== "";
  const current = () => draft.languages.find(({ locale }) => locale === shown.locale) ?? draft.languages[0];
  /** Where the cursor last was. @type {Selection | undefined} */
  let selection;

  /** Gives the arguments of an input that edits one text, and notes its cursor. @type {Binder} */
  function bind(texts, key, props) {
    /** @type {import("../../core/view.js").Handler} */
    const onblur = (_, { selectionStart, selectionEnd }) =>
      selection = { texts, key, start: selectionStart ?? 0, end: selectionEnd ?? 0 };
    return [texts[key], (text) => texts[key] = text, { onblur, ...props }];
  }

  /**
   * It goes to the cursor, or to the end of the text if the cursor's field is no longer shown.
   * @param {string} placeholder
   */
  function insert(placeholder) {
    /** @type {Record<string, string>[]} */
    const visible = [current().a, draft.media.a, ...draft.test === "message" ? [current().b, draft.media.b] : []];
    const { texts, key, start, end } = selection && visible.includes(selection.texts)
      ? selection
      : { texts: visible[0], key: "alert", start: Infinity, end: Infinity };
    texts[key] = texts[key].slice(0, start) + placeholder + texts[key].slice(end);
    selection = { texts, key, start: start + placeholder.length, end: start + placeholder.length };
    draft.isTemplate = true;
  }

  const actions = () => [
    button("Insert a field", { class: "small", icon: "braces", onclick: () => askForField(page, sample, insert) }),
    button("Translate", { class: "small", icon: "plus", onclick: () => askForLanguage(draft, shown) }),
  ];

  return () =>
    card(
      { title: "Message", actions: actions() },
      draft.languages.length > 1 && languageBar(draft, shown),
      h("div", { key: current().locale }, editors(draft, current(), bind)),
      switches(draft),
      h("details", { open: startsWithData }, h("summary", {}, "Custom data"), customData(draft)),
    );
}

/** @param {Draft} draft */
function switches(draft) {
  const hasBraces = JSON.stringify(contentOf(draft)).includes("{{");
  return [
    h(
      "div.row.checks",
      {},
      checkbox("Play a sound", draft.playsSound, (isOn) => draft.playsSound = isOn),
      checkbox("Raise the badge by one", draft.raisesBadge, (isOn) => draft.raisesBadge = isOn),
      (hasBraces || draft.isTemplate) &&
        checkbox("Fill in {{ fields }} for each device", draft.isTemplate, (isOn) => draft.isTemplate = isOn),
    ),
    hasBraces && !draft.isTemplate && h("p.hint", {}, "Until you tick that, the braces are sent as they are."),
  ];
}

/** @param {Draft} draft @param {Language} current @param {Binder} bind */
function editors(draft, current, bind) {
  if (draft.test !== "message") return editor(draft, current, "a", bind);
  const copy = button("Copy A", {
    class: "small quiet end",
    icon: "copy",
    onclick: () => copyVariantA(draft, current),
  });
  const arms = /** @type {const} */ (["a", "b"]).map((arm, index) => {
    const name = `Variant ${arm.toUpperCase()}`;
    const heading = h("div.row.arm-name", {}, swatch(index), h("h3", {}, name), arm === "b" && copy);
    return h("div.arm", { role: "group", "aria-label": name }, heading, editor(draft, current, arm, bind));
  });
  return h("div.arms", {}, arms);
}

/** @param {Draft} draft @param {Language} current @param {"a" | "b"} arm @param {Binder} bind */
function editor(draft, current, arm, bind) {
  const original = draft.languages[0][arm];
  const media = draft.media[arm];
  const url = { inputmode: "url", spellcheck: "false", autocapitalize: "off" };
  const image = input(...bind(media, "image", { ...url, placeholder: "https://… (optional)" }));
  const link = input(...bind(media, "link", { ...url, placeholder: "https://… or myapp://…" }));
  const hint = current.locale && "The same in every language.";
  return h(
    "div.stack",
    {},
    field("Title", input(...bind(current[arm], "title", { dir: "auto", placeholder: original.title || "Optional" }))),
    field("Text", textArea(...bind(current[arm], "alert", { dir: "auto", placeholder: original.alert }))),
    h(
      "div.columns",
      {},
      field("Image", image, { hint, problem: imageProblem(media.image) }),
      field("Link", link, { hint, problem: linkProblem(media.link) }),
    ),
  );
}

/** @param {Draft} draft @param {{locale: string}} shown */
function languageBar(draft, shown) {
  function remove() {
    draft.languages = draft.languages.filter(({ locale }) => locale !== shown.locale);
    shown.locale = "";
  }
  /** @type {import("../../ui/controls.js").Choice[]} */
  const choices = draft.languages.map(({ locale }) => [locale, languageName(locale)]);
  return h(
    "div.row",
    {},
    segmented("Language", shown.locale, (locale) => shown.locale = locale, choices),
    shown.locale && button("Remove translation", { class: "quiet small end", icon: "trash", onclick: remove }),
  );
}

/** @param {Draft} draft @param {{locale: string}} shown */
function askForLanguage(draft, shown) {
  let locale = "";
  const isValid = () => /^[a-z]{2,3}([-_][A-Za-z0-9]{2,8})*$/.test(locale);
  const hint = () =>
    isValid()
      ? `${languageName(locale)}: for the devices that it fits best.`
      : "Such as de, or pt-BR. Devices in other languages get the default.";
  openDialog({
    title: "Add a translation",
    body: () => [
      field(
        "Language code",
        input(locale, (text) => locale = text.trim(), { list: "locales", autocapitalize: "none" }),
        { hint: hint() },
      ),
      suggestions("locales", commonLocales),
    ],
    action: () => "Add",
    canRun: isValid,
    run: () => {
      if (!draft.languages.some((other) => other.locale === locale)) draft.languages.push(language(locale));
      shown.locale = locale;
    },
  });
}

/** @param {Draft} draft */
function customData(draft) {
  const editor = textArea(draft.customData, (text) => draft.customData = text, {
    class: "mono",
    spellcheck: "false",
    placeholder: '{"matchId": 17}',
  });
  return field("JSON for the app", editor, {
    hint: 'For a silent push, leave out the text and the sound, and add "content-available": 1.',
    problem: customDataOf(draft) ? null : "This is not a JSON object.",
  });
}
