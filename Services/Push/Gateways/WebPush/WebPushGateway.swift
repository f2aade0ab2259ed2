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
        let origin: String
        let listing: PushServiceHosts.Listing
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

    /// An answer this recent shows that the network works.
    private static let answerLifetime = Duration.seconds(300)

    private let credential: WebPushCredential?
    private let clients: PushServiceClients?
    private let clock: WallClock
    /// When any push service last answered.
    private let answeredAt = Locked(Timestamp.epoch)

    init(_ credential: WebPushCredential?, clock: WallClock) {
        self.credential = credential
        self.clock = clock
        clients = credential.map(PushServiceClients.init)
    }

    func send(_ request: SendRequest, results: SendResultCollector) async {
        guard let credential else { return results.record(.rejected("NoCredentials"), forAllOf: request) }
        for (arm, part) in request.grouped(by: \.arm) {
            guard !request.message(for: arm).isSilent else {
                // Safari takes back its permission if a push shows nothing, and Chrome shows a notice of its own.
                results.record(.rejected("SilentPush"), forAllOf: part)
                continue
            }
            for (group, pushes) in groups(of: part, arm: arm, hosts: credential.hosts, results: results) {
                guard let result = start(pushes, as: group, of: part, options: credential.options, results: results)
                else { continue }
                for push in pushes { results.record(result, at: push.index) }
            }
        }
    }

    /// A push that cannot be sent gets its result at once, and is left out.
    private func groups(of request: SendRequest, arm: Arm?, hosts: PushServiceHosts, results: SendResultCollector)
        -> [Group: [PlainPush]]
    {
        let message = request.message(for: arm)
        var texts = PayloadCache(message: message) { message.webPayload($0, badge: $1, pushId: request.pushId).bytes }
        var groups: [Group: [PlainPush]] = [:]
        for index in request.indices {
            let push = request[index]
            do throws(SendResult) {
                let subscription = try WebPushSubscription(token: push.recipient.token)
                guard let listing = hosts.listing(of: subscription.endpoint) else {
                    throw WebPushSubscription.unlistedHost
                }
                let text = texts.payload(for: push)
                guard text.count <= WebPushCipher.maxTextBytes else { throw .rejected("PayloadTooLarge") }
                let group = Group(
                    origin: subscription.endpoint.origin, listing: listing, arm: arm, expiry: push.expiry,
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
        _ pushes: [PlainPush], as group: Group, of request: SendRequest, options: WebPushOptions,
        results: SendResultCollector
    ) -> SendResult? {
        guard let client = clients?.client(for: group.origin, listing: group.listing) else {
            return .throttled("PushServiceBusy")
        }
        if let error = request.knownError(scope: client.certificateScope) { return error }
        guard let authorization = try? client.tokens.header(at: .now), let cipher = try? Locked(WebPushCipher()),
            let connection = try? client.connection(for: request)
        else { return .retryable("InternalError") }
        let now = clock.now
        var headers = options.headers(of: request.message(for: group.arm), expiry: group.expiry, now: now)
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
                of: transfer, to: request[index], from: client, authorization: authorization, sentAt: now)
            results.record(result, at: index)
        }
        connection.send(
            pushes.enumerated().map {
                OutboundRequest(in: requests, index: $0, pathSuffix: $1.subscription.endpoint.target, body: nil)
            })
        return nil
    }

    private func sendResult(
        of transfer: TransferResult, to push: OutgoingPush, from client: PushServiceClient, authorization: String,
        sentAt: Timestamp
    ) -> SendResult {
        switch transfer {
        case .answered(let answer, let retryAfter):
            answeredAt.withLock { $0 = sentAt }
            let response = WebPushResponse(status: answer.status, body: answer.body, retryAfter: retryAfter)
            return client.sendResult(of: response, to: push, authorization: authorization, sentAt: sentAt)
        case .failed(.unreachable, _):
            // A host that does not exist would otherwise keep every broadcast from ending for a day.
            let isHopeless = client.mayBeMadeUp && sentAt - answeredAt.current < Self.answerLifetime
            return isHopeless ? .retryable(WebPushResponse.unavailable) : .throttled(WebPushResponse.unavailable)
        case .failed(.interrupted, _) where push.lastReason == "ConnectionLost":
            // This endpoint may be what ends the connection, so it must not be tried in a tight loop.
            return .throttled("ConnectionLost")
        case .failed(.rejectedTLS, _) where client.listing == .byWildcard:
            return .retryable("TLSFailure")
        case .failed(let failure, let cause):
            return SendResult(failure, cause: cause, credential: client.certificateScope)
        case .withdrawn:
            return .withdrawn
        }
    }
}
