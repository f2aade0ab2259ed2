import { analyticsPage } from "./pages/analytics/explorer.js";
import { activesPage } from "./pages/analytics/actives.js";
import { funnelPage } from "./pages/analytics/funnel.js";
import { retentionPage } from "./pages/analytics/retention.js";
import { automationPage } from "./pages/automations/automation.js";
import { automationEditorPage } from "./pages/automations/editor.js";
import { automationsPage } from "./pages/automations/list.js";
import { composePage, editPushPage } from "./pages/compose/compose.js";
import { configExperimentPage } from "./pages/config/experiments/experiment.js";
import { configExperimentsPage } from "./pages/config/experiments/list.js";
import { configHistoryPage } from "./pages/config/history.js";
import { configPage } from "./pages/config/parameters.js";
import { configSchedulePage } from "./pages/config/scheduled/schedule.js";
import { configVersionPage } from "./pages/config/version.js";
import { classesPage } from "./pages/data/classes.js";
import { gridPage } from "./pages/data/grid/grid.js";
import { classImportPage } from "./pages/data/import.js";
import { newRowPage, rowPage } from "./pages/data/row/row.js";
import { columnsPage } from "./pages/data/schema/columns.js";
import { indexesPage } from "./pages/data/schema/indexes.js";
import { permissionsPage } from "./pages/data/schema/permissions.js";
import { audiencesPage } from "./pages/devices/audiences.js";
import { devicePage } from "./pages/devices/device.js";
import { importPage } from "./pages/devices/import.js";
import { devicesPage } from "./pages/devices/list.js";
import { inboxPage } from "./pages/inbox.js";
import { overviewPage } from "./pages/overview/overview.js";
import { pushesPage } from "./pages/pushes/list.js";
import { policyPage } from "./pages/pushes/policy.js";
import { pushPage } from "./pages/pushes/push.js";

/**
 * An entry of the menu, with its views by path. The first is where the entry leads, and the first that fits is shown.
 * @typedef {object} Section
 * @property {string} name
 * @property {import("./ui/icons.js").IconName} icon
 * @property {Record<string, import("./core/page.js").PageSetup>} views
 * @property {boolean} [writes] Whether the read-only key has no use for it.
 * @property {boolean} [isDevOnly]
 * @property {boolean} [needsAppData]
 */

/** @type {Section[]} */
export const sections = [
  { name: "Overview", icon: "home", views: { "/": overviewPage } },
  {
    name: "Data",
    icon: "database",
    needsAppData: true,
    views: {
      "/data": classesPage,
      "/data/:class": gridPage,
      "/data/:class/new": newRowPage,
      "/data/:class/rows/:id": rowPage,
      "/data/:class/columns": columnsPage,
      "/data/:class/permissions": permissionsPage,
      "/data/:class/indexes": indexesPage,
      "/data/:class/import": classImportPage,
    },
  },
  { name: "Compose", icon: "edit", writes: true, views: { "/compose": composePage, "/compose/:id": editPushPage } },
  { name: "Pushes", icon: "send", views: { "/pushes": pushesPage, "/pushes/:id": pushPage, "/policy": policyPage } },
  {
    name: "Automations",
    icon: "bolt",
    views: {
      "/automations": automationsPage,
      "/automations/new": automationEditorPage,
      "/automations/:id": automationPage,
      "/automations/edit/:id": automationEditorPage,
    },
  },
  {
    name: "Devices",
    icon: "device",
    views: { "/devices": devicesPage, "/devices/:id": devicePage, "/audiences": audiencesPage, "/import": importPage },
  },
  {
    name: "Config",
    icon: "sliders",
    views: {
      "/config": configPage,
      "/config/experiments": configExperimentsPage,
      "/config/experiments/:id": configExperimentPage,
      "/config/scheduled": configSchedulePage,
      "/config/history": configHistoryPage,
      "/config/history/:id": configVersionPage,
    },
  },
  {
    name: "Analytics",
    icon: "chart",
    views: {
      "/analytics": analyticsPage,
      "/analytics/funnel": funnelPage,
      "/analytics/actives": activesPage,
      "/analytics/retention": retentionPage,
    },
  },
  { name: "Inbox", icon: "inbox", isDevOnly: true, views: { "/inbox": inboxPage } },
];
