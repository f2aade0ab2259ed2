// Calls to Belfry's public routes. The key travels in a header, never in a URL.

import { parseJson } from "./json.js";
import { session } from "./session.js";

/** @typedef {any} Json Any value that a route takes or returns. */
/**
 * @typedef {object} Options
 * @property {Record<string, unknown>} [query] Objects go as JSON; what is empty is left out.
 * @property {Json} [body] A `Blob` goes as its bytes, and anything else as JSON.
 * @property {Record<string, string>} [headers]
 * @property {AbortSignal} [signal]
 */

/** Some proxies refuse a longer URL. */
const maxQueryLength = 2000;

export class ApiError extends Error {
  /** @param {string} message @param {number} status 0 if no reply came. @param {number} [code] Parse's error code. */
  constructor(message, status, code) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

/**
 * A template tag that keeps each value within one segment of a path.
 * @param {TemplateStringsArray} parts
 * @param {...(string | number)} values
 */
export function path(parts, ...values) {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

/** @param {Record<string, unknown>} values */
export function queryString(values) {
  const given = Object.entries(values).filter(([, value]) => value !== null && value !== undefined && value !== "");
  const texts = given.map(([name, value]) => [name, typeof value === "object" ? JSON.stringify(value) : String(value)]);
  return texts.length ? `?${new URLSearchParams(texts)}` : "";
}

/**
 * For a caller that needs a reply's headers or bytes. It throws an `ApiError` unless the status is a success.
 * @param {string} method
 * @param {string} route Under the mount point.
 * @param {Options} [options]
 */
export async function request(method, route, { query = {}, body, headers, signal } = {}) {
  const response = await fetch(session.mountPath + route + queryString(query), {
    method,
    signal,
    cache: "no-store",
    body: body === undefined || body instanceof Blob ? body : JSON.stringify(body),
    headers: {
      "Content-Type": "application/json",
      "X-Parse-Application-Id": session.appId,
      "X-Parse-Master-Key": session.key,
      // Keeps the console's polling out of the count of API requests.
      "X-Parse-Client-Version": "belfry-console",
      ...headers,
    },
  }).catch((error) => {
    throw signal?.aborted ? error : new ApiError("Belfry cannot be reached.", 0);
  });
  if (response.ok) return response;
  const failure = await response.json().catch(() => ({}));
  throw new ApiError(
    failure.error ?? `The server answered with the status ${response.status}.`,
    response.status,
    failure.code,
  );
}

/** @param {string} method @returns {(route: string, options?: Options) => Promise<Json>} */
function caller(method) {
  return async (route, options) => parseJson(await (await request(method, route, options)).text());
}

export const api = { get: caller("GET"), post: caller("POST"), put: caller("PUT"), delete: caller("DELETE") };

/**
 * A find on a class. A long one goes as a POST, as the Parse SDKs send it.
 * @param {string} route
 * @param {Record<string, unknown>} query
 * @param {AbortSignal} [signal]
 * @returns {Promise<{results: Json[], count: number}>}
 */
export function find(route, query, signal) {
  if (queryString(query).length <= maxQueryLength) return api.get(route, { query, signal });
  return api.post(route, { body: { ...query, _method: "GET" }, signal });
}

/** Posts to a route that starts a push, and returns that push's id. @param {string} route @param {Options} options */
export async function startPush(route, options) {
  return (await request("POST", route, options)).headers.get("X-Parse-Push-Status-Id") ?? "";
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}
