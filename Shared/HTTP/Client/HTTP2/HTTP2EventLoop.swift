import CCurl
import ParseCore
import Platform

/// The loop on an `HTTP2Connection`'s thread. It starts transfers, collects their answers and replaces a connection
/// that fails.
///
/// A connection is opened by one request alone. Until curl has the server's settings it assumes 100 streams, APNs
/// allows only one before it has seen a valid token, and curl closes a connection on which a stream is refused.
final class HTTP2EventLoop {
    private typealias Instant = ContinuousClock.Instant

    /// How often the timeouts are checked while there are requests.
    private static let checkInterval = Duration.milliseconds(100)
    /// Gateways block a sender that reconnects in a tight loop.
    private static let reconnectPause = Duration.milliseconds(250)
    /// By this long after the first request, the server's settings have come even if its answer has not.
    private static let settingsDelay = Duration.milliseconds(500)

    private let endpoint: Endpoint
    private let shared: Locked<HTTP2Connection.SharedState>
    private let socket = ConnectionSocket()
    private var multi = MultiHandle()
    private var idleTransfers: [Transfer] = []
    /// Requests that had no answer when the connection was replaced. They go first on the next one.
    private var requeued: [OutboundRequest] = []

    /// How many transfers curl may hold. It grows while all of them get on the wire, so it follows the server's
    /// limit on streams, and the queue stays here, where a request can still be withdrawn.
    private var streamLimit = 1
    /// Whether the server has answered in HTTP/1.1, so that each transfer now has a connection of its own.
    private var usesHTTP1 = false
    /// How many such connections there may be. It falls when one cannot be opened, and then grows by one a second.
    private var http1Limit = 1
    private var http1LimitChangedAt = Instant.now
    private var estimator = InFlightEstimator()
    /// Requests that have long been without an answer. They must not take the places of those that would get one.
    private var slowRequestCount = 0
    private var lastAnswerAt = Instant.now
    private var failingSince: Instant?
    private var pausedUntil = Instant.now
    private var nextCheckAt = Instant.now
    /// Set once the connection is to be replaced. Requests that are still under way at that time are cut off.
    private var replaceAt: Instant?

    init(endpoint: Endpoint, shared: Locked<HTTP2Connection.SharedState>) {
        self.endpoint = endpoint
        self.shared = shared
        shared.withLock { $0.multi = multi }
    }

    func run() {
        while true {
            let queue = startWaitingRequests()
            let isBusy = queue.hasBacklog || !multi.transfers.isEmpty
            if queue.isClosed, !isBusy { break }
            if !advance() { multi.wait(upTo: isBusy ? Self.checkInterval : .seconds(60)) }
        }
        shared.withLock { $0.multi = nil }
        multi = MultiHandle()  // Closing the connection calls back into `socket`, so that must still exist.
    }

    /// How many transfers there may be now.
    private var inFlightLimit: Int {
        let limit = usesHTTP1 ? http1Limit : min(streamLimit, estimator.target + slowRequestCount)
        return min(limit, endpoint.maxInFlight)
    }

    private func startWaitingRequests() -> (hasBacklog: Bool, isClosed: Bool) {
        let now = Instant.now
        var requests: [OutboundRequest] = []
        let state = shared.withLock { shared in
            if exchange(&shared.wantsNewConnection, with: false) { replaceAt = replaceAt ?? now + endpoint.timeout }
            let room = replaceAt == nil && now >= pausedUntil ? inFlightLimit - multi.transfers.count : 0
            while requests.count < room, let request = requeued.popLast() ?? shared.waiting.popFirst() {
                requests.append(request)
            }
            shared.runningCount = multi.transfers.count + requests.count + requeued.count
            return (!shared.waiting.isEmpty || !requeued.isEmpty, shared.isClosed)
        }
        for request in requests { start(request, at: now) }
        return state
    }

    private func start(_ request: OutboundRequest, at now: Instant) {
        guard request.group.permit?.isValid(at: now) != false else {
            multi.wake()  // Its place is still free, so the loop must not go to sleep.
            return request.complete(with: .withdrawn)
        }
        guard let request = request.withBody() else {
            return request.complete(with: .failed(.unreachable, cause: "the request's body could not be made"))
        }
        let transfer = idleTransfers.popLast() ?? Transfer(endpoint: endpoint, socket: socket)
        transfer?.load(request)
        guard let transfer, multi.add(transfer) else {
            return request.complete(with: .failed(.unreachable, cause: "curl could not start a transfer"))
        }
    }

