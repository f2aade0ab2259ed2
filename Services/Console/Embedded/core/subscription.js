// A browser's device token is its Web Push subscription, as JSON text.

/** The address to which its pushes are posted. Null for any other token. @param {unknown} token @returns {URL | null} */
export function endpointOf(token) {
  try {
    const endpoint = new URL(JSON.parse(String(token)).endpoint);
    return endpoint.host ? endpoint : null;
  } catch {
    return null;
  }
}

/** @type {[host: RegExp, browser: string][]} */
const pushServices = [
  [/^((fcm|android)\.googleapis|jmt17\.google)\.com$/, "Chrome or a browser based on it"],
  [/^updates\.push\.services\.mozilla\.com$/, "Firefox"],
  [/\.push\.apple\.com$/, "Safari"],
  [/\.notify\.windows\.com$/, "Edge"],
];

/** The browser that uses this push service, if it is a well-known one. @param {URL} endpoint */
export function browserOf(endpoint) {
  return pushServices.find(([host]) => host.test(endpoint.host))?.[1];
}
