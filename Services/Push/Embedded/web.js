/// <reference lib="dom" />
// Subscribes a browser to Belfry's pushes. A page imports this module, and its service worker imports web-worker.js.
//
// This side asks for permission and makes the subscription. The worker makes every call to Belfry, since it must be
// able to do so when no page is open.

/**
 * @typedef {object} Options
 * @property {string} appId
 * @property {string} [javascriptKey] Needed if the server has client keys.
 * @property {string} [serverURL] By default the server from which this file was loaded.
 * @property {string} [installationId] By default the Parse JavaScript SDK's, or else a random one.
 * @property {string} [worker] The address of the site's one-line worker file.
 * @property {ServiceWorkerRegistration | Promise<ServiceWorkerRegistration>} [registration] The site's own worker.
 * @property {{title?: string, icon?: string, link?: string}} [defaults] For a push that has none of its own.
 */
/**
 * @typedef {object} Changes
 * @property {string[]} [channels] Replaces the installation's channels.
 * @property {Record<string, unknown>} [fields] Other fields of the installation, as in Parse's REST API.
 * @property {string} [sessionToken]
 */
/** @typedef {{objectId: string, installationId: string}} Installation */
/** @typedef {"unsupported" | "denied" | "dismissed" | "worker" | "pushService" | "network" | "server"} ErrorReason */

const optionNames = ["appId", "javascriptKey", "serverURL", "installationId", "worker", "registration", "defaults"];
const changeNames = ["channels", "fields", "sessionToken"];
const workerTimeoutMs = 20_000;

export class BelfryPushError extends Error {
  /** @param {ErrorReason} reason @param {string} message @param {{code?: number, cause?: unknown}} [details] */
  constructor(reason, message, { code, cause } = {}) {
    super(message, { cause });
    this.name = "BelfryPushError";
    this.reason = reason;
    /** Parse's error code, if the server has refused. */
    this.code = code;
  }
}

export class BelfryPush {
  #options;
  #workerURL;
  /** No page lies in it, so this worker never replaces one that the site has or adds later. */
  #scope;

  /** @param {Options} options */
  constructor(options) {
    requireKnownKeys(options, optionNames);
    if (!options.appId) throw new TypeError("BelfryPush needs an appId.");
    this.#options = options;
    this.#workerURL = new URL(options.worker ?? "/belfry-worker.js", location.href);
    this.#scope = new URL("belfry-push/", this.#workerURL).href;
  }

  /** @returns {Promise<"unsupported" | "denied" | "unsubscribed" | "subscribed">} */
  async status() {
    if (!isSupported()) return "unsupported";
    if (Notification.permission === "denied") return "denied";
    const registration = await this.#existingRegistration();
    const isSubscribed = Notification.permission === "granted" && await registration?.pushManager.getSubscription();
    return isSubscribed ? "subscribed" : "unsubscribed";
  }

