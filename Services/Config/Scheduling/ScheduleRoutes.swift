import ConfigModel
import HTTP
import ParseAPI
import ParseCore
import Platform
import Storage

/// The routes that schedule changes of the config, and list, withdraw and resume them.
struct ScheduleRoutes {
    private static let maxChanges = 1000
    private static let maxBytes = 16 << 20
    /// A time further back than this is a mistake, such as a wrong zone, and not a slow request.
    private static let maxLateness = Duration.seconds(60)

    let config: LiveConfig
    let storage: ConfigStorage
    let schedulerWakeup: Wakeup
    let limits: Limits

    var routes: [Route] {
        [
            Route("POST", "config/scheduled", .master, respond: create).taking(body: ["at"] + ConfigRoutes.changeKeys),
            Route("GET", "config/scheduled", .master, respond: list),
            Route("DELETE", "config/scheduled/:id", .master, respond: withdraw),
            Route("POST", "config/scheduled/:id/resume", .master, respond: resume),
        ]
    }

    private func create(_ request: ParseRequest) async throws -> Response {
        let now = request.now
        let dueAt = try Self.dueTime(request.body["at"], now: now)
        let change = try ConfigChange(request.body, limits: limits, now: now)
        let commit = try CommitOptions(request, limits: limits)
        try await config.checkTypes(of: change.constraints)
        try await storage.pauseScheduleIfRestored()
        try await storage.read { try check(change, dueAt: dueAt, as: commit, in: $0) }

        var body = request.body.filter { $0.key != "at" }
        body["author"] = commit.author.map(JSON.string)
        // A header can hold a cookie or a session's token, which should not be kept for months.
        let caller = request.callerForWebhook.merging(["headers": [:]])
        let objectId = ParseObject.randomId()
        try await storage.write { [body] store in
            let size = try store.schedule.size()
            guard size.changes < Self.maxChanges, size.bytes + JSON.object(body).bytes.count <= Self.maxBytes else {
                let limit = "\(Self.maxChanges) changes or \(Self.maxBytes) bytes"
                throw ParseError(.pastLimit, "The schedule is at its limit of \(limit). Withdraw some, or failed ones.")
            }
            try store.schedule.insert(objectId: objectId, dueAt: dueAt, body: body, caller: caller)
        }
        schedulerWakeup.signal()
        return Response(["objectId": .string(objectId)], status: 201)
    }

    private func list(_ request: ParseRequest) async throws -> Response {
        try await storage.pauseScheduleIfRestored()
        let changes = try await storage.read { try $0.schedule.all() }
        return Response(["results": .array(changes.map(\.json))])
    }

    private func withdraw(_ request: ParseRequest) async throws -> Response {
        let objectId = request.pathParameter
        guard try await storage.write({ try $0.schedule.remove(objectId: objectId) }) else {
            throw Self.notListed(objectId)
        }
        return Response([:])
    }

    private func resume(_ request: ParseRequest) async throws -> Response {
        let objectId = request.pathParameter
        try await storage.pauseScheduleIfRestored()
        guard try await storage.write({ try $0.schedule.resume(objectId: objectId) }) else {
            throw Self.notListed(objectId)
        }
        schedulerWakeup.signal()
        return Response([:])
    }

    /// Throws what a `PUT` would, unless the changes that are due before this one would make it valid.
    private func check(
        _ change: ConfigChange, dueAt: Timestamp, as commit: CommitOptions, in store: ConfigVersionStore
    ) throws {
        _ = try commit.proposal(in: store) { current, store in
            if let changed = try? change.applied(to: current) { return changed }
            var expected = current
            for earlier in try store.schedule.all() where earlier.state == .waiting && earlier.dueAt <= dueAt {
                let earlierChange = try? ConfigChange(earlier.body, limits: limits, now: store.now)
                expected = (try? earlierChange?.applied(to: expected)) ?? expected
            }
            return try change.applied(to: expected)
        }
    }

    private static func dueTime(_ json: JSON?, now: Timestamp) throws(ParseError) -> Timestamp {
        guard let time = (json?.string ?? json?.dateText).flatMap(ISOTime.init), time.offset != nil else {
            throw ParseError(.invalidJSON, "at must be a time with its zone, such as 2040-11-23T08:00:00Z.")
        }
        guard time.instant >= now - maxLateness else {
            throw ParseError(.invalidJSON, "at has passed: it is now \(now.iso). To change the config at once, PUT it.")
        }
        return time.instant
    }

    private static func notListed(_ objectId: String) -> ParseError {
        ParseError(.objectNotFound, "No change \(objectId.quoted) is scheduled. It may have become a version.")
    }
}

extension ScheduledChange {
    fileprivate var json: JSON {
        var json: JSONObject = [
            "objectId": .string(objectId), "at": .string(dueAt.iso), "createdAt": .string(createdAt.iso),
            "state": .string(state.name), "author": .null,
        ]
        json["failedAt"] = failure.map { .string($0.at.iso) }
        json["error"] = failure?.error
        return .object(json.merging(body))
    }
}

extension ScheduledChange.State {
    var name: String {
        switch self {
        case .waiting: "waiting"
        case .failed: "failed"
        case .paused: "paused"
        }
    }
}
