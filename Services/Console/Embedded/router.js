// Keeps one page alive: the one that the address names.

import { link, Page } from "./core/page.js";
import { session } from "./core/session.js";
import { sections } from "./routes.js";
import { button } from "./ui/controls.js";
import { empty, header } from "./ui/layout.js";
import { closeDialog, openDialog } from "./ui/overlays.js";

/** @import { Section } from "./routes.js" */
/** @typedef {{page: Page, section?: Section, view: () => import("./core/view.js").Child}} Visit */

/** @type {Visit | null} */
let visit = null;

export function openSections() {
  return sections.filter((section) =>
    !(section.writes && session.isReadOnly) && !(section.isDevOnly && !session.isDev) &&
    !(section.needsAppData && !session.hasAppData)
  );
}

export function currentVisit() {
  if (!visit || visit.page.hasEnded) visit = begin(new Page(location.hash));
  visit.page.sync();
  return visit;
}

export function followAddress() {
  addEventListener("hashchange", () => {
    const destination = location.hash || link("/");
    // The address stays until it is certain that the page goes.
    if (visit?.page.hasUnsavedWork()) history.replaceState(null, "", visit.page.link);
    leave(() => history.replaceState(null, "", destination));
  });
  addEventListener("beforeunload", (event) => visit?.page.hasUnsavedWork() && event.preventDefault());
}

/** Ends the visit, after a confirmation if work would be lost. @param {() => void} navigate */
export function leave(navigate) {
  function run() {
    navigate();
    closeDialog();
    visit?.page.end();
    visit = null;
  }
  if (!visit?.page.hasUnsavedWork()) return run();
  openDialog({
    title: "Leave this page?",
    body: () => "What you have changed here will be lost.",
    dismissal: "Stay",
    action: () => "Leave",
    isDangerous: true,
    run,
  });
}

/** @param {Page} page @returns {Visit} */
function begin(page) {
  for (const section of openSections()) {
    const [pattern, setup] = Object.entries(section.views).find(([pattern]) => capturesOf(pattern, page.route)) ?? [];
    if (!pattern || !setup) continue;
    const captures = capturesOf(pattern, page.route);
    page.id = captures?.get(":id") ?? "";
    page.className = captures?.get(":class") ?? "";
    document.title = `${section.name} · Belfry`;
    return { page, section, view: setup(page) };
  }
  document.title = "Not found · Belfry";
  return { page, view: notFound };
}

/** What stands for `:id` and the like, or null if the route is another. @param {string} pattern @param {string} route */
function capturesOf(pattern, route) {
  const names = pattern.split("/");
  const segments = route.split("/").map(decode);
  // In a request, a browser would treat dots as relative path segments, and so call another route.
  const fits = names.length === segments.length &&
    names.every((name, index) => name.startsWith(":") ? !/^\.{0,2}$/.test(segments[index]) : name === segments[index]);
  return fits ? new Map(names.map((name, index) => [name, segments[index]])) : null;
}

/** @param {string} segment */
function decode(segment) {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

function notFound() {
  const cause = session.isReadOnly ? "The link is wrong, or the page needs the full master key." : "The link is wrong.";
  return [
    header("Not found"),
    empty("search", "There is no such page", cause, button("Go to the overview", { href: link("/") })),
  ];
}
