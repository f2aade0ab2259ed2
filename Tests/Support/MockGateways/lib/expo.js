'use strict';
// Expo's push service: turns one request into a decision (see gateway.js for the shape).

const crypto = require('node:crypto');
const { bearerOf, isObject, parseObject, remember } = require('./wire');

const SEND_PATH = '/--/api/v2/push/send';
const RECEIPTS_PATH = '/--/api/v2/push/getReceipts';
const ACCESS_TOKEN = 'mock-access-token';
const MAX_MESSAGES = 100;
const MAX_RECEIPT_IDS = 1000;
const MAX_KEPT_RECEIPTS = 100000;
const RECEIPT_ERRORS = { dead0410: 'DeviceNotRegistered', bad00401: 'InvalidCredentials' };

const text = (value) => typeof value === 'string';
const flag = (value) => typeof value === 'boolean';
const count = (value) => Number.isInteger(value) && value >= 0;
const FIELDS = {
  to: (value) => /^Expo(nent)?PushToken\[.+\]$/.test(value) && scriptOf(value) !== 'bad00400',
  data: isObject,
  richContent: isObject,
  sound: (value) => value === null || text(value) || isObject(value),
  priority: (value) => ['default', 'normal', 'high'].includes(value),
  interruptionLevel: (value) => ['active', 'critical', 'passive', 'time-sensitive'].includes(value),
  relevanceScore: Number.isFinite,
  ...Object.fromEntries([
    ...['ttl', 'expiration', 'badge'].map((name) => [name, count]),
    ...['mutableContent', 'contentAvailable'].map((name) => [name, flag]),
    ...['title', 'subtitle', 'body', 'channelId', 'categoryId', 'icon', 'collapseId', 'tag', 'threadId', 'targetContentId',
      'filterCriteria'].map((name) => [name, text]),
  ]),
};

function scriptOf(token) {
  return /\[(.{8})/.exec(token)?.[1];
}

const projectOf = (token) => ({ '07e40000': '@mock/other', bad00403: '@mock/locked' })[scriptOf(token)] ?? '@mock/app';
const isValid = (message) => isObject(message) && 'to' in message
  && Object.entries(message).every(([name, value]) => FIELDS[name]?.(value));
const refusal = (status, code, details) => ({ status, reason: code, body: { errors: [{ code, message: code, details }] } });
const failure = (error, token) => ({ status: 'error', message: `"${token}" failed`, details: { error } });

class Expo {
  alpn = ['h2', 'http/1.1'];
  receipts = new Map(); // ticket id -> receipt; outlives reset(), as a sender's stored tickets do

  reset() {
    this.counts = { batches: 0, receiptRequests: 0, receiptsGiven: 0 };
  }

  stats() {
    return this.counts;
  }

  expireCredentials() {}

  isPush(path) {
    return path === SEND_PATH;
  }

  handle({ method, path, headers, body }, _connection, faults) {
    if (faults.inOutage) return refusal(503, 'SERVICE_UNAVAILABLE');
    if (method !== 'POST' || ![SEND_PATH, RECEIPTS_PATH].includes(path)) return refusal(404, 'NOT_FOUND');
    if ((bearerOf(headers) ?? ACCESS_TOKEN) !== ACCESS_TOKEN) return refusal(401, 'AUTHENTICATION_ERROR');
    if (headers['content-type'] !== 'application/json') return refusal(400, 'VALIDATION_ERROR');
    if (path === RECEIPTS_PATH) return this.giveReceipts(parseObject(body)?.ids, faults);
    if (faults.projectQuota !== 'free') return refusal(429, 'TOO_MANY_REQUESTS');
    return this.send(parseObject(Buffer.from(`{"messages":${body}}`))?.messages, faults);
  }

  send(messages, faults) {
    if (!Array.isArray(messages) || !messages.every(isValid)) return refusal(400, 'VALIDATION_ERROR');
    if (messages.length > MAX_MESSAGES) return refusal(400, 'PUSH_TOO_MANY_NOTIFICATIONS');
    const projects = {};
    for (const { to } of messages) (projects[projectOf(to)] ??= []).push(to);
    if (faults.forbiddenReason || '@mock/locked' in projects) return refusal(403, 'UNAUTHORIZED');
    if (Object.keys(projects).length > 1) return refusal(400, 'PUSH_TOO_MANY_EXPERIENCE_IDS', projects);
    this.counts.batches += 1;
    const tickets = messages.map(({ to }) => this.ticket(to));
    const accepted = messages.filter((_, index) => tickets[index].status === 'ok');
    const parts = accepted.map((message) => ({ token: message.to, text: Buffer.from(JSON.stringify(message)) }));
    return { status: 200, body: { data: tickets }, parts };
  }

  ticket(token) {
    if (scriptOf(token) === 'dead0411') return failure('DeviceNotRegistered', token);
    const id = crypto.randomUUID();
    const error = RECEIPT_ERRORS[scriptOf(token)];
    remember(this.receipts, id, error ? failure(error, token) : { status: 'ok' }, MAX_KEPT_RECEIPTS);
    return { status: 'ok', id };
  }

  giveReceipts(ids, faults) {
    if (!Array.isArray(ids) || !ids.every(text)) return refusal(400, 'VALIDATION_ERROR');
    if (ids.length > MAX_RECEIPT_IDS) return refusal(400, 'PUSH_TOO_MANY_RECEIPTS');
    const ready = faults.withholdReceipts ? [] : ids.filter((id) => this.receipts.has(id));
    this.counts.receiptRequests += 1;
    this.counts.receiptsGiven += ready.length;
    return { status: 200, body: { data: Object.fromEntries(ready.map((id) => [id, this.receipts.get(id)])) } };
  }
}

module.exports = { ACCESS_TOKEN, Expo };
