import HTTP
import ParseCore
import Runtime

/// The limits in the setting `liveQuery`. Its `classNames` are among the storage's options, since every writer needs
/// them.
struct LiveQuerySettings: Sendable {
    private static let keys = [
        "classNames", "maxConnections", "maxSubscriptions", "maxMessageBytes", "maxQueueBytes", "connectSeconds",
        "pingSeconds",
    ]
    /// All sockets together may queue as much as this many full queues.
    private static let maxFullQueues = 32

    let maxConnections: Int
    /// For one connection.
    let maxSubscriptions: Int
    let connectTimeout: Duration
    let socketLimits: WebSocketLimits

    init(_ setting: Setting?) throws(UsageError) {
        if let unknown = setting?.json.object?.keys.first(where: { !Self.keys.contains($0) }) {
            throw UsageError("liveQuery has no key \(unknown.quoted). It takes \(Self.keys.joined(separator: ", ")).")
        }
        maxConnections = try setting?["maxConnections"]?.integer(in: 1...1_000_000) ?? 10_000
        maxSubscriptions = try setting?["maxSubscriptions"]?.integer(in: 1...10_000) ?? 100
        connectTimeout = .seconds(try setting?["connectSeconds"]?.number(in: 0.1...3600) ?? 10)
        let queueBytes = try setting?["maxQueueBytes"]?.integer(in: 1024...1 << 30) ?? 8 << 20
        socketLimits = WebSocketLimits(
            messageBytes: try setting?["maxMessageBytes"]?.integer(in: 1024...1 << 20) ?? 64 << 10,
            queueBytes: queueBytes, allQueuesBytes: Self.maxFullQueues * queueBytes,
            pingInterval: .seconds(try setting?["pingSeconds"]?.number(in: 0.1...3600) ?? 10))
    }
}
