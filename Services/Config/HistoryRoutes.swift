import ConfigModel
import HTTP
import ParseAPI
import ParseCore
import Storage

/// The routes that list, read and compare the config's versions, and roll back to one.
struct HistoryRoutes {
    private static let maxListLength = 1000

    let publisher: Publisher
    let storage: ConfigStorage
    let limits: Limits

    var routes: [Route] {
        [
            Route("GET", "config/versions", .master, respond: list).taking(parameters: ["limit", "before"]),
            Route("GET", "config/versions/:number", .master, respond: read),
            Route("GET", "config/diff", .master, respond: diff).taking(parameters: ["from", "to"]),
            Route("POST", "config/rollback", .master, respond: rollBack).taking(body: ["to"] + CommitOptions.keys),
        ]
    }

    private func list(_ request: ParseRequest) async throws -> Response {
        let limit = min(try request.parameters.wholeNumber("limit") ?? 100, Self.maxListLength)
        let before = try request.parameters.wholeNumber("before") ?? .max
        let versions = try await storage.read { try $0.list(before: before, limit: limit) }
        return Response(["results": .array(versions.map { .object($0.json) })])
    }

    private func read(_ request: ParseRequest) async throws -> Response {
        guard let number = Int(request.pathParameter) else { throw ParseError.noVersion(request.pathParameter) }
        let (version, document) = try await storage.read { try $0.require(number) }
        return Response(.object(version.json.merging(document.fullForm)))
    }

    private func diff(_ request: ParseRequest) async throws -> Response {
        let givenFrom = try request.parameters.wholeNumber("from")
        let givenTo = try request.parameters.wholeNumber("to")
        return try await storage.read { store in
            let to = try givenTo ?? store.newestNumber()
            let from = givenFrom ?? max(to - 1, 0)
            var added: [JSONObject.Member] = []
            var removed: [JSONObject.Member] = []
            var changed: [JSONObject.Member] = []
            for (name, old, new) in try store.document(from).differences(to: try store.document(to)) {
                let sides: JSON = ["old": old?.json ?? .null, "new": new?.json ?? .null]
                switch (old, new) {
                case (nil, _): added.append((name, sides))
                case (_, nil): removed.append((name, sides))
                default: changed.append((name, sides))
                }
            }
            return Response([
                "added": .object(JSONObject(added)), "removed": .object(JSONObject(removed)),
                "changed": .object(JSONObject(changed)),
            ])
        }
    }

    private func rollBack(_ request: ParseRequest) async throws -> Response {
        guard let target = try request.body.versionNumber("to") else {
            throw ParseError(.invalidJSON, "A rollback needs to, the number of a version.")
        }
        var commit = try CommitOptions(request, defaultMessage: "Roll back to version \(target)", limits: limits)
        commit.appendsEvenIfSame = true
        commit.endReason = .configRolledBack
        let version = try await publisher.publish(commit, for: request.callerForWebhook) { current, store in
            try store.restored(target, current: current)
        }.number
        return Response(["version": JSON(version)], headers: [versionHeader(version)])
    }
}

extension ConfigVersion {
    fileprivate var json: JSONObject {
        [
            "version": JSON(number), "createdAt": .string(createdAt.iso), "author": author.map(JSON.string) ?? .null,
            "message": message.map(JSON.string) ?? .null, "changed": .array(changed.map(JSON.string)),
        ]
    }
}
