import HTTP
import Objects
import ParseAPI
import ParseCore
import Platform
import ServiceCatalog
import Storage

/// Answers the messages on one socket, in their order.
final class LiveConnection: Sendable {
    private let socket: WebSocket
    private let handshake: Request
    private let context: LiveQueryContext
    /// Nil until `connect` has been accepted.
    private let client = Locked<LiveClient?>(nil)

    init(on socket: WebSocket, handshake: Request, context: LiveQueryContext) {
        self.socket = socket
        self.handshake = handshake
        self.context = context
    }

    private var settings: Settings { context.server.settings }

    /// Returns once the socket has closed.
    func run() async {
        async let _ = closeUnlessConnectedInTime()
        while let message = await socket.receive() {
            await answer(message)
            await Task.yield()  // One read can hold thousands of messages.
        }
        if let client = client.current { context.subscriptions.removeAll(of: client) }
        switch socket.dropReason {
        case .slowReader: context.metrics.count(.slowReader)
        case .silence: context.metrics.count(.silence)
        case nil: break
        }
    }

    private func closeUnlessConnectedInTime() async throws {
        try await Task.sleep(for: context.settings.connectTimeout)
        guard client.current == nil else { return }
        let message = "No connect was accepted in time (liveQuery.connectSeconds)."
        socket.send(LiveQueryError(code: 2, message: message), requestId: nil)
        socket.close(.policyViolation)
    }

    private func answer(_ bytes: [UInt8]) async {
        var requestId: Int?
        do {
            let json = try parse(bytes)
            requestId = json["requestId"]?.int
            let message = try ClientMessage(json)
            switch message.operation {
            case .connect: try connect(message)
            case .subscribe, .update: try await subscribe(message, size: bytes.count)
            case .unsubscribe: try unsubscribe(message)
            }
        } catch is CancellationError {
            return
        } catch {
            socket.send(error, requestId: requestId)
        }
    }

    private func parse(_ bytes: [UInt8]) throws -> JSON {
        do {
            return try settings.limits.json(from: bytes, subject: "The message")
        } catch  where error.code != .pastLimit {
            throw LiveQueryError.malformed(error.message)
        }
    }

    /// As on the REST API, a session is looked at only when it is used. The JavaScript SDK goes on connecting with the
    /// token that it started with, long after a logout, and subscribes with the current one.
    private func connect(_ message: ClientMessage) throws(LiveQueryError) {
        guard let principal = try? settings.principal(connectingWith: message.fields, after: handshake) else {
            throw .unauthorized
        }
        let isMaster =
            switch principal {
            case .client: false
            case .master, .readOnlyMaster: true
            case .apiKey(let key): key.covers([.data])
            }
        let fileURLs = FileURLs(serverURL: settings.serverURL(for: handshake), appId: settings.keys.appId)
        let accepted = LiveClient(message, on: socket, isMaster: isMaster, fileURLs: fileURLs)
        // A second `connect` starts afresh, so that no subscription keeps the rights of the first.
        if let earlier = client.withLock({ exchange(&$0, with: accepted) }) {
            context.subscriptions.removeAll(of: earlier)
        }
        accepted.send("connected")
    }

    private func subscribe(_ message: ClientMessage, size: Int) async throws {
        let client = try requireClient()
        let requestId = try message.requestId()
        if message.operation == .update, context.subscriptions.find(requestId, of: client) == nil {
            throw LiveQueryError.unknownSubscription
        }
        let query = try LiveQuery(message.fields["query"], size: size, context: context)
        let subscription = Subscription(
            requestId: requestId, of: client, query: query, sessionToken: message.sessionToken)
        _ = try await context.storage.read { tables in
            let caller = try subscription.sessionToken.flatMap { try tables.sessions.caller(withToken: $0) }
            return try SubscriberView(
                of: try tables.schemas.schema(of: query.parseClass), for: subscription, as: caller)
        }
        try await context.subscriptions.add(subscription, waking: context.storage.rowChangeSignal.wakeup)
    }

    private func unsubscribe(_ message: ClientMessage) throws(LiveQueryError) {
        let client = try requireClient()
        let requestId = try message.requestId()
        guard let subscription = context.subscriptions.find(requestId, of: client) else { throw .unknownSubscription }
        context.subscriptions.remove(subscription)
        client.send("unsubscribed", requestId: requestId)
    }

    private func requireClient() throws(LiveQueryError) -> LiveClient {
        guard let client = client.current else { throw .notConnected }
        return client
    }
}
