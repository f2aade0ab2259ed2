'use strict';
// The transport side of one gateway: TLS, HTTP/2 sessions, and the faults that act on them.
//
// A protocol (Apns, Fcm, WebPush, Expo) turns a request into a decision, or the promise of one:
//   { status, headers?, body?, reason?, detail?, token?, text?, parts?, warning?, dryRun?, failureMode? }
// where failureMode is 'noAnswer' (neither delivered nor answered) or 'answerLost' (delivered, then reset),
// text is what the device gets if that is not the body, and parts are the { token, text } of a request with many pushes.

const http = require('node:http');
const http2 = require('node:http2');
const tls = require('node:tls');

const { NGHTTP2_INTERNAL_ERROR, NGHTTP2_NO_ERROR } = http2.constants;
const MAX_BODY_BYTES = 1 << 20;
const SWEEP_MS = 100;
const LINGER_AFTER_GOAWAY_MS = 500;
const NO_ANSWER = { status: 0, reason: 'NoAnswer' };
const DEFAULT_FAULTS = {
  latencyMs: 0,
  maxStreams: 1000,
  maxConnections: 0,
  startWithOneStream: false,
  goawayEvery: 0,
  idleTimeoutMs: 0,
  outageMode: 'status',
  forbiddenReason: '',
  credentialEnvironment: 'both',
  projectQuota: 'free',
  withholdReceipts: false,
  retryAfterS: 1,
  tokenLifetimeS: 3600,
  minTokenIntervalS: 1200,
};

const ignore = () => {};
let lastConnectionId = 0;

function readBody(readable, done) {
  const chunks = [];
  let bytes = 0;
  readable.on('data', (chunk) => {
    bytes += chunk.length;
    if (bytes <= MAX_BODY_BYTES) chunks.push(chunk);
  });
  readable.on('end', () => done(chunks.length === 1 ? chunks[0] : Buffer.concat(chunks), bytes));
}

class Gateway {
  connections = new Set();
  sockets = new Set(); // TCP sockets, including those still in the TLS handshake

  constructor(name, protocol, ledger, startFaults) {
    this.name = name;
    this.protocol = protocol;
    this.ledger = ledger;
    this.startFaults = startFaults;
    this.reset();
    setInterval(() => this.sweep(), SWEEP_MS).unref();
  }

  reset() {
    this.faults = { ...DEFAULT_FAULTS, ...this.startFaults, inOutage: false };
    this.deferred = null;
    this.tcpConnections = 0;
    clearTimeout(this.outageTimer);
    this.protocol.reset();
    for (const connection of this.connections) {
      if (connection.stalled) connection.socket.destroy();
      else this.advertiseStreams(connection);
    }
  }

  /** @param {{afterAccepted?: number}} request The faults, and how many more pushes to accept before them. */
  inject({ afterAccepted, ...faults }) {
    if (afterAccepted) this.deferred = { left: afterAccepted, faults };
    else this.applyFaults(faults);
  }

  applyFaults({ dropConnections, stallConnections, goawayNow, expireProviderToken, outageMs, ...settings }) {
    Object.assign(this.faults, settings);
    if (outageMs !== undefined) {
      clearTimeout(this.outageTimer);
      this.faults.inOutage = outageMs > 0;
      this.outageTimer = setTimeout(() => { this.faults.inOutage = false; }, outageMs);
    }
    if (expireProviderToken) this.protocol.expireCredentials();
    for (const connection of this.connections) {
      if (stallConnections) connection.stalled = true;
      if (goawayNow) this.goAway(connection, 'Shutdown');
      this.advertiseStreams(connection);
    }
    if (dropConnections || this.isUnreachable()) {
      for (const connection of this.connections) connection.socket.destroy();
      for (const socket of this.sockets) socket.destroy();
    }
  }

  isUnreachable() {
    return this.faults.inOutage && this.faults.outageMode === 'drop';
  }

  createServer(identity, environment) {
    const server = tls.createServer({
      ...identity,
      minVersion: 'TLSv1.2',
      ALPNProtocols: this.protocol.alpn,
      requestCert: Boolean(this.protocol.wantsClientCertificate),
      rejectUnauthorized: false,
      noDelay: true,
    }, (socket) => this.accept(socket, environment));
    return server.on('connection', (socket) => {
      this.sockets.add(socket);
      this.tcpConnections += 1;
      socket.on('error', ignore).on('close', () => this.sockets.delete(socket));
      const { maxConnections } = this.faults;
      if (this.isUnreachable() || (maxConnections && this.sockets.size > maxConnections)) socket.destroy();
    });
  }

  accept(socket, environment) {
    socket.on('error', ignore);
    if (!this.protocol.alpn.includes(socket.alpnProtocol || 'http/1.1')) {
      socket.destroy();
      return;
    }
    const { subject } = socket.getPeerCertificate() ?? {};
    const connection = {
      id: ++lastConnectionId,
      socket,
      environment,
      certificate: subject && { uid: subject.UID, trusted: socket.authorized },
      authenticated: Boolean(subject) || !this.protocol.wantsClientCertificate,
      requests: 0,
      open: 0,
      lastStreamId: 0,
      activeAt: Date.now(),
    };
    this.connections.add(connection);
    this.ledger.count(this.name, 'connections');
    socket.on('close', () => this.connections.delete(connection));
    if (socket.alpnProtocol === 'h2') this.serveHttp2(connection);
    else this.serveHttp1(connection);
  }

