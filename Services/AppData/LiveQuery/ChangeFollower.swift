import HTTP
import ParseCore
import Platform
import Runtime
import Storage

/// Follows the writes of all processes, for the subscribers of this one.
struct ChangeFollower {
    private static let pollInterval = Duration.milliseconds(100)
    /// Under a steady flow of writes, this pause lets many share one round's reads.
    private static let pauseBetweenRounds = Duration.milliseconds(5)
    private static let pageSize: Int64 = 256
    private static let pageBytes = 1 << 20
    private static let tokensInOneRead = 100

    let context: LiveQueryContext

    private var subscriptions: SubscriptionRegistry { context.subscriptions }
    private var storage: AppDataStorage { context.storage }

    func run() async {
        // The number of the last change that has been delivered.
        var cursor: Int64 = 0
        await repeatUntilCancelled("Following changes for live queries") {
            // They are taken first, so that `last` covers every write that was acknowledged before they came.
            let arrivals = subscriptions.arrivals
            if arrivals.isEmpty, subscriptions.classes.isEmpty { return await subscriptions.arrived.wait() }
            let last = try await storage.numberRowChanges()
            while cursor != last { cursor = try await deliverPage(after: cursor, upTo: last) }
            for arrival in arrivals { subscriptions.start(arrival) }
            try await Task.sleep(for: Self.pauseBetweenRounds)
            await storage.rowChangeSignal.wakeup.wait(upTo: Self.pollInterval - Self.pauseBetweenRounds)
        }
    }

    /// Returns the new cursor. If it throws, nothing has been sent.
    private func deliverPage(after cursor: Int64, upTo last: Int64) async throws -> Int64 {
        try Task.checkCancellation()
        let classes = subscriptions.classes
        guard !classes.isEmpty else { return last }
        // The numbers go back if the database is restored to an earlier state.
        guard cursor < last, let page = try await readPage(cursor + 1...min(last, cursor + Self.pageSize), in: classes)
        else {
            closeSockets(subscribedTo: classes)
            return last
        }
        guard !page.changes.isEmpty else { return page.lastNumber }
        let subscribers = subscriptions.subscriptions(to: Set(page.schemas.keys))
        let callers = try await callers(withTokens: Set(subscribers.compactMap(\.sessionToken)))
        let delivery = EventDelivery(page: page, callers: callers, context: context)
        try await BlockingThread.run { delivery.send(to: subscribers) }
        return page.lastNumber
    }

    private func readPage(_ numbers: ClosedRange<Int64>, in classes: Set<ParseClass>) async throws -> ChangePage? {
        try await storage.read { tables in
            try tables.rowChanges.page(of: numbers, in: classes, maxBytes: Self.pageBytes).map {
                try ChangePage($0, schema: tables.schemas.schema(of:))
            }
        }
    }

    /// The tokens of sessions that have ended are left out.
    private func callers(withTokens tokens: Set<String>) async throws -> [String: Caller] {
        let tokens = Array(tokens)
        var callers: [String: Caller] = [:]
        for start in stride(from: 0, to: tokens.count, by: Self.tokensInOneRead) {
            let some = tokens[start...].prefix(Self.tokensInOneRead)
            let found = try await storage.read { tables in try some.map { try tables.sessions.caller(withToken: $0) } }
            for (token, caller) in zip(some, found) { callers[token] = caller?.withoutUserRow }
        }
        return callers
    }

    /// A client knows that it may have missed events only if its socket closes.
    private func closeSockets(subscribedTo classes: Set<ParseClass>) {
        Log.warning("Changes were removed before they had been sent to live queries, whose sockets are now closed.")
        for client in subscriptions.subscriptions(to: classes).map(\.client) {
            if client.socket.isOpen { context.metrics.count(.missedChanges) }
            client.socket.close(.internalError)
            subscriptions.removeAll(of: client)
        }
    }
}
