// The config's experiments, newest first.

import { api } from "../../../core/api.js";
import { number } from "../../../core/format.js";
import { link } from "../../../core/page.js";
import { h } from "../../../core/view.js";
import { button, ifWritable } from "../../../ui/controls.js";
import { card, empty, loaded, pager, table, timeAgo } from "../../../ui/layout.js";
import { pollMilliseconds } from "../newest.js";
import { configHeader, experimentLink } from "../parts.js";
import { goalFinding, guardFinding, stateBadge } from "./report.js";
import { startDialog } from "./start.js";

/** @import { Experiment } from "./report.js" */

const pageSize = 25;

/** @type {import("../../../core/page.js").PageSetup} */
export function configExperimentsPage(page) {
  const skip = /^\d+$/.test(page.query.skip ?? "") ? Number(page.query.skip) : 0;
  const experiments = page.load(async (signal) => {
    const query = { limit: pageSize + 1, skip };
    return /** @type {Experiment[]} */ ((await api.get("/config/experiments", { query, signal })).results);
  }, { every: pollMilliseconds });
  const start = button("New experiment", { icon: "plus", class: "primary", onclick: startDialog(page) });
  return () => [
    configHeader("Experiments", ifWritable(start)),
    loaded(experiments, (rows) => [
      card({}, rows.length ? experimentTable(rows.slice(0, pageSize)) : nothing(skip === 0)),
      pager(
        skip ? link("/config/experiments") : null,
        rows.length > pageSize ? link("/config/experiments", { skip: skip + pageSize }) : null,
      ),
    ]),
  ];
}

/** @param {Experiment[]} experiments */
function experimentTable(experiments) {
  return table(
    [
      { title: "Experiment", class: "grow", cell: identity },
      { title: "State", cell: stateBadge },
      {
        title: "Devices",
        class: "number wide-only",
        cell: (row) => number(row.control.devices + row.treatment.devices),
      },
      { title: "Started", class: "muted wide-only", cell: ({ startedAt }) => timeAgo(startedAt) },
    ],
    experiments,
    ({ objectId }) => objectId,
  );
}

/** @param {Experiment} experiment */
function identity(experiment) {
  const { objectId, parameter, definition, state } = experiment;
  const finding = definition.goal && state !== "rolledBack" ? goalFinding(experiment) : guardFinding(experiment);
  return [
    h("a.row-link.mono.clip", { href: experimentLink(objectId) }, parameter),
    h("span.hint.description", {}, finding.headline),
  ];
}

/** @param {boolean} isFirstPage */
function nothing(isFirstPage) {
  const purpose = "An experiment tries a new value on some devices. If it does harm, Belfry takes it back by itself.";
  return empty("sliders", isFirstPage ? "No experiments yet" : "No older experiments", purpose);
}
