import CCurl
import Platform

/// The work of a lane's thread: it starts transfers, collects their answers and replaces a connection that fails.
final class LaneLoop {
    private static let tick = Duration.milliseconds(100)
    /// Gateways block a sender that reconnects in a tight loop.
    private static let reconnectPause = Duration.milliseconds(250)
    private static let firstAllowance = 8

    private let endpoint: Endpoint
    private let mailbox: Locked<Lane.Mailbox>
    private let socket = SocketWatch()
    private var multiplexer = Multiplexer()
    private var spareTransfers: [Transfer] = []

    /// How many transfers curl may hold. It grows while all of them get on the wire, so it follows the server's
    /// limit on streams, and the queue stays here, where a request can still be withdrawn.
    private var allowance = firstAllowance
    private var knownOpenings = 0
    private var lastAnswerAt = ContinuousClock.now
    private var failingSince: ContinuousClock.Instant?
    private var pausedUntil = ContinuousClock.now
    private var nextCheckAt = ContinuousClock.now
    /// Set while the connection is being given up: what is still under way then is cut off.
    private var replaceAt: ContinuousClock.Instant?
    /// What those that are cut off are told, if the connection is being given up because it failed.
    private var lastConnectionFault: TransferResult?

    init(endpoint: Endpoint, mailbox: Locked<Lane.Mailbox>) {
        (self.endpoint, self.mailbox) = (endpoint, mailbox)
        mailbox.withLock { $0.multiplexer = multiplexer }
    }

    func run() {
        while true {
            let (hasBacklog, isClosed) = startWaitingRequests()
            if isClosed, !hasBacklog, multiplexer.transfers.isEmpty { break }
            var ended: [(transfer: Transfer, code: CURLcode)] = []
            socket.corked { ended = multiplexer.perform() }
            let now = ContinuousClock.now
            let hasGrown = adjustAllowance()
            for (transfer, code) in ended { finish(transfer, result(of: transfer, code: code, at: now)) }
            if now >= nextCheckAt { checkDeadlines(at: now) }
            replaceConnectionIfDue(at: now)
            guard ended.isEmpty, !hasGrown else { continue }
            multiplexer.wait(upTo: hasBacklog || !multiplexer.transfers.isEmpty ? Self.tick : .seconds(60))
        }
        mailbox.withLock { $0.multiplexer = nil }
        multiplexer = Multiplexer()  // Closing the connection calls back into `socket`, so that must still exist.
    }

    private func startWaitingRequests() -> (hasBacklog: Bool, isClosed: Bool) {
        let now = ContinuousClock.now
        var requests: [OutboundRequest] = []
        let state = mailbox.withLock { mailbox in
            if exchange(&mailbox.wantsNewConnection, with: false) { replaceAt = replaceAt ?? now + endpoint.timeout }
            let room = replaceAt == nil && now >= pausedUntil ? allowance - multiplexer.transfers.count : 0
            while requests.count < room, let request = mailbox.waiting.popFirst() { requests.append(request) }
            mailbox.running = multiplexer.transfers.count + requests.count
            return (!mailbox.waiting.isEmpty, mailbox.isClosed)
        }
        for request in requests { start(request, at: now) }
        if !requests.isEmpty, multiplexer.transfers.isEmpty { multiplexer.wake() }  // All withdrawn: take the next.
        return state
    }

    private func start(_ request: OutboundRequest, at now: ContinuousClock.Instant) {
        guard request.permit?.isValid(at: now) != false else { return request.completion(.withdrawn) }
        let transfer = spareTransfers.popLast() ?? Transfer(endpoint: endpoint, socket: socket)
        transfer?.load(request)
        guard let transfer, multiplexer.add(transfer) else {
            return request.completion(.failed(.unreachable, cause: "curl could not start a transfer"))
        }
    }

