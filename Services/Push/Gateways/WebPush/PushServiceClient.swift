import HTTP
import ParseCore
import Platform

/// Sends to one push service, which is one origin, and remembers how it has answered.
///
/// It has a connection for express pushes and one for the rest. Each encrypts its pushes on its own thread.
final class PushServiceClient: Sendable {
    private struct State {
        var express: HTTP2Connection?
        var bulk: HTTP2Connection?
        /// How many pushes have no result yet.
        var expressLoad = 0
        var bulkLoad = 0
        var hasAnswered = false
        /// Until when the service wants no pushes from us at all.
        var pausedUntil = Timestamp.epoch
        /// Whether a name server has denied that the host exists.
        var isUnknownHost = false
        var lookedUpAt = Timestamp.epoch
        var acceptedAt: Timestamp?
        /// The installations whose pushes were refused since one was last accepted.
        var refused: Set<Int64> = []
    }

    /// A slow push service can fill only this part of the send window, so that the others have the rest.
    private static let sharesOfWindow = 4
    /// Pushes that it keeps waiting for longer go back to the database, and free their room in the window.
    private static let maxQueueTime = Duration.seconds(1)
    private static let maxHTTP1Connections = 32
    /// It takes refusals for this many devices, and no acceptance for this long, to put the blame on our keys.
    private static let minRefusals = 10
    private static let acceptanceLifetime = Duration.seconds(3600)
    private static let maxPause = Duration.seconds(3600)
    /// How long a push waits for a host that may be made up, though its name resolves.
    private static let maxWaitForFirstAnswer = Duration.seconds(3600)
    private static let lookupLifetime = Duration.seconds(30)

    let listing: PushServiceHosts.Listing
    let tokens: VapidTokenCache
    /// What an error in the TLS handshake applies to.
    let certificateScope: String
    private let keyScope: String
    private let endpoint: Endpoint
    private let quotaDetector = ProjectQuotaDetector()
    private let state = Locked(State())

    init(origin: String, listing: PushServiceHosts.Listing, credential: WebPushCredential) {
        self.listing = listing
        tokens = VapidTokenCache(credential, origin: origin)
        certificateScope = "\(credential.name) at \(origin)"
        keyScope = "\(credential.name).vapidDetails at \(origin)"
        var endpoint = credential.endpoint
        endpoint.origin = origin
        endpoint.maxHTTP1Connections = Self.maxHTTP1Connections
        endpoint.maxQueueTime = Self.maxQueueTime
        self.endpoint = endpoint
    }

    static func share(of window: Int) -> Int { max(1, window / sharesOfWindow) }

    var isIdle: Bool { state.withLock { $0.expressLoad + $0.bulkLoad == 0 } }

    var hasAccepted: Bool { state.withLock { $0.acceptedAt != nil } }

    func load(isExpress: Bool) -> Int { state.withLock { isExpress ? $0.expressLoad : $0.bulkLoad } }

    func changeLoad(by count: Int, isExpress: Bool) {
        state.withLock { if isExpress { $0.expressLoad += count } else { $0.bulkLoad += count } }
    }

    /// How long the service still wants us to wait, if it does.
    func pause(at now: Timestamp) -> Duration? {
        let left = state.withLock { $0.pausedUntil - now }
        return left > .zero && left <= Self.maxPause ? left : nil
    }

    /// The result of a push that could not reach the host. An outage is waited out, but a host that does not exist uses
    /// up attempts, or one stranger's subscription would keep every broadcast from ending for a day.
    func resultWhenUnreachable(dueSince: Timestamp, now: Timestamp) -> SendResult {
        let isHopeless = state.withLock { $0.isUnknownHost } || now - dueSince > Self.maxWaitForFirstAnswer
        return mayBeMadeUp && isHopeless
            ? .retryable(WebPushResponse.unavailable) : .throttled(WebPushResponse.unavailable)
    }

    /// Finds out, for later tries, whether a host that cannot be reached exists. Returns the thread, if it starts one.
    ///
    /// - Parameter isUnknown: Asks a name server, which can take many seconds.
    @discardableResult
    func lookUpHost(at now: Timestamp, isUnknown: @escaping @Sendable () -> Bool) -> BlockingThread? {
        guard mayBeMadeUp else { return nil }
        let isDue = state.withLock { state in
            guard now - state.lookedUpAt > Self.lookupLifetime else { return false }
            state.lookedUpAt = now
            return true
        }
        guard isDue else { return nil }
        return try? BlockingThread { [state] in
            let isUnknownHost = isUnknown()
            state.withLock { $0.isUnknownHost = isUnknownHost }
        }
    }

    private var mayBeMadeUp: Bool { listing.isByWildcard && !state.withLock { $0.hasAnswered } }

    func noteAccepted(at time: Timestamp) {
        quotaDetector.noteAccepted()
        state.withLock { state in
            state.hasAnswered = true
            state.acceptedAt = time
            state.refused = []
        }
    }

    /// Many devices in a row show that the limit is ours, and not a device's.
    func noteThrottled(_ token: String, for wait: Duration, at time: Timestamp) {
        guard quotaDetector.exceededQuota(afterThrottling: token) == .project else { return }
        state.withLock { $0.pausedUntil = time + min(wait, Self.maxPause) }
    }

    /// Starts it at its first use.
    func connection(for request: SendRequest) throws -> HTTP2Connection {
        try state.withLock { state in
            if let connection = request.isExpress ? state.express : state.bulk { return connection }
            var endpoint = endpoint
            endpoint.maxInFlight = Self.share(of: request.window)
            let connection = try HTTP2Connection(endpoint)
            if request.isExpress { state.express = connection } else { state.bulk = connection }
            return connection
        }
    }

    /// - Parameter authorization: The header that the push was sent with.
    func sendResult(of response: WebPushResponse, to push: OutgoingPush, authorization: String, sentAt: Timestamp)
        -> SendResult
    {
        let result = response.sendResult(lastReason: push.lastReason, sentAt: sentAt)
        if result == .accepted {
            noteAccepted(at: sentAt)
            return result
        }
        if response.isOverLimit, let wait = response.retryAfter {
            noteThrottled(push.recipient.token, for: wait, at: sentAt)
        }
        let refusesToken = response.refusesToken
        if refusesToken { tokens.replace(authorization, at: .now) }
        let acceptsNothing = state.withLock { state in
            state.hasAnswered = true
            if refusesToken, state.refused.count < Self.minRefusals { state.refused.insert(push.recipient.key) }
            return state.refused.count == Self.minRefusals
                && sentAt - (state.acceptedAt ?? .epoch) > Self.acceptanceLifetime
        }
        guard acceptsNothing, listing.isMainHost, result == .rejected(WebPushResponse.vapidRefused) else {
            return result
        }
        let message = "\(keyScope): every push is refused (HTTP \(response.status)). Check the subject and the clock."
        return .configurationError(
            ConfigurationError(
                scope: keyScope, reason: WebPushResponse.vapidRefused, message: message, isCertain: false))
    }
}
