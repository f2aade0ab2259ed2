// Under `belfry dev`: the pushes that the simulated gateways have accepted, and the mail to users.

import { api, find } from "../core/api.js";
import { platform, text } from "../core/format.js";
import { parseJson } from "../core/json.js";
import { link } from "../core/page.js";
import { endpointOf } from "../core/subscription.js";
import { h } from "../core/view.js";
import { button, ifWritable } from "../ui/controls.js";
import { quote } from "../ui/filter/clauses.js";
import { icon } from "../ui/icons.js";
import { badge, card, code, empty, header, loaded, timeAgo } from "../ui/layout.js";
import { notification } from "../ui/notification.js";
import { toast } from "../ui/overlays.js";
import { newPushButton } from "./pushes/list.js";
import { messageTextOf } from "./pushes/report.js";

/** @import { Json } from "../core/api.js" */
/** @typedef {{sequence: number, receivedAt: string, gateway: string, token: string, headers: Json, payload: Json, pushHash: string | null}} Delivery */
/** @typedef {{to: string, subject: string, text: string, link?: string, receivedAt: string}} Mail */

/** @type {Record<string, string>} */
const gatewayNames = { apns: "APNs", fcm: "FCM", web: "Web Push", expo: "Expo" };
const maxShown = 50;
const storageKey = "belfry.opened";

/** @type {import("../core/page.js").PageSetup} */
export function inboxPage(page) {
  /** @type {import("../core/remote.js").Remote<{results: Delivery[], mail?: Mail[]}, unknown>} */
  const inbox = page.load((signal) => api.get("/simulator/inbox", { query: { limit: maxShown }, signal }), {
    every: 700,
  });
  const devices = page.load(devicesByToken, {
    input: () => inbox.value?.results.length ? whereOfDevices(inbox.value.results) : null,
  });

  /** @param {{results: Delivery[], mail?: Mail[]}} arrivals */
  function list({ results: deliveries, mail = [] }) {
    if (!deliveries.length && !mail.length) {
      return card({}, empty("inbox", "Nothing has arrived yet", "Send a push, and it shows here at once."));
    }
    const entries = [
      ...deliveries.map((delivery) => ({
        at: delivery.receivedAt,
        view: entry(delivery, devices.value?.get(delivery.token)),
      })),
      ...mail.map((message) => ({ at: message.receivedAt, view: mailEntry(message) })),
    ].sort((a, b) => Date.parse(b.at) - Date.parse(a.at)).slice(0, maxShown);
    return [
      h("ul.inbox", {}, entries.map(({ view }) => view)),
      entries.length === maxShown && h("p.hint", {}, `These are the newest ${maxShown}.`),
    ];
  }

  const lead =
    "What the simulated gateways have accepted, and mail to users. Nothing goes to a real device or a mailbox.";
  return () => [header("Inbox", { lead, actions: newPushButton() }), loaded(inbox, list)];
}

/** Of a browser's token, the simulator sees only the last segment of the endpoint. @param {Delivery[]} deliveries */
function whereOfDevices(deliveries) {
  const tokens = [...new Set(deliveries.map(({ token }) => token))].sort();
  const ofBrowsers = tokens.filter((token) => deliveries.some((one) => one.token === token && one.gateway === "web"));
  const byEndpoint = { deviceToken: { $regex: `/(${ofBrowsers.map(quote).join("|")})["?]` } };
  return { $or: [{ deviceToken: { $in: tokens } }, ...ofBrowsers.length ? [byEndpoint] : []] };
}

/** @param {AbortSignal} signal @param {Json} where */
async function devicesByToken(signal, where) {
  const query = { where, keys: "deviceToken,installationId,deviceType,appName" };
  const { results } = await find("/installations", query, signal);
  return new Map(
    results.map((row) => [endpointOf(row.deviceToken)?.pathname.split("/").pop() ?? row.deviceToken, row]),
  );
}

/** @param {Delivery} delivery @param {Json} [device] */
function entry(delivery, device) {
  const name = device ? text(device.installationId ?? device.objectId) : `${delivery.token.slice(0, 8)}…`;
  const route = new Set([device && platform(text(device.deviceType)), gatewayNames[delivery.gateway]].filter(Boolean));
  const banner = notification(messageTextOf(shownData(delivery)), {
    app: device?.appName && text(device.appName),
    time: timeAgo(delivery.receivedAt),
    blank: "A silent push",
  });
  const recipient = h(
    "div.fill",
    {},
    device ? h("a.clip", { href: link(`/devices/${device.objectId}`) }, name) : h("span.clip", {}, name),
    h("span.hint.clip", {}, [...route].join(" · ")),
  );
  const { gateway, headers, payload } = delivery;
  const sent = ["apns", "web"].includes(gateway) ? { headers, payload } : payload;
  return h(
    "li.card",
    { key: idOf(delivery), "aria-label": `Push to ${name}` },
    banner,
    h("div.row", {}, recipient, openButton(delivery, device)),
    h("details", {}, h("summary", {}, "Payload"), code(sent)),
  );
}

/** @param {Mail} mail */
function mailEntry({ to, subject, text, link: href = "", receivedAt }) {
  const open = /^https?:\/\//.test(href) &&
    ifWritable(button("Open link", { class: "small", href, target: "_blank", rel: "noopener noreferrer" }));
  const heading = h(
    "div.fill",
    {},
    h("b.wrap", {}, subject),
    h("p.hint.wrap", {}, `To ${to} · `, timeAgo(receivedAt)),
  );
  const props = { key: `${receivedAt} ${to} ${href}`, "aria-label": `Mail to ${to}` };
  return h("li.card", props, h("div.row", {}, heading, open), code(text));
}

/** Android's SDK reads a JSON text inside the message. @param {Delivery} delivery */
function shownData({ gateway, payload }) {
  if (gateway === "apns" || gateway === "web") return payload;
  if (gateway === "expo") return { ...payload.data, title: payload.title, alert: payload.body };
  const { android, apns, data, notification } = payload.message ?? {};
  try {
    return apns?.payload ?? parseJson((android?.data ?? data).data);
  } catch {
    return { alert: android?.notification ?? notification };
  }
}

/** @param {Delivery} delivery */
function idOf({ receivedAt, sequence }) {
  return `${receivedAt} ${sequence}`;
}

/** @returns {string[]} */
function openedIds() {
  return JSON.parse(sessionStorage.getItem(storageKey) ?? "[]");
}

/** @param {Delivery} delivery @param {Json} [device] */
function openButton(delivery, device) {
  if (openedIds().includes(idOf(delivery))) return badge("good", icon("check"), "Opened");
  if (!delivery.pushHash || !device) return null;
  if (!device.installationId) return h("span.hint", {}, "An open needs an installation id.");
  return ifWritable(button("Open", { class: "small", onclick: () => reportOpen(delivery, device.installationId) }));
}

/** As the phone's SDK does: with its installation id, and without the master key. @param {Delivery} delivery @param {string} installationId */
async function reportOpen(delivery, installationId) {
  await api.post("/events/AppOpened", {
    body: { at: { __type: "Date", iso: new Date().toISOString() }, push_hash: delivery.pushHash },
    headers: {
      "X-Parse-Master-Key": "",
      "X-Parse-Client-Version": "",
      "X-Parse-Installation-Id": installationId,
      "X-Parse-Request-Id": `open ${idOf(delivery)}`,
    },
  });
  sessionStorage.setItem(storageKey, JSON.stringify([...openedIds().slice(-maxShown), idOf(delivery)]));
  toast("The open was reported. It counts in the push's open rate.");
}
