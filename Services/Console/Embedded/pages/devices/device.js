// One device: its fields, its pushes, its events and its config.

import { api, ApiError, path } from "../../core/api.js";
import { platform, shortened } from "../../core/format.js";
import { link } from "../../core/page.js";
import { h } from "../../core/view.js";
import { button, ifWritable } from "../../ui/controls.js";
import { card, empty, header, loaded, notice } from "../../ui/layout.js";
import { deviceEvents } from "./events.js";
import { fieldsCard } from "./fields.js";
import { missedPush } from "./missed-push.js";
import { privacyCard } from "./privacy.js";
import { pushHistory } from "./push-history.js";
import { servedConfig } from "./served-config.js";

/** @import { Json } from "../../core/api.js" */
/** @import { Page } from "../../core/page.js" */

/** @type {[string, string]} */
const back = [link("/devices"), "Devices"];

/** @param {Page} page */
export function devicePage(page) {
  const device = page.load((signal) => api.get(path`/installations/${page.id}`, { signal }));
  const current = () => device.value ?? null;
  const [history, missed, config] = [pushHistory, missedPush, servedConfig].map((setup) => setup(page, current));
  const events = deviceEvents(page, current);
  /** @param {Json} value */
  const cards = (value) =>
    h(
      "div.halves.device",
      {},
      h("div.stack", {}, fieldsCard(page, value, () => device.reload()), events.view(), privacyCard(value)),
      h("div.stack", {}, history(), missed(), config()),
    );
  return () => {
    if (device.error instanceof ApiError && device.error.status === 404) return notFound();
    return [
      deviceHeader(device.value, events.lastSeen()),
      loaded(device, (value) => [!value.deviceToken && noToken(), cards(value)]),
    ];
  };
}

/** @param {Json} device @param {import("../../core/view.js").Child} lastSeen */
function deviceHeader(device, lastSeen) {
  if (!device) return header("Device", { back });
  const { objectId, installationId, deviceType } = device;
  const test = button("Send a test push", {
    href: link("/compose", { where: { objectId } }),
    icon: "send",
    class: "primary",
  });
  const title = deviceType ? `${shortened(platform(deviceType), 24)} device` : "Device";
  const lead = [shortened(installationId || objectId, 80), lastSeen && [" · ", lastSeen]];
  return header(title, { back, lead, actions: ifWritable(test) });
}

function noToken() {
  return notice("warn", "No push can reach this device. Its app saved no token, or the token was removed as dead.");
}

function notFound() {
  const explanation = "It may have been erased, or replaced when its app was installed again.";
  const all = button("Show all devices", { href: back[0] });
  return [header("Device", { back }), card({}, empty("device", "There is no such device", explanation, all))];
}
