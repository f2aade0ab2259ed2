// Exports or erases all that Belfry holds on a device.

import { api, request } from "../../core/api.js";
import { counted } from "../../core/format.js";
import { go } from "../../core/page.js";
import { h } from "../../core/view.js";
import { button, ifWritable } from "../../ui/controls.js";
import { download } from "../../ui/download.js";
import { card } from "../../ui/layout.js";
import { openDialog, toast } from "../../ui/overlays.js";

/** @import { Json } from "../../core/api.js" */

/** @param {Json} device */
export function privacyCard({ objectId }) {
  const actions = [
    button("Export", { class: "small", icon: "download", onclick: () => exportDevice(objectId) }),
    ifWritable(button("Erase", { class: "small danger", icon: "trash", onclick: () => eraseDevice(objectId) })),
  ];
  return card({ title: "Personal data", lead: "Its fields, pushes and events.", actions, class: "privacy" });
}

/** @param {string} objectId */
async function exportDevice(objectId) {
  const reply = await request("POST", "/privacy/export", { body: { where: { objectId } } });
  download(`device-${objectId}.json`, await reply.blob());
}

/** @param {string} objectId */
function eraseDevice(objectId) {
  const lost = [
    "its fields and its token",
    "its events, and the days on which it was active",
    "what became of each push to it",
    "its ids in the filters of pushes and audiences",
  ];
  openDialog({
    title: "Erase this device?",
    body: () => [
      h("p", {}, "This cannot be undone. It removes:"),
      h("ul.bullets", {}, lost.map((item) => h("li", {}, item))),
      h("p.muted", {}, "Totals, config rules and backups stay. If the app is still installed, it registers again."),
    ],
    action: () => "Erase",
    isDangerous: true,
    run: async () => {
      const { events, configRules } = await api.post("/privacy/erase", { body: { where: { objectId } } });
      toast(`The device is erased, with ${counted(events, "event")}.`);
      if (configRules.length) showRulesNotice("device", configRules, () => go("/devices"));
      else go("/devices");
    },
  });
}

/** @param {string} noun What was erased. @param {string[]} parameters @param {() => void} leave Leaves its page. */
export function showRulesNotice(noun, parameters, leave) {
  const address = location.hash;
  openDialog({
    title: "Config rules still name it",
    body: () => [
      h("p", {}, `The ${noun} is erased. To be rid of its id too, change the rules of these parameters:`),
      h("ul.bullets", {}, parameters.map((name) => h("li", {}, h("code", {}, name)))),
    ],
    action: () => "Go to Config",
    dismissal: "Later",
    run: () => go("/config"),
    onClose: () => location.hash === address && leave(),
  });
}