  streamLimit({ authenticated }) {
    return this.faults.startWithOneStream && !authenticated ? 1 : this.faults.maxStreams;
  }

  advertiseStreams(connection) {
    const { session } = connection;
    const limit = this.streamLimit(connection);
    if (!session || session.destroyed || limit === connection.streamLimit) return;
    connection.streamLimit = limit;
    session.settings({ maxConcurrentStreams: limit });
  }

  serveHttp2(connection) {
    connection.streamLimit = this.streamLimit(connection);
    // One unbound server per connection, since each starts with its own settings.
    http2.createServer({
      settings: { maxConcurrentStreams: connection.streamLimit },
      maxSessionMemory: 1000,
      maxSessionInvalidFrames: 1e6,
      maxSessionRejectedStreams: 1e6,
    }).on('session', (session) => { connection.session = session; })
      .on('sessionError', ignore)
      .on('stream', (stream, headers, _flags, rawHeaders) => this.onStream(connection, stream, headers, rawHeaders))
      .emit('connection', connection.socket);
  }

  onStream(connection, stream, headers, rawHeaders) {
    stream.on('error', ignore);
    if (connection.goingAway) return; // above the id named in GOAWAY: never processed, safe to resend
    connection.lastStreamId = stream.id;
    const { goawayEvery } = this.faults;
    if (goawayEvery && ++connection.requests >= goawayEvery) this.goAway(connection, 'Shutdown');

    const repeatsHeader = rawHeaders.length !== 2 * Object.keys(headers).length;
    this.serve(connection, { method: headers[':method'], path: headers[':path'] ?? '', headers, repeatsHeader }, {
      input: stream,
      output: stream,
      isOpen: () => !stream.destroyed && !stream.closed && !connection.socket.destroyed,
      abort: () => stream.close(NGHTTP2_INTERNAL_ERROR),
      send: (status, responseHeaders, text) => {
        stream.respond({ ':status': status, ...responseHeaders }, { endStream: !text, sendDate: false });
        if (text && !stream.writableEnded) stream.end(text);
      },
    });
  }

  serveHttp1(connection) {
    const { socket } = connection;
    http.createServer((request, response) => {
      this.serve(connection, { method: request.method, path: request.url, headers: request.headers }, {
        input: request,
        output: response,
        isOpen: () => !socket.destroyed,
        abort: () => socket.destroy(),
        send: (status, headers, text) => response.writeHead(status, headers).end(text),
      });
    }).emit('connection', socket);
  }

  serve(connection, request, exchange) {
    const { name, ledger, protocol } = this;
    const isPush = protocol.isPush(request.path);
    let owesSuccess = false;
    connection.open += 1;
    if (isPush) ledger.enter(name);
    exchange.output.on('close', () => {
      connection.open -= 1;
      connection.activeAt = Date.now();
      if (isPush) ledger.leave(name);
      if (owesSuccess) ledger.count(name, 'unanswered');
    });

    readBody(exchange.input, async (body, bytes) => {
      if (!exchange.isOpen()) return;
      Object.assign(request, { body, bytes });
      let decision = connection.stalled ? NO_ANSWER : protocol.handle(request, connection, this.faults);
      if (decision instanceof Promise) decision = await decision;
      if (decision.failureMode === 'noAnswer') decision = { ...NO_ANSWER, token: decision.token };
      for (const part of isPush ? decision.parts ?? [{}] : []) ledger.record(name, connection, request, { ...decision, ...part });
      if (!decision.status) return;
      owesSuccess = isPush && decision.status < 300 && !decision.dryRun;
      if (owesSuccess && this.deferred && --this.deferred.left === 0) this.applyFaults(this.deferred.faults);

      const answer = () => {
        if (!exchange.isOpen() || connection.stalled) return;
        this.advertiseStreams(connection);
        if (decision.failureMode === 'answerLost') {
          exchange.abort();
          return;
        }
        const headers = decision.headers ?? {};
        if (decision.body) headers['content-type'] = 'application/json';
        if (decision.detail) headers['x-mock-detail'] = decision.detail.slice(0, 200).replace(/[^ -~]/g, '?').trim();
        owesSuccess = false;
        exchange.send(decision.status, headers, decision.body && JSON.stringify(decision.body));
      };
      if (this.faults.latencyMs) setTimeout(answer, this.faults.latencyMs);
      else answer();
    });
  }

  goAway(connection, reason) {
    const { session } = connection;
    if (!session || session.destroyed || connection.goingAway) return;
    connection.goingAway = true;
    connection.activeAt = Date.now();
    this.ledger.count(this.name, 'goaways');
    const data = Buffer.from(this.protocol.goawayHasReason ? JSON.stringify({ reason }) : '');
    session.goaway(NGHTTP2_NO_ERROR, connection.lastStreamId, data);
  }

  sweep() {
    const { idleTimeoutMs } = this.faults;
    for (const connection of this.connections) {
      const idleMs = connection.open ? 0 : Date.now() - connection.activeAt;
      if (connection.goingAway && idleMs > LINGER_AFTER_GOAWAY_MS) connection.socket.destroy();
      else if (idleTimeoutMs && idleMs > idleTimeoutMs) this.goAway(connection, 'IdleTimeout');
    }
  }
}

module.exports = { Gateway, readBody };
