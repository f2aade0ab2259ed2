// One row: its fields, who can reach it, and the rows that belong to it.

import { api, ApiError, find } from "../../../core/api.js";
import { dateTime } from "../../../core/format.js";
import { session } from "../../../core/session.js";
import { h } from "../../../core/view.js";
import { button, ifWritable } from "../../../ui/controls.js";
import { card, code, empty, facts, header, loaded } from "../../../ui/layout.js";
import { toast } from "../../../ui/overlays.js";
import { deleteRows } from "../deleting.js";
import { classPage } from "../frame.js";
import { labelOf } from "../labels.js";
import { lastGridLink, rowLink } from "../links.js";
import { classRoute, isAuthData, nounOf, pointerTo, rowRoute, takesNewRows } from "../model.js";
import { RowForm } from "./form.js";
import { referencesCard, relationCard } from "./members.js";
import { userPrivacyCard } from "./privacy.js";
import { userCards } from "./user.js";

/** @import { Json } from "../../../core/api.js" */
/** @import { ClassVisit } from "../frame.js" */
/** @import { Schema } from "../model.js" */

export const rowPage = classPage((visit) => {
  const { page, schema } = visit;
  const noun = nounOf(schema.name);
  const route = rowRoute(schema.name, page.id);
  const pointer = pointerTo(schema.name, page.id);
  const form = new RowForm(visit, {
    isNew: false,
    send: (body) => api.put(route, { body }),
    after: async () => {
      await row.reload();
      toast(`The ${noun} is saved.`);
    },
  });
  const row = page.load(async (signal) => {
    const value = await api.get(route, { signal });
    if (!signal.aborted) form.follow(value);
    return value;
  });
  const relations = [...schema.columns].filter(([, { type }]) => type === "Relation")
    .map(([key, { targetClass = "" }]) => relationCard(visit, { object: pointer, key }, targetClass));
  const user = schema.name === "_User" ? userCards(visit, () => row.reload()) : undefined;
  const onclick = () =>
    deleteRows(schema.name, [page.id], (isDeleted) => isDeleted && leaveFor(visit, lastGridLink(schema.name)));

  /** @param {Json} value */
  function content(value) {
    const aside = [
      user?.(value),
      relations.map((card) => card.view()),
      referencesCard(visit, pointer),
      detailsCard(schema, value),
      user && userPrivacyCard(visit, () => leaveFor(visit, lastGridLink(schema.name))),
    ];
    return h("div.row-page", {}, form.view(), h("div.stack", {}, aside));
  }

  return () => {
    const back = backTo(schema);
    if (row.error instanceof ApiError && row.error.status === 404) {
      const all = button(`Show all ${noun}s`, { href: back[0] });
      return [
        header(page.id, { back }),
        card({}, empty("database", `There is no such ${noun}`, "It may have been deleted.", all)),
      ];
    }
    const actions = row.value && ifWritable(button("Delete", { class: "danger", icon: "trash", onclick }));
    return [header(row.value ? labelOf(schema, row.value) : page.id, { back, actions }), loaded(row, content)];
  };
});

export const newRowPage = classPage((visit) => {
  const { name } = visit.schema;
  const noun = nounOf(name);
  const heading = () => header(`New ${noun}`, { back: backTo(visit.schema) });
  if (session.isReadOnly || !takesNewRows(name)) {
    const cause = session.isReadOnly ? "Sign in with the full master key." : `Your app creates its ${noun}s.`;
    return () => [heading(), card({}, empty("lock", `No ${noun} can be created here`, cause))];
  }
  const form = new RowForm(visit, {
    isNew: true,
    send: (body) => api.post(classRoute(name), { body }),
    after: async ({ objectId, sessionToken }) => {
      toast(`The ${noun} is created.`);
      try {
        if (name === "_User" && sessionToken) await endSignUpSession(objectId);
      } finally {
        leaveFor(visit, rowLink(name, objectId));
      }
    },
  });
  return () => [heading(), h("div.row-page", {}, form.view())];
});

/** Signing up starts a session, which nobody here will use. @param {string} userId */
async function endSignUpSession(userId) {
  const { results } = await find(classRoute("_Session"), { where: { user: pointerTo("_User", userId) } });
  for (const { objectId } of results) await api.delete(rowRoute("_Session", objectId));
}

/** @param {ClassVisit} visit @param {string} address */
function leaveFor({ page }, address) {
  page.hasUnsavedWork = () => false;
  if (!page.hasEnded) location.replace(address);
}

/** @param {Schema} schema @returns {[string, string]} */
function backTo({ name }) {
  return [lastGridLink(name), name];
}

/** @param {Schema} schema @param {Json} row */
function detailsCard(schema, row) {
  const withoutCredentials = Object.fromEntries(Object.entries(row).filter(([name]) => !isAuthData(schema, name)));
  return card(
    { title: "Details" },
    facts([["Id", h("code", {}, row.objectId)], ["Created", dateTime(row.createdAt)], [
      "Updated",
      dateTime(row.updatedAt),
    ]]),
    h("details", {}, h("summary", {}, "As JSON"), code(withoutCredentials)),
  );
}
