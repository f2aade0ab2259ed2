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
        var hasAnswered = false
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

    let listing: PushServiceHosts.Listing
    let tokens: VapidTokenCache
    /// What an error in the TLS handshake applies to.
    let certificateScope: String
    private let keyScope: String
    private let endpoint: Endpoint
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

    var isIdle: Bool { state.withLock { ($0.express?.load ?? 0) + ($0.bulk?.load ?? 0) == 0 } }

    /// Whether nothing shows that its host exists.
    var mayBeMadeUp: Bool { listing == .byWildcard && !state.withLock { $0.hasAnswered } }

    /// Starts it at its first use.
    func connection(for request: SendRequest) throws -> HTTP2Connection {
        try state.withLock { state in
            if let connection = request.isExpress ? state.express : state.bulk { return connection }
            var endpoint = endpoint
            endpoint.maxInFlight = max(1, request.window / Self.sharesOfWindow)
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
        let refusesToken = response.refusesToken
        if refusesToken { tokens.replace(authorization, at: .now) }
        let acceptsNothing = state.withLock { state in
            state.hasAnswered = true
            if result == .accepted {
                state.acceptedAt = sentAt
                state.refused = []
            }
            if refusesToken, state.refused.count < Self.minRefusals { state.refused.insert(push.recipient.key) }
            return state.refused.count == Self.minRefusals
                && sentAt - (state.acceptedAt ?? .epoch) > Self.acceptanceLifetime
        }
        guard acceptsNothing, listing == .byName, result == .rejected(WebPushResponse.vapidRefused) else {
            return result
        }
        let message = "\(keyScope): every push is refused (HTTP \(response.status)). Check the subject and the clock."
        return .configurationError(
            ConfigurationError(
                scope: keyScope, reason: WebPushResponse.vapidRefused, message: message, isCertain: false))
    }
}