    /// Returns whether it grew.
    private func adjustAllowance() -> Bool {
        if socket.openings != exchange(&knownOpenings, with: socket.openings) { allowance = Self.firstAllowance }
        guard allowance < Multiplexer.mostStreams, multiplexer.transfers.count == allowance,
            multiplexer.transfers.values.allSatisfy({ $0.sentAt != nil })
        else { return false }
        allowance = min(2 * allowance, Multiplexer.mostStreams)
        return true
    }

    private func result(of transfer: Transfer, code: CURLcode, at now: ContinuousClock.Instant) -> TransferResult {
        if let answer = transfer.answered {
            (lastAnswerAt, failingSince) = (now, nil)
            return answer
        }
        let cause = transfer.cause(of: code)
        let isCertificateAlert =
            cause.contains("alert") && (cause.contains("certificate") || cause.contains("unknown ca"))
        let certificateFaults = [CURLE_PEER_FAILED_VERIFICATION, CURLE_SSL_CERTPROBLEM, CURLE_SSL_CACERT_BADFILE]
        if certificateFaults.contains(code) || isCertificateAlert {
            return failWaiting(with: .failed(.rejectedTLS, cause: cause), at: now)
        }
        if code == CURLE_HTTP2_STREAM, !cause.contains("underlying") { return .failed(.streamLost, cause: cause) }
        guard transfer.sentAt != nil, isStillInterruption(at: now) else {
            return failWaiting(with: .failed(.unreachable, cause: cause), at: now)
        }
        return .failed(.interrupted, cause: cause)
    }

    /// Connections end all the time. Only failures that go on for a second, with no answer between, are an outage.
    private func isStillInterruption(at now: ContinuousClock.Instant) -> Bool {
        let since = failingSince ?? now
        failingSince = since
        return now - since < .seconds(1)
    }

    /// What is queued would meet the same fate, one connection attempt after another.
    private func failWaiting(with result: TransferResult, at now: ContinuousClock.Instant) -> TransferResult {
        pausedUntil = now + Self.reconnectPause
        replaceAt = now
        lastConnectionFault = result
        var waiting = mailbox.withLock { exchange(&$0.waiting, with: Queue()) }
        while let request = waiting.popFirst() { request.completion(result) }
        return result
    }

    /// curl's own timeout would count the time that a request spends waiting for a stream.
    private func checkDeadlines(at now: ContinuousClock.Instant) {
        nextCheckAt = now + Self.tick
        for transfer in multiplexer.transfers.values {
            guard let sentAt = transfer.sentAt, now - sentAt > endpoint.timeout else { continue }
            let cause = "no answer within \(endpoint.timeout.milliseconds) ms"
            if now - lastAnswerAt < endpoint.timeout / 2 {
                finish(transfer, transfer.answered ?? .failed(.streamLost, cause: cause))
            } else {
                // curl would go on using a connection that has fallen silent.
                replaceAt = min(replaceAt ?? now + .seconds(1), now + .seconds(1))
                let failure: TransferFailure = isStillInterruption(at: now) ? .interrupted : .unreachable
                finish(transfer, transfer.answered ?? .failed(failure, cause: cause))
            }
        }
    }

    private func replaceConnectionIfDue(at now: ContinuousClock.Instant) {
        guard let replaceAt, now >= replaceAt || multiplexer.transfers.values.allSatisfy({ $0.sentAt == nil }) else {
            return
        }
        let fault = lastConnectionFault.take() ?? .failed(.interrupted, cause: "the connection was replaced")
        for transfer in multiplexer.transfers.values { finish(transfer, transfer.answered ?? fault) }
        multiplexer = Multiplexer()
        self.replaceAt = nil
        mailbox.withLock { $0.multiplexer = multiplexer }
        multiplexer.wake()
    }

    private func finish(_ transfer: Transfer, _ result: TransferResult) {
        multiplexer.remove(transfer)
        transfer.finish(with: result)
        spareTransfers.append(transfer)
    }
}