  /**
   * Asks for permission, subscribes, and saves the installation. Call it straight from a click.
   * @param {Changes} [changes]
   * @returns {Promise<Installation>}
   */
  async subscribe(changes = {}) {
    requireKnownKeys(changes, changeNames);
    // Nothing may be awaited before this, since Safari and Firefox prompt only while the click is fresh.
    await requirePermission();
    return await this.#exclusively(async () => {
      const registration = await this.#options.registration ?? await this.#register();
      return await this.#save(await activated(registration), changes);
    });
  }

  /**
   * Saves the installation again, and mends a subscription that is lost or has another key. It never prompts.
   * @param {Changes} [changes]
   * @returns {Promise<Installation | null>} Null if this browser is not subscribed.
   */
  async refresh(changes = {}) {
    requireKnownKeys(changes, changeNames);
    return await this.#withExistingWorker(async (registration) => {
      const state = await ask(registration, "state");
      const wasSubscribed = state.isSubscribed || await registration.pushManager.getSubscription();
      if (wasSubscribed && Notification.permission === "granted") return await this.#save(registration, changes);
      // An installation without a token takes changes too, or it would still name a user who has logged out since.
      const hasChanges = state.installationId && (changes.channels || changes.fields);
      if (wasSubscribed || hasChanges) await this.#remove(registration, changes);
      return null;
    });
  }

  /**
   * Ends the subscription, and takes the token from the installation, which keeps its other fields.
   * @param {{sessionToken?: string}} [options]
   */
  async unsubscribe(options = {}) {
    requireKnownKeys(options, ["sessionToken"]);
    await this.#withExistingWorker((registration) => this.#remove(registration, options));
  }

  /** @param {ServiceWorkerRegistration} registration @param {Changes} changes @returns {Promise<Installation>} */
  async #save(registration, changes) {
    const settings = await this.#settings(registration);
    const key = await ask(registration, "publicKey", { settings });
    const { subscription, isNew } = await subscriptionFor(key, registration.pushManager);
    try {
      return await ask(registration, "save", { settings, token: JSON.stringify(subscription), ...forWorker(changes) });
    } catch (error) {
      // Otherwise `status` would report a subscription that Belfry has never heard of.
      if (isNew) await subscription.unsubscribe();
      throw error;
    }
  }

  /** @param {ServiceWorkerRegistration} registration @param {Changes} changes */
  async #remove(registration, changes) {
    const subscription = await registration.pushManager.getSubscription();
    await subscription?.unsubscribe();
    await ask(registration, "remove", { settings: await this.#settings(registration), ...forWorker(changes) });
  }

  /** What the worker needs to know. @param {ServiceWorkerRegistration} registration */
  async #settings(registration) {
    const { appId, javascriptKey, serverURL = new URL("..", import.meta.url).href, defaults } = this.#options;
    const { installationId: earlierId } = await ask(registration, "state");
    return {
      appId,
      javascriptKey,
      serverURL: new URL(serverURL, location.href).href.replace(/\/$/, ""),
      installationId: this.#options.installationId ?? sharedInstallationId(appId, earlierId),
      defaults: { ...defaults },
    };
  }

  async #register() {
    try {
      return await navigator.serviceWorker.register(this.#workerURL, { scope: this.#scope });
    } catch (cause) {
      throw new BelfryPushError("worker", `The worker ${this.#workerURL} could not be loaded. ${cause}`, { cause });
    }
  }

  async #existingRegistration() {
    if (this.#options.registration) return await this.#options.registration;
    const registration = await navigator.serviceWorker.getRegistration(this.#scope);
    return registration?.scope === this.#scope ? registration : undefined;
  }

  /**
   * Gives null for a visitor who has no worker, and so has never subscribed.
   * @template Result
   * @param {(registration: ServiceWorkerRegistration) => Promise<Result>} work
   */
  async #withExistingWorker(work) {
    if (!isSupported()) return null;
    return await this.#exclusively(async () => {
      const registration = await this.#existingRegistration();
      return registration ? await work(await activated(registration)) : null;
    });
  }

  /**
   * Two tabs, or two quick clicks, would otherwise each make an installation or undo the other's subscription.
   * @template Result
   * @param {() => Promise<Result>} work
   * @returns {Promise<Result>}
   */
  async #exclusively(work) {
    return await navigator.locks.request("belfry-push", work);
  }
}

function isSupported() {
  return "serviceWorker" in navigator && "PushManager" in globalThis && "Notification" in globalThis;
}

async function requirePermission() {
  if (!isSupported()) {
    const advice = isSecureContext
      ? "On an iPhone or iPad, add the site to the Home Screen and open it from there."
      : "The page must be served over HTTPS, or from localhost.";
    throw new BelfryPushError("unsupported", `This browser offers no push here. ${advice}`);
  }
  const permission = Notification.permission === "default"
    ? await Notification.requestPermission()
    : Notification.permission;
  if (permission === "denied") {
    throw new BelfryPushError(
      "denied",
      "Notifications are blocked. Allow them in the browser's settings for this site.",
    );
  }
  if (permission !== "granted") {
    throw new BelfryPushError("dismissed", "The browser's question was not answered, or subscribe had no click.");
  }
}

