// Exports or erases all that Belfry holds on a user.

import { api, request } from "../../../core/api.js";
import { counted } from "../../../core/format.js";
import { h } from "../../../core/view.js";
import { button, checkbox, ifWritable } from "../../../ui/controls.js";
import { download } from "../../../ui/download.js";
import { card } from "../../../ui/layout.js";
import { openDialog, toast } from "../../../ui/overlays.js";
import { showRulesNotice } from "../../devices/privacy.js";
import { isBuiltIn } from "../model.js";

/** @import { ClassVisit } from "../frame.js" */

/** @param {ClassVisit} visit @param {() => void} leave Leaves the page of a user who is gone. */
export function userPrivacyCard(visit, leave) {
  const actions = [
    button("Export", { class: "small", icon: "download", onclick: () => exportUser(visit.page.id) }),
    ifWritable(button("Erase", { class: "small danger", icon: "trash", onclick: () => eraseUser(visit, leave) })),
  ];
  return card({ title: "Personal data", lead: "The user's rows, files and devices.", actions });
}

/** @param {string} userId */
async function exportUser(userId) {
  const reply = await request("POST", "/privacy/export", { body: { userId } });
  download(`user-${userId}.json`, await reply.blob());
}

/** @param {ClassVisit} visit @param {() => void} leave */
function eraseUser({ page, schemas }, leave) {
  const pointers = [...schemas.values()].filter(({ name }) => !isBuiltIn(name)).flatMap((schema) =>
    [...schema.columns].filter(([, { type, targetClass }]) => type === "Pointer" && targetClass === "_User")
      .map(([name]) => ({ path: `${schema.name}.${name}`, label: `Rows of ${schema.name} whose ${name} is this user` }))
  );
  /** @type {Set<string>} */
  const chosen = new Set();
  let deleteFiles = false;
  openDialog({
    title: "Erase this user?",
    body: () => [
      h(
        "p",
        {},
        "This cannot be undone. It removes the user, the user's sessions and devices, and their events. Also delete:",
      ),
      h(
        "div.stack.tight.wrap",
        {},
        pointers.map(({ path, label }) =>
          checkbox(label, chosen.has(path), (isChosen) => isChosen ? chosen.add(path) : chosen.delete(path))
        ),
        checkbox("Files that this user uploaded", deleteFiles, (isChosen) => deleteFiles = isChosen),
      ),
    ],
    action: () => "Erase",
    isDangerous: true,
    run: async () => {
      const body = { userId: page.id, deleteRows: [...chosen], deleteFiles };
      const { rows, files, configRules } = await api.post("/privacy/erase", { body });
      toast(`The user is erased, with ${counted(rows, "row")} and ${counted(files, "file")}.`);
      if (configRules.length) showRulesNotice("user", configRules, leave);
      else leave();
    },
  });
}
