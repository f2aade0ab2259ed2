import Cryptography
import HTTP
import ParseCore
import Platform
import Storage

/// Sends pushes to browsers, each through the push service that its subscription names (RFC 8030).
///
/// All push services share one queue. So the trouble of one is never reported as `unavailable` or `overQuota`, which
/// would make the others wait too.
final class WebPushGateway: PushGateway {
    /// Pushes that agree in these have the same headers.
    private struct Group: Hashable {
        let host: String
        let port: Int
        let arm: Arm?
        let expiry: Timestamp?
        let omitsTopic: Bool
    }

    /// A push that lacks only its encryption.
    private struct PlainPush: Sendable {
        /// In the `SendRequest`.
        let index: Int
        let subscription: WebPushSubscription
        let text: [UInt8]
    }

    private let credential: WebPushCredential?
    private let clients: PushServiceClients?
    private let clock: WallClock

    init(_ credential: WebPushCredential?, clock: WallClock) {
        self.credential = credential
        self.clock = clock
        clients = credential.map(PushServiceClients.init)
    }

    func send(_ request: SendRequest, results: SendResultCollector) async {
        guard let credential else { return results.record(.rejected("NoCredentials"), forAllOf: request) }
        for (arm, part) in request.grouped(by: \.arm) {
            guard request.message(for: arm).isForBrowsers else {
                // Safari takes back its permission if a push shows nothing, and Chrome shows a notice of its own.
                results.record(.rejected("SilentPush"), forAllOf: part)
                continue
            }
            for (group, pushes) in groups(of: part, arm: arm, results: results) {
                guard let result = start(pushes, as: group, of: part, credential: credential, results: results)
                else { continue }
                for push in pushes { results.record(result, at: push.index) }
            }
        }
    }

    /// A push that cannot be sent gets its result at once, and is left out.
    private func groups(of request: SendRequest, arm: Arm?, results: SendResultCollector)
        -> [Group: [PlainPush]]
    {
        let message = request.message(for: arm)
        var texts = PayloadCache(message: message) { message.webPayload($0, badge: $1, pushId: request.pushId).bytes }
        var groups: [Group: [PlainPush]] = [:]
        for index in request.indices {
            let push = request[index]
            do throws(SendResult) {
                let subscription = try WebPushSubscription(token: push.recipient.token)
                let text = texts.payload(for: push)
                guard text.count <= WebPushCipher.maxTextBytes else { throw .rejected("PayloadTooLarge") }
                let group = Group(
                    host: subscription.endpoint.host, port: subscription.endpoint.port, arm: arm, expiry: push.expiry,
                    omitsTopic: push.lastReason == WebPushResponse.badTopic)
                groups[group, default: []].append(PlainPush(index: index, subscription: subscription, text: text))
            } catch {
                results.record(error, at: index)
            }
        }
        return groups
    }

    /// Queues the pushes at their push service. If it cannot, it returns the result for all of them.
    private func start(
        _ pushes: [PlainPush], as group: Group, of request: SendRequest, credential: WebPushCredential,
        results: SendResultCollector
    ) -> SendResult? {
        guard let address = pushes.first?.subscription.endpoint, let listing = credential.hosts.listing(of: address)
        else { return WebPushSubscription.unlistedHost }
        guard let clients, let client = clients.client(for: address.origin, listing: listing),
            clients.hasRoom(for: client, isExpress: request.isExpress, window: request.window)
        else { return .postponed }
        let now = clock.now
        if let pause = client.pause(at: now) { return .throttled(WebPushResponse.tooManyRequests, retryAfter: pause) }
        if let error = request.knownError(scope: client.certificateScope) { return error }
        guard let authorization = try? client.tokens.header(at: .now), let cipher = try? Locked(WebPushCipher()),
            let connection = try? client.connection(for: request)
        else { return .retryable("InternalError") }
        var headers = credential.options.headers(of: request.message(for: group.arm), expiry: group.expiry, now: now)
        if group.omitsTopic { headers.removeAll { $0.name == "Topic" } }
        headers += [
            ("Authorization", authorization), ("Content-Encoding", "aes128gcm"),
            ("Content-Type", "application/octet-stream"),
        ]
        let encrypt: RequestGroup.BodyMaker = { position in
            let push = pushes[position]
            return try? cipher.withLock {
                try $0.encrypt(push.text, for: push.subscription.publicKey, authSecret: push.subscription.authSecret)
            }
        }
        let requests = RequestGroup(
            pathPrefix: "", headers: HeaderList(headers), permit: request.permit, makeBody: encrypt
        ) { transfer, position in
            let index = pushes[position].index
            let result = self.sendResult(
                of: transfer, to: request[index], host: group.host, from: client, authorization: authorization,
                sentAt: now)
            client.changeLoad(by: -1, isExpress: request.isExpress)
            results.record(result, at: index)
        }
        client.changeLoad(by: pushes.count, isExpress: request.isExpress)
        connection.send(
            pushes.enumerated().map {
                OutboundRequest(in: requests, index: $0, pathSuffix: $1.subscription.endpoint.target, body: nil)
            })
        return nil
    }

    private func sendResult(
        of transfer: TransferResult, to push: OutgoingPush, host: String, from client: PushServiceClient,
        authorization: String, sentAt: Timestamp
    ) -> SendResult {
        switch transfer {
        case .answered(let answer, let retryAfter):
            let response = WebPushResponse(
                status: answer.status, body: answer.body, retryAfter: retryAfter,
                isFromWindows: client.listing.service == PushServiceHosts.windows)
            return client.sendResult(of: response, to: push, authorization: authorization, sentAt: sentAt)
        case .failed(.unreachable, let cause):
            client.lookUpHost(at: sentAt) { cause.containsBytes(of: "resolve host") && HostLookup.isUnknown(host) }
            return client.resultWhenUnreachable(dueSince: push.start, now: sentAt)
        case .failed(.interrupted, _) where push.lastReason == "ConnectionLost":
            // This endpoint may be what ends the connection, so it must not be tried in a tight loop.
            return .throttled("ConnectionLost")
        case .failed(.rejectedTLS, _) where client.listing.isByWildcard:
            return .retryable("TLSFailure")
        case .failed(let failure, let cause):
            return SendResult(failure, cause: cause, credential: client.certificateScope)
        case .withdrawn:
            return .withdrawn
        }
    }
}