    /// Lets curl work, and acts on the results. Returns whether there may now be room for more requests.
    private func advance() -> Bool {
        var ended: [(transfer: Transfer, code: CURLcode)] = []
        socket.mayOpen = usesHTTP1 || multi.transfers.count == 1
        let turnStart = Instant.now
        let attempt = socket.corked { ended = multi.perform() }
        let now = Instant.now
        if attempt == .allowed { streamLimit = 1 }
        let hasRaisedLimit = raiseStreamLimit(hasAnswer: ended.contains { $0.code == CURLE_OK }, at: now)
        for (transfer, code) in ended {
            if let answer = transfer.answer(isWhole: code == CURLE_OK) {
                lastAnswerAt = now
                failingSince = nil
                if endpoint.maxHTTP1Connections > 1, transfer.usedHTTP1 { raiseHTTP1Limit(at: now) }
                // A turn's own time must not count. More requests in flight make it longer, which would call for more.
                if let sentAt = transfer.sentAt { estimator.record(max(turnStart - sentAt, .zero), at: now) }
                unload(transfer)?.complete(with: answer)
            } else if attempt != .refused, transfer.isLoaded {
                fail(transfer, code: code, at: now)
            }
        }
        let isCheckDue = now >= nextCheckAt
        if isCheckDue {
            checkDeadlines(at: now)
            if let limit = endpoint.maxQueueTime { turnAwayRequests(queuedFor: limit, at: now) }
        }
        // curl wants a new connection only when the old one is gone, so nothing is on the wire then.
        let isReplaced = attempt == .refused || isReplacementDue(at: now)
        if isReplaced { replaceConnection() }
        return !ended.isEmpty || hasRaisedLimit || isReplaced || isCheckDue
    }

    /// Doubles the limit if every transfer that it allows is on the wire. Returns whether it has.
    private func raiseStreamLimit(hasAnswer: Bool, at now: Instant) -> Bool {
        guard streamLimit < MultiHandle.maxStreams, multi.transfers.count == streamLimit else { return false }
        let sentBy = streamLimit == 1 && !hasAnswer ? now - Self.settingsDelay : now
        guard multi.transfers.allSatisfy({ $0.sentAt.map { $0 <= sentBy } ?? false }) else { return false }
        streamLimit = min(max(2 * streamLimit, 8), MultiHandle.maxStreams)
        return true
    }

    private func raiseHTTP1Limit(at now: Instant) {
        if !usesHTTP1 {
            usesHTTP1 = true
            http1Limit = endpoint.maxHTTP1Connections
            multi.allowConnections(http1Limit)
        } else if http1Limit < endpoint.maxHTTP1Connections, now - http1LimitChangedAt > .seconds(1) {
            http1Limit += 1
            http1LimitChangedAt = now
        }
    }

    /// The other transfers have connections of their own. If they were cut off, their requests would be sent twice.
    private func failOneHTTP1Connection(of transfer: Transfer, cause: String, at now: Instant) {
        let wasSent = transfer.sentAt != nil
        guard let request = unload(transfer) else { return }
        guard !wasSent else {
            return request.complete(with: .failed(isBriefFailure(at: now) ? .interrupted : .unreachable, cause: cause))
        }
        requeued.append(request)
        http1Limit = max(1, multi.transfers.count { $0.sentAt != nil })
        http1LimitChangedAt = now
    }

