'use strict';
// A browser's push service: turns one request into a decision (see gateway.js for the shape).

const crypto = require('node:crypto');
const { Scripts } = require('./scripts');
const { parseJwt, remember } = require('./wire');

const MAX_BODY_BYTES = 4096;
const MAX_TOKEN_LIFETIME_S = 24 * 3600;
const MAX_REMEMBERED = 100000;
const SALT_BYTES = 16;
const HEADER_BYTES = 86;
const URGENCIES = ['very-low', 'low', 'normal', 'high'];
const SCRIPTED = {
  unregistered: [410, 'Unregistered'],
  unregisteredLongAgo: [404, 'NotFound'],
  badToken: [400, 'BadWebPushRequest'],
  otherApp: [403, 'VapidPkHashMismatch'],
  throttled: [429, 'TooManyRequests'],
  unavailable: [503, 'ServiceUnavailable'],
  internalError: [500, 'InternalServerError'],
  refused: [403, 'BadJwtToken'],
  tooLarge: [413, 'PayloadTooLarge'],
};

function refusal([status, reason], faults) {
  const waits = (status === 429 || status === 503) && faults.retryAfterS > 0;
  return { status, reason, body: { reason }, headers: waits ? { 'retry-after': String(faults.retryAfterS) } : {} };
}

// A VAPID key pair, with the form in which Belfry's settings take it.
function newVapidKey() {
  const { publicKey, privateKey } = crypto.generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const { x, y, d } = privateKey.export({ format: 'jwk' });
  const point = Buffer.concat([Buffer.of(4), Buffer.from(x, 'base64url'), Buffer.from(y, 'base64url')]);
  return { publicKey, details: { subject: 'mailto:ops@belfry.example', publicKey: point.toString('base64url'), privateKey: d } };
}

class WebPush {
  origin = null; // set once the port is known
  redirectOrigin = null;
  jwts = new Map(); // authorization -> its claims

  constructor(alpn, vapidKey, browser) {
    Object.assign(this, { alpn, vapidKey, browser });
  }

  reset() {
    this.scripts = new Scripts();
    this.seenSecrets = new Map();
  }

  stats() {
    return { distinctJwts: this.jwts.size };
  }

  expireCredentials() {
    for (const claims of this.jwts.values()) claims.exp = 0;
  }

  isPush() {
    return true;
  }

  async handle(request, _connection, faults) {
    const token = /^\/push\/(.+)$/.exec(request.path)?.[1];
    const problem = faults.inOutage ? SCRIPTED.unavailable : this.problem(request, token, faults);
    return { ...(problem ? refusal(problem, faults) : await this.deliver(request, token, faults)), token };
  }

  problem({ method, headers, body, bytes }, token, faults) {
    if (method !== 'POST' || !token) return [404, 'BadPath'];
    if (!this.isAuthorized(headers.authorization ?? '')) return SCRIPTED.refused;
    if (faults.forbiddenReason) return [403, faults.forbiddenReason];
    if (!/^\d+$/.test(headers.ttl ?? '')) return [400, 'BadTtl'];
    if (!URGENCIES.includes(headers.urgency ?? 'normal')) return [400, 'BadUrgency'];
    const takesTopic = /^[\w-]{1,32}$/.test(headers.topic) && !token.startsWith('bad0070c');
    if ('topic' in headers && !takesTopic) return [400, 'BadWebPushTopic'];
    if (bytes > MAX_BODY_BYTES) return SCRIPTED.tooLarge;
    if (headers['content-encoding'] !== 'aes128gcm' || body.length <= HEADER_BYTES) return [400, 'BadEncoding'];
    return null;
  }

  isAuthorized(authorization) {
    if (!this.jwts.has(authorization)) {
      const [, text, key] = /^vapid t=([^,]+), ?k=(\S+)$/.exec(authorization) ?? [];
      const jwt = parseJwt(text ?? '');
      const signer = { key: this.vapidKey.publicKey, dsaEncoding: 'ieee-p1363' };
      if (!jwt || jwt.header.alg !== 'ES256' || key !== this.vapidKey.details.publicKey) return false;
      if (!crypto.verify('sha256', jwt.signed, signer, jwt.signature)) return false;
      remember(this.jwts, authorization, jwt.claims, MAX_REMEMBERED);
    }
    const { aud, exp, sub } = this.jwts.get(authorization);
    const left = exp - Date.now() / 1000;
    return aud === this.origin && left > 0 && left <= MAX_TOKEN_LIFETIME_S && /^(mailto|https):/.test(sub);
  }

  async deliver({ body }, token, faults) {
    const outcome = this.scripts.next(token);
    if (SCRIPTED[outcome]) return refusal(SCRIPTED[outcome], faults);
    if (outcome === 'redirected') {
      return { status: 307, reason: 'Redirect', headers: { location: `${this.redirectOrigin}/push/${token}` } };
    }
    const warning = this.reusesSecret(token, body) ? 'ReusedSaltOrKey' : undefined;
    const text = await this.browser.decrypt(body);
    if (!text) return refusal([400, 'CannotDecrypt'], faults);
    return { status: 201, text, warning, failureMode: outcome };
  }

  // A request that is sent again after a cut connection is the same message, and may keep them.
  reusesSecret(token, body) {
    const secrets = [body.toString('hex', 0, SALT_BYTES), body.toString('hex', HEADER_BYTES - 65, HEADER_BYTES)];
    const message = token + body.toString('hex', body.length - 16);
    const isReused = secrets.some((secret) => (this.seenSecrets.get(secret) ?? message) !== message);
    for (const secret of secrets) remember(this.seenSecrets, secret, message, MAX_REMEMBERED);
    return isReused;
  }
}

module.exports = { WebPush, newVapidKey };
