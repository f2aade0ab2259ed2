internal import ParseCore

/// Analytics.
extension Belfry {
    /// Queues an event with the present time, and returns once it is on disk. The server counts it once.
    ///
    /// - Parameters:
    ///   - name: What happened, such as `Paid`.
    ///   - dimensions: Up to eight values to group it by.
    public func track(_ name: String, dimensions: [String: String] = [:]) async throws {
        guard dimensions.count <= 8 else {
            throw BelfryError(.invalidInput, "An event can have eight dimensions at most.")
        }
        try await enqueueEvent(name, ["dimensions": try Coding.encode(dimensions)])
    }

    /// Queues the event `AppOpened`.
    ///
    /// - Parameter userInfo: The payload of the notification that opened the app, which then counts as opened.
    public func trackAppOpened(push userInfo: [AnyHashable: Any]? = nil) async throws {
        let alert = (userInfo?["aps"] as? [String: Any])?["alert"]
        let hash = alert.map { MD5.hex(of: Self.hashedText(of: $0)) } ?? userInfo?["push_hash"] as? String
        try await enqueueEvent("AppOpened", hash.map { ["push_hash": .string($0)] } ?? [:])
    }

    /// An alert that is an object counts as its sorted keys, each followed by its value.
    private static func hashedText(of alert: Any) -> String {
        if let elements = alert as? [Any] { return elements.map(hashedText).joined() }
        guard let members = alert as? [String: Any] else { return "\(alert)" }
        return members.sorted { $0.key.sortsByBytes(before: $1.key) }.map { $0.key + hashedText(of: $0.value) }.joined()
    }

    private func enqueueEvent(_ name: String, _ body: JSONObject) async throws {
        let body = body.merging(["at": JSON(date: configuration.timestamp)])
        try await store.write {
            try $0.enqueue(.event, ObjectRef(className: "@Event", id: name), body: body, lane: .events)
        }
    }
}
