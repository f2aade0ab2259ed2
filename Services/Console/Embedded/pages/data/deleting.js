// Deleting rows, and whole classes.

import { api, path } from "../../core/api.js";
import { counted } from "../../core/format.js";
import { go } from "../../core/page.js";
import { session } from "../../core/session.js";
import { h } from "../../core/view.js";
import { field, input } from "../../ui/controls.js";
import { openDialog, toast } from "../../ui/overlays.js";
import { nounOf, rowRoute } from "./model.js";

/** @import { Json } from "../../core/api.js" */

const consequences = new Map([
  ["_User", "A deleted user is logged out everywhere. Rows that point to the user stay."],
  ["_Role", "The members of a deleted role lose its rights."],
  ["_Session", "Whoever uses a deleted session is logged out."],
  ["_Installation", "A deleted device gets no pushes until its app registers again."],
]);

/** @param {string} className */
function warning(className) {
  return h("p", {}, `This cannot be undone. ${consequences.get(className) ?? "Pointers and uploaded files stay."}`);
}

/**
 * @param {string} className
 * @param {string[]} ids
 * @param {(isComplete: boolean) => unknown} after Is also called if only some were deleted.
 */
export function deleteRows(className, ids, after) {
  const noun = nounOf(className);
  let left = ids;
  openDialog({
    title: ids.length === 1 ? `Delete this ${noun}?` : `Delete ${counted(ids.length, noun)}?`,
    body: () => warning(className),
    action: () => "Delete",
    isDangerous: true,
    run: async () => {
      const requests = left.map((id) => ({ method: "DELETE", path: session.mountPath + rowRoute(className, id) }));
      /** @type {Json[]} */
      const replies = await api.post("/batch", { body: { requests } });
      left = left.filter((_, index) => replies[index].error);
      await after(left.length === 0);
      const cause = replies.find((reply) => reply.error)?.error.error;
      if (left.length) throw new Error(`${counted(left.length, noun)} could not be deleted. ${cause}`);
      toast(`Deleted ${counted(ids.length, noun)}.`);
    },
  });
}

/** @param {string} className */
export function purgeClass(className) {
  confirmByName(className, {
    title: `Delete all rows of ${className}?`,
    action: "Delete all rows",
    run: async () => {
      await api.delete(path`/purge/${className}`);
      toast(`${className} is empty.`);
    },
  });
}

/** @param {string} className */
export function dropClass(className) {
  confirmByName(className, {
    title: `Drop ${className} with all its rows?`,
    action: "Drop class",
    run: async () => {
      // The server drops only a class that is empty.
      await api.delete(path`/purge/${className}`);
      await api.delete(path`/schemas/${className}`);
      toast(`${className} is dropped.`);
      go("/data");
    },
  });
}

/** @param {string} className @param {{title: string, action: string, run: () => Promise<void>}} dialog */
function confirmByName(className, { title, action, run }) {
  let typed = "";
  const typing = { spellcheck: "false", autocapitalize: "off" };
  openDialog({
    title,
    body: () => [
      warning(className),
      field(`Type ${className} to confirm`, input(typed, (text) => typed = text, typing)),
    ],
    action: () => action,
    canRun: () => typed.trim() === className,
    isDangerous: true,
    run,
  });
}
