// The config's scheduled changes, as a calendar and as a list.

import { api } from "../../../core/api.js";
import { localZone } from "../../../core/format.js";
import { link } from "../../../core/page.js";
import { h } from "../../../core/view.js";
import { button, ifWritable } from "../../../ui/controls.js";
import { card, empty, loaded } from "../../../ui/layout.js";
import { loadNewest, secretNames } from "../model.js";
import { pollMilliseconds } from "../newest.js";
import { PagedList } from "../paged-list.js";
import { configHeader } from "../parts.js";
import { calendarCard, dayOf, dayTitle } from "./calendar.js";
import { changeItem, namesOf, parameterOf } from "./change.js";

/** @import { Version } from "../model.js" */
/** @import { ScheduledChange } from "./change.js" */
/** @typedef {{changes: ScheduledChange[], newest: Version, secrets: Set<string>, names: string}} Schedule `secrets` was worked out for `names`. */

/** @type {import("../../../core/page.js").PageSetup} */
export function configSchedulePage(page) {
  /** @type {import("../../../core/remote.js").Remote<Schedule, unknown>} */
  const remote = page.load((signal) => loadSchedule(signal, remote.value), { every: pollMilliseconds });
  const pagedLists = { stuck: new PagedList(10), coming: new PagedList(20) };

  /** @param {Schedule} schedule */
  function body({ changes, secrets }) {
    const { month = "", day = "" } = page.query;
    const place = {
      month: /^2\d{3}-(0[1-9]|1[0-2])$/.test(month) ? month : dayOf(new Date()).slice(0, 7),
      day: changes.some(({ at }) => dayOf(at) === day) ? day : undefined,
    };
    const context = { secrets, reload: () => remote.reload() };
    /** @param {ScheduledChange[]} listed @param {PagedList} pagedList */
    const list = (listed, pagedList) => [
      h("ul.reasons", {}, pagedList.of(listed).map((change) => changeItem(change, context))),
      pagedList.footer(listed.length),
    ];
    const stuck = changes.filter(({ state }) => state !== "waiting");
    const coming = changes.filter(({ state, at }) => place.day ? dayOf(at) === place.day : state === "waiting");
    const all = place.day && button("Show all", { class: "small", onclick: () => page.setQuery({ day: null }) });
    return h(
      "div.with-aside",
      {},
      calendarCard(changes, place, (query) => page.setQuery(query)),
      h(
        "div.stack",
        {},
        !place.day && stuck.length > 0 &&
          card({ title: "Held up", lead: "These wait for you to decide." }, list(stuck, pagedLists.stuck)),
        card(
          { title: place.day ? dayTitle(place.day) : "Coming up", lead: `Times are in ${localZone}.`, actions: all },
          coming.length ? list(coming, pagedLists.coming) : nothing(),
        ),
      ),
    );
  }

  return () => [configHeader("Scheduled"), loaded(remote, body)];
}

/** @param {AbortSignal} signal @param {Schedule} [known] @returns {Promise<Schedule>} */
async function loadSchedule(signal, known) {
  /** @type {{results: ScheduledChange[]}} */
  const { results: changes } = await api.get("/config/scheduled", { signal });
  const newest = await loadNewest(signal, known?.newest);
  const parameters = [...new Set(changes.flatMap(namesOf).map(parameterOf))];
  const names = JSON.stringify(parameters);
  if (newest === known?.newest && names === known.names) return { ...known, changes };
  const secrets = await secretNames(parameters, newest, signal);
  // A change may write a secret that an earlier one, which also waits, will make.
  for (const { masterKeyOnly } of changes) {
    for (const [name, isSecret] of Object.entries(masterKeyOnly ?? {})) if (isSecret) secrets.add(name);
  }
  return { changes, newest, secrets, names };
}

function nothing() {
  const explanation = "To schedule a change, edit the parameters, and choose a time when you review them.";
  return empty(
    "clock",
    "Nothing is scheduled",
    explanation,
    ifWritable(button("Go to the parameters", { href: link("/config") })),
  );
}
