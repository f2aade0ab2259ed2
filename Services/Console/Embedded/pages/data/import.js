// Imports a file into a class.

import { link } from "../../core/page.js";
import { importView } from "../devices/import.js";
import { classPage } from "./frame.js";
import { classLink, gridLink } from "./links.js";
import { nounOf } from "./model.js";

/** Null for sessions, which come only with a whole app. @param {string} className */
export function importLink(className) {
  if (className === "_Session") return null;
  return className === "_Installation" ? link("/import") : classLink(className, "import");
}

export const classImportPage = classPage(({ page, schema }) => {
  const noun = nounOf(schema.name);
  return importView(page, `Import into ${schema.name}`, {
    className: schema.name,
    noun,
    back: [gridLink(schema.name), schema.name],
    fields: () => [...schema.columns].filter(([, { type }]) => type !== "Relation").map(([name]) => name),
    formats: "Choose rows as JSON, or a sheet whose first line names its columns.",
    example: schema.name === "_User" ? "username,email\nada,ada@example.com" : 'title,tags\nHello,"news, sport"',
    matching: `A line with the objectId of a ${noun} changes that ${noun}. Any other line adds one.`,
  });
});
