import ParseCore
import Platform

/// One live query of one client.
final class Subscription: Sendable {
    let requestId: Int
    let client: LiveClient
    let query: LiveQuery
    /// Its own, or else its connection's. It is nil for a master, whose token does not matter.
    let sessionToken: String?
    private let hasEnded = Locked(false)

    init(requestId: Int, of client: LiveClient, query: LiveQuery, sessionToken: String?) {
        self.requestId = requestId
        self.client = client
        self.query = query
        self.sessionToken = client.isMaster ? nil : sessionToken ?? client.sessionToken
    }

    /// It sends under the lock, so that no event can follow the reply to an `unsubscribe`.
    func send(_ operation: String, _ content: JSONObject = [:]) {
        hasEnded.withLock { if !$0 { client.send(operation, requestId: requestId, content) } }
    }

    /// - Parameter error: What the client is told, unless the subscription has ended already.
    func end(with error: (any Error)? = nil) {
        hasEnded.withLock { hasEnded in
            if let error, !hasEnded { client.socket.send(error, requestId: requestId) }
            hasEnded = true
        }
    }
}
