// What a new install should do next. It is gone once a push has been sent.

import { link } from "../../core/page.js";
import { session } from "../../core/session.js";
import { h } from "../../core/view.js";
import { button, ifWritable } from "../../ui/controls.js";
import { icon } from "../../ui/icons.js";
import { card, code } from "../../ui/layout.js";

export const credentialsAdvice = [
  "Put your APNs key under ",
  h("code", {}, "push.ios"),
  ", your Firebase service account under ",
  h("code", {}, "push.android"),
  ", your keys for browsers under ",
  h("code", {}, "push.web"),
  " or an entry for Expo under ",
  h("code", {}, "push.expo"),
  " in the settings file, and restart Belfry. To try pushes without them, run ",
  h("code", {}, "belfry dev"),
  ".",
];

/** @param {{hasDevices: boolean, hasPushes: boolean}} progress */
export function nextStepCard({ hasDevices, hasPushes }) {
  const steps = [
    { title: "Register a device", isDone: hasDevices, help: registering },
    { title: "Add your push credentials", isDone: session.hasCredentials, help: () => h("p", {}, credentialsAdvice) },
    { title: "Send your first push", isDone: hasPushes, help: sending },
  ];
  const next = steps.find((step) => !step.isDone);
  const items = steps.map((step, index) =>
    h(
      "li",
      { class: step.isDone && "done", "aria-current": step === next && "step" },
      h("span.mark", {}, step.isDone ? [icon("check"), h("span.unseen", {}, "Done")] : index + 1),
      h("div.stack.tight", {}, h("h3", {}, step.title), step === next && step.help()),
    )
  );
  return !hasPushes && card({ title: "Get started" }, h("ol.checklist", {}, items));
}

function registering() {
  const url = location.origin + session.mountPath;
  return [
    h("p", {}, "Initialise the Parse SDK in your app with these, and have it save its installation."),
    code(`Server URL      ${url}\nApplication id  ${session.appId}`),
    h("p", {}, "A web site subscribes with the module ", h("code.wrap", {}, `${url}/push/web.js`), "."),
    ifWritable(
      h("p", {}, "Coming from Parse Server? ", h("a", { href: link("/devices") }, "Import your devices"), "."),
    ),
  ];
}

function sending() {
  const where = session.isDev
    ? "The sample devices are waiting, and it will show in the inbox."
    : "You can test it on one device first.";
  return [
    h("p", {}, where),
    ifWritable(h("div", {}, button("Compose a push", { href: link("/compose"), class: "primary" }))),
  ];
}
