// Whom the push goes to, with a live count.

import { api, messageOf, path } from "../../core/api.js";
import { counted, number, platformShares } from "../../core/format.js";
import { link } from "../../core/page.js";
import { h } from "../../core/view.js";
import { button, chip, field, input, segmented, select } from "../../ui/controls.js";
import { FilterBuilder } from "../../ui/filter/builder.js";
import { describeWhere } from "../../ui/filter/describe.js";
import { listChannels } from "../../ui/filter/vocabulary.js";
import { icon } from "../../ui/icons.js";
import { card, loaded, notice, spinner } from "../../ui/layout.js";
import { audienceOf, goalProblem, measurementOf } from "./draft.js";

/** @import { Page } from "../../core/page.js" */
/** @import { Choice } from "../../ui/controls.js" */
/** @import { Draft } from "./draft.js" */
/**
 * @typedef {object} AudienceCount
 * @property {number} targeted
 * @property {Record<string, number>} byDeviceType
 * @property {number} recommendedPercent
 * @property {number} [holdout]
 * @property {number | null} [recommendedHoldoutPercent]
 * @property {string[]} unknownColumns
 * @property {string[]} [unknownEvents]
 */
/** @typedef {import("../../core/remote.js").Remote<AudienceCount, object>} RemoteAudienceCount */

/** @type {Choice[]} */
const targets = [["channels", "Channels"], ["saved", "Saved"], ["filter", "Filter"], ["everyone", "Everyone"]];
const maxOffered = 8;

/**
 * Counts with a placeholder message, so that typing never starts another count. The empty A/B test gets it a
 * recommended size, which depends on the goal and the holdout.
 * @param {Page} page
 * @param {Draft} draft
 * @returns {RemoteAudienceCount}
 */
export function loadReach(page, draft) {
  const message = { data: { alert: "…" }, experiment: { a: {}, b: {} } };
  return page.load((signal, keys) => api.post("/push/preview", { body: { ...keys, ...message }, signal }), {
    input: () => audienceOf(draft) && { ...audienceOf(draft), ...!goalProblem(draft) && measurementOf(draft) },
    delay: 300,
  });
}

/**
 * Returns the view, which can be given a lead.
 * @param {Page} page
 * @param {Draft} draft
 * @param {RemoteAudienceCount} reach
 */
export function audienceCard(page, draft, reach) {
  function onChange() {
    // A filter without conditions would be everyone, which must be chosen on purpose.
    draft.where = Object.keys(filter.where ?? {}).length ? filter.where : null;
  }
  const filter = new FilterBuilder(page, draft.where ?? undefined, { onChange });
  /** @type {Choice[]} */
  const choices = draft.followUp ? [["followUp", "Follow-up"], ...targets] : targets;
  const earlier = h("a", { href: link(path`/pushes/${draft.followUp}`) }, "an earlier push");
  const pickers = {
    channels: channelPicker(page, draft),
    saved: savedPicker(page, draft),
    filter: () => filter.view(),
    followUp: () => h("p", {}, "The devices that ", earlier, " reached."),
  };
  return (lead = "") =>
    card(
      {
        title: "Audience",
        lead,
        actions: segmented("Audience", draft.target, (target) => draft.target = target, choices),
      },
      h(
        "div.stack.tight",
        { key: draft.target },
        Object.entries(pickers).map(([target, picker]) => target === draft.target && picker()),
      ),
      h("div.reach", { role: "status", "aria-label": "Recipients" }, icon("device"), reachText(draft, reach)),
      !reach.isStale && reach.value?.unknownColumns.map((name) =>
        notice("warn", ["No device has a field named ", h("code.wrap", {}, name), ". Check its spelling."])
      ),
      !reach.isStale && reach.value?.unknownEvents?.map((name) =>
        notice("warn", ["No device has sent an event named ", h("code.wrap", {}, name), ". Check its spelling."])
      ),
    );
}

/** @param {Draft} draft @param {RemoteAudienceCount} reach */
function reachText(draft, reach) {
  if (!audienceOf(draft)) return h("span.muted", {}, "No recipients yet");
  if (reach.isStale) return [h("span.muted", {}, "Counting devices…"), spinner("Counting")];
  if (!reach.value) {
    const retry = button("Try again", { class: "small end", onclick: () => reach.reload() });
    return [h("span.problem", {}, messageOf(reach.error)), retry];
  }
  return [
    h("b", {}, counted(reach.value.targeted, "device")),
    h("span.muted", {}, platformShares(reach.value.byDeviceType)),
  ];
}

/** @param {Page} page @param {Draft} draft */
function channelPicker(page, draft) {
  const known = page.load(listChannels, { input: () => draft.target === "channels" || null });
  let typed = "";

  /** @param {string} name */
  function add(name) {
    if (name && !draft.channels.includes(name)) draft.channels = [...draft.channels, name];
    typed = "";
  }

  /** @param {{name: string, subscribers: number}[]} channels */
  function offers(channels) {
    const search = typed.trim().toLowerCase();
    const fitting = channels.filter(({ name }) =>
      name.toLowerCase().includes(search) && !draft.channels.includes(name)
    );
    const buttons = fitting.slice(0, maxOffered).map(({ name, subscribers }) =>
      button([h("span.clip", {}, name || "(no name)"), h("span.muted", {}, number(subscribers))], {
        key: name,
        class: "small",
        icon: "plus",
        "aria-label": `Add ${name}`,
        onclick: () => [draft.channels, typed] = [[...draft.channels, name], ""],
      })
    );
    return channels.length ? h("div.row", {}, buttons) : h("p.hint", {}, "No device has subscribed to a channel yet.");
  }

  /** @param {string} name */
  const chosen = (name) =>
    chip(name || "(no name)", name, () => draft.channels = draft.channels.filter((other) => other !== name));

  return () => [
    draft.channels.length > 0 && h("div.row", {}, draft.channels.map(chosen)),
    input(typed, (text) => typed = text, {
      "aria-label": "Channel",
      placeholder: "Find or add a channel",
      onkeydown: (event) => event.key === "Enter" && add(typed.trim()),
    }),
    loaded(known, offers),
  ];
}

/** @param {Page} page @param {Draft} draft */
function savedPicker(page, draft) {
  const saved = page.load((signal) => api.get("/push_audiences", { query: { limit: 1000, order: "name" }, signal }), {
    input: () => draft.target === "saved" || null,
  });

  /** @param {{results: {objectId: string, name?: string, query: object}[]}} reply */
  function choice({ results }) {
    if (!results.length) {
      return h(
        "p.muted",
        {},
        "No audience is saved. Filter ",
        h("a", { href: link("/devices") }, "your devices"),
        " to make one.",
      );
    }
    /** @type {Choice[]} */
    const choices = results.map(({ objectId, name }) => [objectId, name || objectId]);
    const chosen = results.find(({ objectId }) => objectId === draft.audienceId);
    const list = select(chosen?.objectId ?? "", (id) => draft.audienceId = id, [["", "Choose…"], ...choices]);
    return field("Saved audience", list, { hint: chosen && describeWhere(chosen.query) });
  }

  return () => loaded(saved, choice);
}
