// What the views of one class share: its schema, the list of classes beside it, and its header and tabs.

import { link } from "../../core/page.js";
import { h } from "../../core/view.js";
import { button } from "../../ui/controls.js";
import { card, empty, header, loaded, tabs } from "../../ui/layout.js";
import { classBadges } from "./access.js";
import { classLink, gridLink, lastGridLink } from "./links.js";
import { loadSchemas } from "./model.js";

/** @import { Page, PageSetup } from "../../core/page.js" */
/** @import { Child } from "../../core/view.js" */
/** @import { Schema, Schemas } from "./model.js" */
/**
 * A visit to a view of one class. The schemas are those that were last loaded.
 * @typedef {{page: Page, schema: Schema, schemas: Schemas, reloadSchemas: () => Promise<void>}} ClassVisit
 */

/** @type {[string, string]} */
const back = [link("/data"), "Data"];

/**
 * A page that is set up once the schemas have come, and only if its class exists.
 * @param {(visit: ClassVisit) => () => Child} setup
 * @returns {PageSetup}
 */
export function classPage(setup) {
  return (page) => {
    const remote = page.load(loadSchemas);
    /** @type {{visit: ClassVisit, view: () => Child} | undefined} */
    let started;

    async function reloadSchemas() {
      await remote.reload();
      const schema = remote.value?.get(page.className);
      if (started && schema) Object.assign(started.visit, { schema, schemas: remote.value });
    }

    /** @param {Schemas} schemas */
    function content(schemas) {
      const schema = schemas.get(page.className);
      if (!schema) return noSuchClass(page.className);
      if (!started) {
        const visit = { page, schema, schemas, reloadSchemas };
        started = { visit, view: setup(visit) };
        page.sync();
      }
      return h("div.class-frame", {}, classMenu(schemas, schema), h("div.stack", {}, started.view()));
    }

    return () => [!remote.value && header(page.className, { back }), loaded(remote, content)];
  };
}

/** @param {Schema} schema @param {"Rows" | "Columns" | "Permissions" | "Indexes"} current @param {Child} [actions] */
export function classHeader(schema, current, actions) {
  const { name } = schema;
  return [
    header([name, classBadges(schema)], { back, actions }),
    tabs([
      [lastGridLink(name), "Rows"],
      [classLink(name, "columns"), "Columns"],
      [classLink(name, "permissions"), "Permissions"],
      [classLink(name, "indexes"), "Indexes"],
    ], current),
  ];
}

/** @param {Schemas} schemas @param {Schema} current */
function classMenu(schemas, current) {
  const links = [...schemas.keys()].map((name) =>
    h("a.clip", { key: name, href: gridLink(name), "aria-current": name === current.name && "true" }, name)
  );
  return h("nav.class-menu", { "aria-label": "Classes" }, links);
}

/** @param {string} name */
function noSuchClass(name) {
  const all = button("Show all classes", { href: back[0] });
  const explanation = "It may have been dropped, or nothing has been saved to it yet.";
  return [header(name, { back }), card({}, empty("database", "There is no such class", explanation, all))];
}