    private func fail(_ transfer: Transfer, code: CURLcode, at now: Instant) {
        let cause = transfer.cause(of: code)
        let isCertificateAlert =
            cause.containsBytes(of: "alert")
            && (cause.containsBytes(of: "certificate") || cause.containsBytes(of: "unknown ca"))
        let certificateErrors = [CURLE_PEER_FAILED_VERIFICATION, CURLE_SSL_CERTPROBLEM, CURLE_SSL_CACERT_BADFILE]
        if usesHTTP1, multi.transfers.count > 1 || http1Limit > 1 {
            failOneHTTP1Connection(of: transfer, cause: cause, at: now)
        } else if certificateErrors.contains(code) || isCertificateAlert {
            failAllRequests(with: .failed(.rejectedTLS, cause: cause), at: now)
        } else if code == CURLE_HTTP2_STREAM, !cause.containsBytes(of: "underlying") {
            unload(transfer)?.complete(with: .failed(.streamLost, cause: cause))
        } else if transfer.sentAt != nil, isBriefFailure(at: now) {
            unload(transfer)?.complete(with: .failed(.interrupted, cause: cause))
        } else {
            failAllRequests(with: .failed(.unreachable, cause: cause), at: now)
        }
    }

    /// Connections end all the time. Only failures that go on for a second, with no answer between, are an outage.
    private func isBriefFailure(at now: Instant) -> Bool {
        let since = failingSince ?? now
        failingSince = since
        return now - since < .seconds(1)
    }

    /// Fails the queued requests too, because each would otherwise fail in the same way after its own attempt to connect.
    private func failAllRequests(with result: TransferResult, at now: Instant) {
        pausedUntil = now + Self.reconnectPause
        replaceConnection()
        var waiting = shared.withLock { exchange(&$0.waiting, with: Queue()) }
        while let request = requeued.popLast() ?? waiting.popFirst() { request.complete(with: result) }
    }

    /// Fails the requests that have timed out. curl's own timeout would count the time that a request spends waiting for a stream.
    private func checkDeadlines(at now: Instant) {
        nextCheckAt = now + Self.checkInterval
        slowRequestCount = multi.transfers.count { $0.sentAt.map { now - $0 > Self.checkInterval } == true }
        let isSilent = now - lastAnswerAt > endpoint.timeout / 2
        for transfer in multi.transfers where transfer.sentAt.map({ now - $0 > endpoint.timeout }) == true {
            // curl would go on using a connection that has fallen silent.
            if isSilent { replaceAt = min(replaceAt ?? now + .seconds(1), now + .seconds(1)) }
            let failure: TransferFailure =
                !isSilent ? .streamLost : isBriefFailure(at: now) ? .interrupted : .unreachable
            let result =
                transfer.answer() ?? .failed(failure, cause: "no answer within \(endpoint.timeout.milliseconds) ms")
            unload(transfer)?.complete(with: result)
        }
    }

    /// Ends the requests that have been queued for too long. Once most of those under way have waited as long for the
    /// server, the others would fare no better, and so all end.
    private func turnAwayRequests(queuedFor limit: Duration, at now: Instant) {
        let overdueCount = multi.transfers.count { $0.waitingSince.map { now - $0 > limit } == true }
        let isServerSlow = 2 * overdueCount > multi.transfers.count && multi.transfers.count >= inFlightLimit
        let overdue = shared.withLock { shared in
            var queued = exchange(&shared.waiting, with: Queue())
            var overdue: [OutboundRequest] = []
            while let request = queued.popFirst() {
                if isServerSlow || now - request.group.createdAt > limit {
                    overdue.append(request)
                } else {
                    shared.waiting.append(request)
                }
            }
            return overdue
        }
        for request in overdue { request.complete(with: .failed(.congested, cause: "the server is slow")) }
    }

    private func isReplacementDue(at now: Instant) -> Bool {
        replaceAt.map { now >= $0 || multi.transfers.allSatisfy { $0.sentAt == nil } } ?? false
    }

    /// Requests that have no answer go again on the new connection.
    private func replaceConnection() {
        for transfer in multi.transfers {
            if let answer = transfer.answer() {
                unload(transfer)?.complete(with: answer)
            } else if let request = unload(transfer) {
                requeued.append(request)
            }
        }
        multi = MultiHandle()
        streamLimit = 1
        usesHTTP1 = false
        replaceAt = nil
        shared.withLock { $0.multi = multi }
    }

    /// Takes the transfer from curl for reuse, and returns its request; nil if that has been done already.
    private func unload(_ transfer: Transfer) -> OutboundRequest? {
        guard let request = transfer.unload() else { return nil }
        multi.remove(transfer)
        idleTransfers.append(transfer)
        return request
    }
}
