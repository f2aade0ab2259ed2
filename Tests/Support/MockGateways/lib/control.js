'use strict';
// The plain-HTTP port through which a test reads the ledger and injects faults.

const http = require('node:http');
const { readBody } = require('./gateway');
const { parseObject } = require('./wire');

const count = (value) => Number.isInteger(value) && value >= 0 && value < 2 ** 31;
const positive = (value) => count(value) && value > 0;
const flag = (value) => typeof value === 'boolean';
const FAULT_CHECKS = new Map(Object.entries({
  gateway: (value) => ['apns', 'fcm', 'web', 'webHttp1', 'expo'].includes(value),
  afterAccepted: positive,
  latencyMs: count,
  maxStreams: positive,
  maxConnections: count,
  startWithOneStream: flag,
  goawayEvery: count,
  idleTimeoutMs: count,
  forbiddenReason: (value) => typeof value === 'string',
  credentialEnvironment: (value) => ['both', 'production', 'sandbox'].includes(value),
  projectQuota: (value) => ['free', 'exceeded', 'exceededUnnamed'].includes(value),
  withholdReceipts: flag,
  retryAfterS: count,
  tokenLifetimeS: positive,
  minTokenIntervalS: count,
  outageMs: count,
  outageMode: (value) => value === 'status' || value === 'drop',
  goawayNow: flag,
  dropConnections: flag,
  stallConnections: flag,
  expireProviderToken: flag,
}));

class BadRequest extends Error {}

function createControlServer(ledger, gateways) {
  const entries = Object.entries(gateways);
  const currentFaults = () => Object.fromEntries(entries.map(([name, { faults }]) => [name, faults]));

  const routes = new Map(Object.entries({
    'GET /stats': () => {
      const stats = { ...ledger.stats(), openConnections: 0 };
      for (const [name, { protocol, connections, tcpConnections }] of entries) {
        Object.assign(stats[name], protocol.stats(), { openConnections: connections.size, tcpConnections });
        stats.openConnections += connections.size;
      }
      return { distinctJwts: stats.apns.distinctJwts, ...stats };
    },
    'GET /deliveries': (query) => {
      const limit = Number(query.get('limit') ?? 100);
      if (!positive(limit)) throw new BadRequest('limit must be a positive whole number');
      return ledger.deliveries(query.get('token'), limit);
    },
    'POST /reset': () => {
      ledger.reset();
      for (const [, gateway] of entries) gateway.reset();
      return { ok: true };
    },
    'GET /faults': currentFaults,
    'POST /faults': (_query, body) => {
      const request = parseObject(body);
      if (!request) throw new BadRequest('the body must be a JSON object');
      for (const [key, value] of Object.entries(request)) {
        if (!FAULT_CHECKS.get(key)?.(value)) throw new BadRequest(`unknown fault or bad value: ${key}`);
      }
      const { gateway: only, ...faults } = request;
      for (const [name, gateway] of entries) if (!only || only === name) gateway.inject(faults);
      return currentFaults();
    },
  }));

  return http.createServer((request, response) => readBody(request, (body) => {
    const reply = (status, value) => response.writeHead(status, { 'content-type': 'application/json' }).end(`${JSON.stringify(value)}\n`);
    const [path, query] = request.url.split('?');
    const route = routes.get(`${request.method} ${path}`);
    try {
      if (route) reply(200, route(new URLSearchParams(query), body));
      else reply(404, { error: `routes: ${[...routes.keys()].join(', ')}` });
    } catch (error) {
      reply(error instanceof BadRequest ? 400 : 500, { error: error.message });
    }
  }));
}

module.exports = { createControlServer };
