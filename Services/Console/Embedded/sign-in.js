import { api, ApiError, messageOf } from "./core/api.js";
import { session, setKey } from "./core/session.js";
import { h } from "./core/view.js";
import { button, field, input } from "./ui/controls.js";

const refusal = "Belfry refused this key. It takes masterKey or readOnlyMasterKey, from an address in masterKeyIps.";
const form = { key: "", problem: "", isBusy: false };

/** Stays signed out, with the cause in the form, unless the server takes the key. @param {string} key */
export async function signIn(key) {
  Object.assign(form, { problem: "", isBusy: true });
  try {
    // A header cannot hold other characters.
    if (!/^[ -~]+$/.test(key)) throw new ApiError(refusal, 403);
    const info = await api.get("/serverInfo", { headers: { "X-Parse-Master-Key": key } });
    session.isReadOnly = info.readOnly;
    session.hasCredentials = info.features.push?.hasCredentials !== false;
    session.hasAppData = info.features.appData === true;
    setKey(key);
    form.key = "";
  } catch (error) {
    const isRefused = error instanceof ApiError && error.status === 403;
    if (isRefused) setKey("");
    form.problem = isRefused ? refusal : messageOf(error);
  }
  form.isBusy = false;
}

export function signInView() {
  // The input has no name, so no way of sending the form could put the key in a URL.
  const key = input(form.key, (text) => form.key = text, {
    type: "password",
    autocomplete: "current-password",
    required: true,
    mount: (element) => element.focus(),
  });
  const hint = "It is kept until this tab closes. The read-only key lets you look, but change nothing.";
  return h(
    "main.sign-in",
    {},
    h("img", { src: "/console/icon.svg", alt: "", width: 48, height: 48 }),
    h("h1", {}, "Sign in to Belfry"),
    h("p.lead", {}, `App ${session.appId}`),
    h(
      "form.card",
      { onsubmit: () => form.isBusy || signIn(form.key.trim()) },
      field("Master key", key, { hint, problem: form.problem }),
      button("Sign in", { type: "submit", class: "primary", "aria-busy": form.isBusy }),
    ),
  );
}
