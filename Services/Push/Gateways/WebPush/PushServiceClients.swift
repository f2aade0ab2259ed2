import Platform

/// The clients of the push services that subscriptions lead to.
///
/// A wildcard covers endless hosts, so only some of them have a client at a time. That bounds the threads, connections
/// and tokens that strangers can cause.
final class PushServiceClients: Sendable {
    private struct State {
        var byOrigin: [String: PushServiceClient] = [:]
        /// The origins that only a wildcard covers, the one that was used longest ago first.
        var wildcardOrigins: [String] = []
    }

    static let maxWildcardOrigins = 32

    private let credential: WebPushCredential
    private let state = Locked(State())

    init(_ credential: WebPushCredential) { self.credential = credential }

    /// Nil if there is no room for another now.
    func client(for origin: String, listing: PushServiceHosts.Listing) -> PushServiceClient? {
        state.withLock { state in
            if listing == .byWildcard {
                state.wildcardOrigins.removeAll { $0 == origin }
                if state.wildcardOrigins.count == Self.maxWildcardOrigins {
                    let idle = state.wildcardOrigins.firstIndex { state.byOrigin[$0]?.isIdle != false }
                    guard let idle else { return nil }
                    state.byOrigin[state.wildcardOrigins.remove(at: idle)] = nil
                }
                state.wildcardOrigins.append(origin)
            }
            let client =
                state.byOrigin[origin] ?? PushServiceClient(origin: origin, listing: listing, credential: credential)
            state.byOrigin[origin] = client
            return client
        }
    }
}
