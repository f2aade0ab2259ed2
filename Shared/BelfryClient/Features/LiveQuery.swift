import Foundation
internal import ParseCore

/// What a live query reports.
public enum LiveEvent<Fields: Model>: Sendable {
    /// The server sends every write from now on. It comes again after each reconnection, before which some may have
    /// been missed.
    case subscribed
    /// An object that matches was created.
    case created(Record<Fields>)
    /// An object that matches was changed.
    case updated(Record<Fields>)
    /// An object was changed, and matches now.
    case entered(Record<Fields>)
    /// An object was changed, and no longer matches or may no longer be read. It has the object's ``Record/id``.
    case left(id: String)
    /// An object that matched was deleted. It has the object's ``Record/id``.
    case deleted(id: String)
}

/// Live queries.
extension Belfry {
    /// Reports the server's writes that concern a query, and updates the stored copies of their objects.
    ///
    /// Only the query's constraints count. It reconnects with back-off until the caller stops listening. It throws if
    /// the server refuses the query, and at the first event after the user has changed.
    public func subscribe<Fields>(to query: Query<Fields>) -> AsyncThrowingStream<LiveEvent<Fields>, any Error> {
        .running { continuation in
            let search = try query.search()
            let owner = try self.sessions.current().owner
            var failures = 0
            while true {
                do {
                    try await self.listen(to: search, as: owner) { (event: LiveEvent<Fields>) in
                        failures = 0
                        continuation.yield(event)
                    }
                } catch let error where BelfryError(error, otherwise: .unavailable).kind == .unavailable {
                    failures += 1
                    try await Task.sleep(for: self.configuration.retryDelay(failures))
                }
            }
        }
    }

    /// Listens on one socket, until that fails or the user's token has been replaced.
    private func listen<Fields>(to search: Search, as owner: String, _ report: (LiveEvent<Fields>) -> Void) async throws
    {
        let session = try sessions.current()
        guard session.owner == owner else { throw BelfryError.notLoggedIn }
        guard session?.hasEnded != true else { throw BelfryError.sessionEnded }
        let constraints = try await resolved(["where": search.constraints])
        var address = URLComponents(url: configuration.serverURL, resolvingAgainstBaseURL: true)
        address?.scheme = configuration.serverURL.scheme == "https" ? "wss" : "ws"
        let socket = try await configuration.transport.openWebSocket(at: address?.url ?? configuration.serverURL)
        defer { socket.close() }
        var connect: JSONObject = ["op": "connect", "applicationId": .string(configuration.applicationID)]
        connect["installationId"] = .string(store.installationID)
        connect["clientKey"] = configuration.clientKey.map(JSON.string)
        connect["sessionToken"] = session?.token.map(JSON.string)
        let query = constraints.merging(["className": .string(search.className)])
        try await withTaskCancellationHandler {
            try await socket.send(JSON.object(connect).text)
            while true {
                let message = try JSON(parsing: try await socket.receive())
                guard try sessions.current() == session else { return }
                switch message["op"] {
                case "connected":
                    try await socket.send((["op": "subscribe", "requestId": 1, "query": .object(query)] as JSON).text)
                case "subscribed":
                    report(.subscribed)
                case "error":
                    let error = Self.failure(in: message)
                    guard error.kind == .notLoggedIn, let session else { throw error }
                    try await sessions.ended(session)
                    throw BelfryError(.unavailable, error.message)
                default:
                    if let event: LiveEvent<Fields> = try await event(in: message, for: owner) { report(event) }
                }
            }
        } onCancel: {
            socket.close()
        }
    }

    private static func failure(in message: JSON) -> BelfryError {
        let text = message["error"]?.string ?? "The live query failed."
        let code = message["code"]?.int ?? 0
        // On a socket, code 1 is a malformed message too, which another socket would not mend.
        let isMalformed = code == 1 && message["reconnect"] != true
        return isMalformed ? BelfryError(.refused, text, code: code) : Server.refusal(text, code: code)
    }

    /// Returns nil for an object that this device has deleted, or still shows under a local id.
    private func event<Fields>(in message: JSON, for owner: String) async throws -> LiveEvent<Fields>? {
        guard let object = message["object"], let id = object["objectId"]?.string else { return nil }
        let ref = ObjectRef(className: Fields.className, id: id)
        let operation = message["op"]
        try await awaitUnansweredCreates(in: ref.className, of: owner)
        return try await store.write(as: owner) { tables in
            let stableID = try tables.localID(of: ref) ?? id
            // A row that may no longer be read comes with nothing but its id.
            guard operation != "delete", object["createdAt"] != nil else {
                try tables.receiveAbsence(of: ref, revision: .max)
                return operation == "delete" ? .deleted(id: stableID) : .left(id: stableID)
            }
            // An event can be older than any stored copy, so only their dates can tell. But a row that was hidden has
            // no copy, and comes back with `enter`.
            let isBack = try operation == "enter" && tables.object(ref)?.base == nil
            let rows = try ServerRows([object], className: ref.className, revision: isBack ? .max : 0)
            var reader = try LocalReader(tables)
            reader.received = try tables.receive(rows).rows
            if operation == "leave" { return .left(id: stableID) }
            guard let row = try reader.row(ref) else { return nil }
            let record = try Record<Fields>(try reader.snapshot(of: row, className: ref.className))
            return operation == "create" ? .created(record) : operation == "enter" ? .entered(record) : .updated(record)
        }
    }
}