/** @param {object} given @param {string[]} names */
function requireKnownKeys(given, names) {
  const unknown = Object.keys(given).find((name) => !names.includes(name));
  if (unknown) throw new TypeError(`BelfryPush does not know "${unknown}". It takes ${names.join(", ")}.`);
}

/** JSON takes what a message to a worker cannot, such as a framework's reactive objects. @param {Changes} changes */
function forWorker({ channels, fields, sessionToken }) {
  return { fields: JSON.parse(JSON.stringify({ ...fields, ...channels && { channels } })), sessionToken };
}

/**
 * The id is kept where the Parse JavaScript SDK keeps its own, so that both speak for one installation whichever runs
 * first. Newer versions of that SDK use the first key, and older ones the second.
 * @param {string} appId
 * @param {string} [earlierId]
 */
function sharedInstallationId(appId, earlierId) {
  const keys = [`Parse/${appId}/currentInstallationId`, `Parse/${appId}/installationId`];
  const id = keys.map((key) => localStorage.getItem(key)).find(Boolean) ?? earlierId ?? crypto.randomUUID();
  for (const key of keys) {
    if (!localStorage.getItem(key)) localStorage.setItem(key, id);
  }
  return id;
}

/** @param {Uint8Array<ArrayBuffer>} key The server's public key. @param {PushManager} pushManager */
async function subscriptionFor(key, pushManager) {
  try {
    const existing = await pushManager.getSubscription();
    const existingKey = new Uint8Array(existing?.options.applicationServerKey ?? new ArrayBuffer(0));
    if (existing && existingKey.join() === key.join()) return { subscription: existing, isNew: false };
    // A browser has one subscription for each worker, and a push service takes only pushes signed with its key.
    await existing?.unsubscribe();
    const subscription = await pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: key });
    return { subscription, isNew: true };
  } catch (cause) {
    throw new BelfryPushError("pushService", `The browser could not subscribe to its push service. ${cause}`, {
      cause,
    });
  }
}

/** `serviceWorker.ready` would wait for ever for a worker whose scope has no page. @param {ServiceWorkerRegistration} registration */
async function activated(registration) {
  while (!registration.active) {
    const worker = registration.installing ?? registration.waiting;
    if (!worker || worker.state === "redundant") {
      throw new BelfryPushError("worker", "The service worker failed to install.");
    }
    await new Promise((resolve) => worker.addEventListener("statechange", resolve, { once: true }));
  }
  return registration;
}

/**
 * Has the worker run one of its `commands`. It answers twice: at once, to show that it listens, and with the outcome.
 * @param {ServiceWorkerRegistration} registration
 * @param {string} command
 * @param {object} [input]
 * @returns {Promise<any>}
 */
function ask(registration, command, input) {
  // A site's worker that has just gained the import waits until its tabs close, and the old one would not answer.
  const worker = registration.waiting ?? registration.active;
  const { port1: replies, port2 } = new MessageChannel();
  return new Promise((resolve, reject) => {
    const silence = `The service worker ${worker?.scriptURL} does not answer. Does it import Belfry's web-worker.js?`;
    const timer = setTimeout(() => reject(new BelfryPushError("worker", silence)), workerTimeoutMs);
    replies.onmessage = ({ data: { isDone, result, error } }) => {
      clearTimeout(timer);
      if (!isDone) return;
      replies.close();
      if (error) reject(new BelfryPushError(error.reason, error.message, error));
      else resolve(result);
    };
    worker?.postMessage({ belfryCommand: command, input }, [port2]);
  });
}
