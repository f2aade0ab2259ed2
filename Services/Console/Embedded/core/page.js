import { queryString } from "./api.js";
import { parseJson } from "./json.js";
import { Remote } from "./remote.js";
import { redraw } from "./view.js";

/** @import { RemoteOptions } from "./remote.js" */
/** @import { Child } from "./view.js" */
/** @typedef {(page: Page) => () => Child} PageSetup Runs on arrival, and returns the view that each redraw calls. */

/**
 * The address of a view. It is all in the fragment, so a search never reaches a proxy's log by way of a link.
 * @param {string} route Such as `/pushes`.
 * @param {Record<string, unknown>} [query]
 */
export function link(route, query = {}) {
  return `#${route}${queryString(query)}`;
}

/** @param {string} route @param {Record<string, unknown>} [query] */
export function go(route, query) {
  location.hash = link(route, query);
}

/** One visit to a view: its address, and the data that it keeps loaded until the visit ends. */
export class Page {
  /** The last segment of a path such as `/pushes/:id`. */
  id = "";
  /** The class in a path such as `/data/:class`. */
  className = "";
  /** While this is true, leaving needs a confirmation. */
  hasUnsavedWork = () => false;
  hasEnded = false;
  /** @type {{sync(): void, stop(): void}[]} */
  #remotes = [];

  /** @param {string} fragment */
  constructor(fragment) {
    const [, route, query] = /^#?([^?]*)\??(.*)$/s.exec(fragment) ?? [];
    this.route = route || "/";
    /** @type {Record<string, string | undefined>} */
    this.query = Object.fromEntries(new URLSearchParams(query));
  }

  get link() {
    return link(this.route, this.query);
  }

  /**
   * Changes the address without ending the visit, so that a link to it shows what is shown now.
   * @param {Record<string, unknown>} changes Null removes a parameter.
   * @param {{isStep?: boolean}} [options] A step is one that the Back button undoes.
   */
  setQuery(changes, { isStep = false } = {}) {
    this.query = Object.fromEntries(new URLSearchParams(queryString({ ...this.query, ...changes })));
    history[isStep ? "pushState" : "replaceState"](null, "", this.link);
  }

  /**
   * A parameter that holds JSON, or undefined if it is missing or damaged.
   * @param {string} name
   * @returns {import("./api.js").Json}
   */
  jsonQuery(name) {
    try {
      return parseJson(this.query[name] ?? "");
    } catch {
      return undefined;
    }
  }

  /**
   * @template Value, Input
   * @param {(signal: AbortSignal, input: Input) => Promise<Value>} load
   * @param {RemoteOptions<Input>} [options]
   */
  load(load, options = {}) {
    const remote = new Remote(load, options);
    this.#remotes.push(remote);
    return remote;
  }

  sync() {
    for (const remote of this.#remotes) remote.sync();
  }

  /** The next redraw sets up whichever page the address names, which may be this one afresh. */
  end() {
    this.hasEnded = true;
    for (const remote of this.#remotes) remote.stop();
    redraw();
  }
}
