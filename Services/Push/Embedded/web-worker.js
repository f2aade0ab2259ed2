/// <reference lib="webworker" />
// Shows Belfry's pushes, opens their links, reports the opens, and saves the installation for web.js.
//
// A site's service worker imports this file. The block keeps its names apart from the site's.
"use strict";
{
  /**
   * @typedef {object} Settings
   * @property {string} serverURL
   * @property {string} appId
   * @property {string} [javascriptKey]
   * @property {string} installationId
   * @property {{title?: string, icon?: string, link?: string}} defaults
   */
  /** @typedef {{settings: Settings, isSubscribed: boolean, sessionToken?: string, channels?: unknown[]}} State */
  /** @typedef {{id: string, settings: Settings, pushHash: string, at: string}} Open */
  /** @typedef {Record<string, any>} Fields */

  const worker = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));
  const requestTimeoutMs = 30_000;
  const parseCodes = { missingField: 135, invalidSession: 209 };

  worker.addEventListener("push", (event) => event.waitUntil(show(event.data).then(sendOpens)));

  worker.addEventListener("notificationclick", (event) => {
    // The site's own notifications are left to the site.
    const push = event.notification.data?.belfryPush;
    if (!push) return;
    event.notification.close();
    // Side by side, so that a slow network does not hold up the window, and a refused window loses no open.
    event.waitUntil(openWindow(push));
    event.waitUntil(reportOpen(push.pushHash));
  });

  worker.addEventListener("pushsubscriptionchange", (event) => {
    event.waitUntil(navigator.locks.request("belfry-push", resubscribe));
  });

  worker.addEventListener("message", (event) => {
    const command = commands.get(event.data?.belfryCommand);
    if (command) event.waitUntil(answer(event.ports[0], () => command(event.data.input)).then(sendOpens));
  });

  // Showing a push

  /**
   * Every push shows something, whatever it holds: Safari ends the subscription of a site whose pushes do not.
   * @param {PushMessageData | null} message
   */
  async function show(message) {
    const data = dataOf(message);
    const state = await loadState().catch(() => undefined);
    const defaults = state?.settings.defaults ?? {};
    const alert = data.alert ?? data.aps?.alert;
    const title = textOf(data.title) || textOf(alert?.title) || defaults.title || location.hostname;
    const body = textOf(alert) || textOf(alert?.body) || textOf(data.body);
    const pushHash = textOf(data.push_hash);
    const tag = textOf(data.tag ?? data.collapse_id ?? data.collapseId);
    // Android and Expo have the name of a resource under the same key.
    const icon = /[/.]/.test(textOf(data.icon)) ? webURL(data.icon) : undefined;
    const options = {
      body,
      image: webURL(data.image),
      icon: icon ?? webURL(defaults.icon),
      // A push that arrives twice takes its own place, in silence. One that replaces older news alerts again.
      tag: tag || `${pushHash} ${title} ${body}`,
      renotify: Boolean(tag),
      data: { belfryPush: { pushHash, link: webURL(data.uri), home: webURL(defaults.link) ?? webURL("/"), data } },
    };
    await worker.registration.showNotification(title, options);
  }

  /** @param {PushMessageData | null} message @returns {Fields} */
  function dataOf(message) {
    try {
      const data = message?.json();
      if (data && typeof data === "object") return data;
    } catch {
      // Plain text, such as the test push of a browser's developer tools, is shown as it is.
    }
    return { alert: message?.text() };
  }

  /** @param {unknown} value */
  function textOf(value) {
    return typeof value === "string" || typeof value === "number" ? String(value) : "";
  }

  /** Undefined for anything but http and https, such as a link into the phone's app. @param {unknown} value */
  function webURL(value) {
    if (typeof value !== "string" || !value) return undefined;
    try {
      const url = new URL(value, location.origin);
      return ["http:", "https:"].includes(url.protocol) ? url.href : undefined;
    } catch {
      return undefined;
    }
  }

  // Opening it

  /**
   * A tab that shows another page is never sent to the link, since someone may be typing there.
   * @param {{link?: string, home: string}} push
   */
  async function openWindow({ link, home }) {
    const tabs = await worker.clients.matchAll({ type: "window", includeUncontrolled: true });
    const tab = tabs.find(({ url, frameType }) => frameType !== "nested" && (!link || url === link));
    await (tab ? tab.focus() : worker.clients.openWindow(link ?? home));
  }

  /** The open is stored first, so that one without a network is sent later. @param {string} pushHash */
  async function reportOpen(pushHash) {
    const state = await loadState();
    if (!state || !pushHash) return;
    /** @type {Open} */
    const open = { id: crypto.randomUUID(), settings: state.settings, pushHash, at: new Date().toISOString() };
    await inStore("opens", (store) => store.put(open, open.id));
    await sendOpens();
  }

  /** One event at a time, or each would send the same opens. */
  function sendOpens() {
    return navigator.locks.request("belfry-push-opens", sendStoredOpens);
  }

  /** The idempotency key makes an open count once, even if a reply has been lost. */
  async function sendStoredOpens() {
    /** @type {Open[]} */
    const opens = await inStore("opens", (store) => store.getAll());
    for (const { id, settings, pushHash, at } of opens) {
      try {
        const body = { push_hash: pushHash, at: { __type: "Date", iso: at } };
        await call(settings, "/events/AppOpened", { body, idempotencyKey: id });
      } catch (error) {
        if (error instanceof CallError && error.isTemporary) return;
        console.warn("Belfry refused the open of a push.", error);
      }
      await inStore("opens", (store) => store.delete(id));
    }
  }

  // The installation

  /** What web.js can ask for. */
  const commands = new Map(Object.entries(
    /** @type {Record<string, (input: any) => Promise<unknown>>} */ ({
      state: describeState,
      publicKey: ({ settings }) => publicKey(settings),
      save,
      remove,
    }),
  ));

  /** @param {MessagePort} port @param {() => Promise<unknown>} work */
  async function answer(port, work) {
    port.postMessage({ isDone: false });
    try {
      port.postMessage({ isDone: true, result: await work() });
    } catch (error) {
      const { reason, message, code } = error instanceof CallError
        ? error
        : { reason: "worker", message: `The service worker failed. ${error}`, code: undefined };
      port.postMessage({ isDone: true, error: { reason, message, code } });
    }
  }

  async function describeState() {
    const state = await loadState();
    return { isSubscribed: state?.isSubscribed, installationId: state?.settings.installationId };
  }

  /** @param {Settings} settings */
  async function publicKey(settings) {
    const { reply } = await call(settings, "/push/web-key");
    const bytes = atob(reply.publicKey.replaceAll("-", "+").replaceAll("_", "/"));
    return Uint8Array.from(bytes, (byte) => byte.charCodeAt(0));
  }

  /** @param {{settings: Settings, token: string, fields?: Fields, sessionToken?: string}} input */
  async function save({ settings, token, fields = {}, sessionToken }) {
    const { installationId } = settings;
    const earlier = await loadState();
    const body = {
      timeZone: Intl.DateTimeFormat().resolvedOptions().timeZone,
      localeIdentifier: navigator.language,
      ...fields,
      installationId,
      deviceType: "web",
      deviceToken: token,
    };
    // A POST finds the row by its installation id, and makes it anew if it has been deleted.
    const { reply, status } = await call(settings, "/installations", { body, sessionToken });
    // Channels that are left out stay as the server has them, unless the row is new and so has lost them.
    if (status === 201 && !("channels" in fields) && earlier?.channels) {
      await call(settings, "/installations", { body: { installationId, channels: earlier.channels }, sessionToken });
    }
    await storeState({ settings, isSubscribed: true, sessionToken, channels: channelsAfter(fields, reply, earlier) });
    return { objectId: reply.objectId, installationId };
  }

  /**
   * The reply has the channels if an operator such as AddUnique has changed them.
   * @param {Fields} fields
   * @param {Fields} reply
   * @param {State} [earlier]
   */
  function channelsAfter(fields, reply, earlier) {
    return "channels" in fields ? [reply.channels, fields.channels].find(Array.isArray) : earlier?.channels;
  }

  /** Removes the token, and saves the fields. @param {{settings: Settings, fields: Fields, sessionToken?: string}} input */
  async function remove({ settings, fields, sessionToken }) {
    const earlier = await loadState();
    // First, so that nothing subscribes again if the call fails.
    await storeState({ settings, isSubscribed: false, channels: earlier?.channels });
    try {
      const body = { ...fields, installationId: settings.installationId, deviceToken: { __op: "Delete" } };
      const { reply } = await call(settings, "/installations", { body, sessionToken });
      await storeState({ settings, isSubscribed: false, channels: channelsAfter(fields, reply, earlier) });
    } catch (error) {
      // Without a deviceType the server makes no new row, so this error means that there is no token to remove.
      if (!hasCode(error, parseCodes.missingField)) throw error;
    }
  }

  /** The push service has ended or replaced the subscription. If this fails, the page's next `refresh` mends it. */
  async function resubscribe() {
    const state = await loadState();
    if (!state?.isSubscribed) return;
    const { settings, sessionToken } = state;
    const { pushManager } = worker.registration;
    const subscription = await pushManager.getSubscription() ??
      await pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: await publicKey(settings) });
    const token = JSON.stringify(subscription);
    try {
      await save({ settings, token, sessionToken });
    } catch (error) {
      // The session may have ended since the last visit, and most installations need none.
      if (!hasCode(error, parseCodes.invalidSession)) throw error;
      await save({ settings, token });
    }
  }

  // Calling Belfry

  class CallError extends Error {
    /** @param {string} message @param {{status?: number, code?: number}} [answer] Left out if none came. */
    constructor(message, { status, code } = {}) {
      super(message);
      this.reason = status ? "server" : "network";
      this.code = code;
      this.isTemporary = !status || status === 429 || status >= 500;
    }
  }

  /** @param {unknown} error @param {number} code */
  function hasCode(error, code) {
    return error instanceof CallError && error.code === code;
  }

  /**
   * A POST if it has a body, and otherwise a GET.
   * @param {Settings} settings
   * @param {string} path
   * @param {{body?: Fields, sessionToken?: string, idempotencyKey?: string}} [request]
   * @returns {Promise<{reply: Fields, status: number}>}
   */
  async function call({ serverURL, appId, javascriptKey, installationId }, path, request = {}) {
    const { body, sessionToken, idempotencyKey } = request;
    const headers = new Headers({ "X-Parse-Application-Id": appId, "X-Parse-Installation-Id": installationId });
    if (javascriptKey) headers.set("X-Parse-Javascript-Key", javascriptKey);
    if (sessionToken) headers.set("X-Parse-Session-Token", sessionToken);
    if (idempotencyKey) headers.set("Idempotency-Key", idempotencyKey);
    if (body) headers.set("Content-Type", "application/json");
    const response = await fetch(serverURL + path, {
      method: body ? "POST" : "GET",
      headers,
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(requestTimeoutMs),
    }).catch((error) => {
      throw new CallError(`Belfry at ${serverURL} did not answer. ${error}`);
    });
    const { ok, status } = response;
    const reply = await response.json().catch(() => undefined);
    if (ok && reply) return { reply, status };
    if (ok) throw new CallError(`The reply from ${serverURL} was cut off, or is not Belfry's.`);
    const cause = status === 403 ? "Check appId and javascriptKey." : reply?.error ?? "";
    throw new CallError(`Belfry answered ${path} with ${status}. ${cause}`, { status, code: reply?.code });
  }

  // What outlasts the worker, which a browser stops whenever it is idle

  /** @returns {Promise<State | undefined>} */
  function loadState() {
    return inStore("state", (store) => store.get(worker.registration.scope));
  }

  /** @param {State} state */
  function storeState(state) {
    return inStore("state", (store) => store.put(state, worker.registration.scope));
  }

  /**
   * Makes one request of IndexedDB, and gives its result once that is committed.
   * @template Result
   * @param {"state" | "opens"} name
   * @param {(store: IDBObjectStore) => IDBRequest<Result>} makeRequest
   * @returns {Promise<Result>}
   */
  async function inStore(name, makeRequest) {
    /** @type {IDBDatabase} */
    const database = await new Promise((resolve, reject) => {
      const opening = indexedDB.open("belfry-push", 1);
      opening.onupgradeneeded = () => ["state", "opens"].forEach((store) => opening.result.createObjectStore(store));
      opening.onsuccess = () => resolve(opening.result);
      opening.onerror = () => reject(opening.error);
    });
    return await new Promise((resolve, reject) => {
      const transaction = database.transaction(name, "readwrite");
      const request = makeRequest(transaction.objectStore(name));
      transaction.oncomplete = () => resolve(request.result);
      transaction.onabort = () => reject(transaction.error);
      // It closes once the transaction has ended.
      database.close();
    });
  }
}
