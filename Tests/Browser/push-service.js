// Stands in for the browser's side of a push service, in the test site's pages and workers.
//
// Chromium's own `subscribe` would contact Google. These subscriptions lead to the simulator of `belfry dev` instead,
// and are kept by the test site, so that a page and a worker see the same one.

PushManager.prototype.getSubscription = async function () {
  const stored = await (await fetch("/subscription")).json();
  if (!stored) return null;
  const { key, ...subscription } = stored;
  return {
    options: { applicationServerKey: Uint8Array.from(key).buffer },
    toJSON: () => subscription,
    unsubscribe: async () => (await fetch("/subscription", { method: "DELETE" })).ok,
  };
};

PushManager.prototype.subscribe = async function ({ userVisibleOnly, applicationServerKey }) {
  if (!userVisibleOnly) throw new DOMException("Every push must be visible.", "NotAllowedError");
  const key = [...applicationServerKey];
  const reply = await fetch("/subscription", { method: "POST", body: JSON.stringify(key) });
  if (!reply.ok) throw new DOMException("A subscription with another key exists.", "InvalidStateError");
  return this.getSubscription();
};
