import ParseCore
import Platform

/// The subscriptions of one process.
///
/// A new one waits until the follower has dealt with all earlier writes, and then starts it. So it gets none of those,
/// and one that it replaces gets them all.
final class SubscriptionRegistry: Sendable {
    /// A subscription that has yet to start. A client has at most one, since its messages are answered in turn.
    struct Arrival: Sendable {
        let subscription: Subscription
        fileprivate let started = Wakeup()
    }

    private struct State {
        /// By client id, and then by request id.
        var byClient: [String: [Int: Subscription]] = [:]
        var byClass: [ParseClass: [ObjectIdentifier: Subscription]] = [:]
        /// By client id.
        var arrivals: [String: Arrival] = [:]
        /// That of the queries of all subscriptions and arrivals.
        var size = 0

        mutating func remove(_ subscription: Subscription) {
            let parseClass = subscription.query.parseClass
            guard byClass[parseClass]?.removeValue(forKey: ObjectIdentifier(subscription)) != nil else { return }
            if byClass[parseClass]?.isEmpty == true { byClass[parseClass] = nil }
            byClient[subscription.client.id]?[subscription.requestId] = nil
            size -= subscription.query.size
        }
    }

    private static let maxSizeForClient = 2 << 20
    private static let maxSize = 64 << 20

    /// Signalled for each arrival, so that a follower with no subscribers need not be woken by writes.
    let arrived = Wakeup()
    private let maxPerClient: Int
    private let state = Locked(State())

    init(maxPerClient: Int) { self.maxPerClient = maxPerClient }

    var count: Int { state.withLock { $0.byClass.values.map(\.count).reduce(0, +) } }
    var classes: Set<ParseClass> { state.withLock { Set($0.byClass.keys) } }
    var arrivals: [Arrival] { state.withLock { Array($0.arrivals.values) } }

    func find(_ requestId: Int, of client: LiveClient) -> Subscription? {
        state.withLock { $0.byClient[client.id]?[requestId] }
    }

    func subscriptions(to classes: Set<ParseClass>) -> [Subscription] {
        state.withLock { state in classes.compactMap { state.byClass[$0] }.flatMap(\.values) }
    }

    /// Returns once the subscription has started, or the task is cancelled.
    func add(_ subscription: Subscription, waking follower: Wakeup) async throws {
        let arrival = Arrival(subscription: subscription)
        try state.withLock { state in
            try requireRoom(for: subscription, in: state)
            state.arrivals[subscription.client.id] = arrival
            state.size += subscription.query.size
        }
        arrived.signal()
        follower.signal()
        await arrival.started.wait()
    }

    /// Puts the arrival in the place of any subscription with its request id, and tells the client.
    func start(_ arrival: Arrival) {
        let subscription = arrival.subscription
        let clientId = subscription.client.id
        state.withLock { state in
            guard state.arrivals.removeValue(forKey: clientId) != nil else { return }  // The client has gone.
            if let replaced = state.byClient[clientId]?[subscription.requestId] { state.remove(replaced) }
            state.byClient[clientId, default: [:]][subscription.requestId] = subscription
            state.byClass[subscription.query.parseClass, default: [:]][ObjectIdentifier(subscription)] = subscription
        }
        subscription.send("subscribed")
        arrival.started.signal()
    }

    /// - Parameter error: What the client is told.
    func remove(_ subscription: Subscription, because error: (any Error)? = nil) {
        state.withLock { $0.remove(subscription) }
        subscription.end(with: error)
    }

    func removeAll(of client: LiveClient) {
        let removed = state.withLock { state in
            state.size -= state.arrivals.removeValue(forKey: client.id)?.subscription.query.size ?? 0
            let subscriptions = state.byClient.removeValue(forKey: client.id) ?? [:]
            for subscription in subscriptions.values { state.remove(subscription) }
            return subscriptions.values
        }
        for subscription in removed { subscription.end() }
    }

    private func requireRoom(for subscription: Subscription, in state: State) throws(ParseError) {
        let others = state.byClient[subscription.client.id]?.values.filter { $0.requestId != subscription.requestId }
        let sizes = others?.map(\.query.size) ?? []
        guard sizes.count < maxPerClient else {
            throw ParseError(
                .pastLimit, "This socket has reached its \(maxPerClient) subscriptions (liveQuery.maxSubscriptions).")
        }
        guard sizes.reduce(subscription.query.size, +) <= Self.maxSizeForClient else {
            throw ParseError(
                .pastLimit, "The queries on this socket are past the limit of \(Self.maxSizeForClient) bytes in all.")
        }
        guard state.size + subscription.query.size <= Self.maxSize else {
            throw ParseError(.tryLater, "The server holds as many live queries as it can. Try again later.")
        }
    }
}
