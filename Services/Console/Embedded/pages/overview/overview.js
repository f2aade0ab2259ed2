import { find } from "../../core/api.js";
import { counted, number } from "../../core/format.js";
import { link } from "../../core/page.js";
import { h } from "../../core/view.js";
import { button } from "../../ui/controls.js";
import { listChannels } from "../../ui/filter/vocabulary.js";
import { card, empty, header, loaded } from "../../ui/layout.js";
import { noneYet } from "../pushes/list.js";
import { listPushes, pushTable } from "../pushes/report.js";
import { nextStepCard } from "./next-step.js";
import { topEventsCard } from "./top-events.js";
import { trends } from "./trends.js";

const rowsShown = 5;

/** @type {import("../../core/page.js").PageSetup} */
export function overviewPage(page) {
  const figures = trends(page);
  const topEvents = topEventsCard(page, figures.range);
  const pushes = page.load(async (signal) => (await listPushes({ limit: rowsShown }, signal)).rows, { every: 3000 });
  /** @type {import("../../core/remote.js").Remote<number, unknown>} */
  const devices = page.load(async (signal) => (await find("/installations", { count: 1, limit: 0 }, signal)).count, {
    every: () => (devices.value ?? 0) < 10_000 ? 3000 : 60_000,
  });
  const channels = page.load(listChannels, { every: 60_000 });

  return () => [
    header(["Overview", h("span.live", {}, "Live")], { actions: figures.picker() }),
    pushes.value && devices.value !== undefined &&
    nextStepCard({ hasDevices: devices.value > 0, hasPushes: pushes.value.length > 0 }),
    figures.view(),
    h(
      "div.halves",
      {},
      topEvents(),
      card(
        {
          title: "Largest channels",
          actions: devices.value !== undefined &&
            button(counted(devices.value, "device"), { href: link("/devices"), class: "small quiet" }),
        },
        loaded(channels, channelBars),
      ),
    ),
    card(
      { title: "Latest pushes", actions: button("All pushes", { href: link("/pushes"), class: "small quiet" }) },
      loaded(pushes, (rows) => rows.length ? pushTable(rows, { isBrief: true }) : noneYet()),
    ),
  ];
}

/** @param {{name: string, subscribers: number}[]} channels The largest first. */
function channelBars(channels) {
  if (!channels.length) return empty("bell", "No channels yet", "They appear as devices subscribe.");
  const bars = channels.slice(0, rowsShown + 3).map(({ name, subscribers }) => {
    const style = { "--share": `${subscribers / channels[0].subscribers * 100}%` };
    const props = { key: name, style, href: link("/devices", { where: { channels: name } }) };
    return h("a", props, h("span.clip", {}, name || "(no name)"), h("span", {}, number(subscribers)));
  });
  return h("div.bars", {}, bars);
}
