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
            if listing.isByWildcard {
                if state.byOrigin[origin] == nil {
                    // Hosts that have accepted a push have places of their own, which made-up ones cannot take.
                    _ = Self.makeRoom(in: &state, among: \.hasAccepted)
                    guard Self.makeRoom(in: &state, among: { !$0.hasAccepted }) else { return nil }
                }
                state.wildcardOrigins.removeAll { $0 == origin }
                state.wildcardOrigins.append(origin)
            }
            let client =
                state.byOrigin[origin] ?? PushServiceClient(origin: origin, listing: listing, credential: credential)
            state.byOrigin[origin] = client
            return client
        }
    }

    /// Whether the other hosts of the client's push service leave it room. They tend to hang together, and would fill
    /// the window if each had a share of its own.
    func hasRoom(for client: PushServiceClient, isExpress: Bool, window: Int) -> Bool {
        let others = state.withLock { state in
            state.byOrigin.values.filter { $0 !== client && $0.listing.service == client.listing.service }
        }
        return others.reduce(0) { $0 + $1.load(isExpress: isExpress) } < PushServiceClient.share(of: window)
    }

    /// If such clients have all their places, drops the idle one that was used longest ago. False if none is idle.
    private static func makeRoom(in state: inout State, among isIncluded: (PushServiceClient) -> Bool) -> Bool {
        let origins = state.wildcardOrigins.filter { state.byOrigin[$0].map(isIncluded) == true }
        guard origins.count >= maxWildcardOrigins else { return true }
        guard let idle = origins.first(where: { state.byOrigin[$0]?.isIdle == true }) else { return false }
        state.byOrigin[idle] = nil
        state.wildcardOrigins.removeAll { $0 == idle }
        return true
    }
}
