import ParseAPI
import ParseCore
import Storage

/// The calls to `beforeFind` and `afterFind`.
extension ClassTriggers {
    /// Those of a find's parameters that a webhook sees and can replace.
    private static let queryKeys = ["where", "order", "limit", "skip", "keys", "excludeKeys", "include", "includeAll"]

    var hasFindTriggers: Bool { has(.beforeFind) || has(.afterFind) }

    /// Returns the parameters that the webhook has put in place of the caller's, or nil if it has given none.
    func parametersFromBeforeFind(_ parameters: JSONObject, wantsCount: Bool, isGet: Bool, for request: ParseRequest)
        async throws -> JSONObject?
    {
        guard has(.beforeFind) else { return nil }
        let call: JSONObject = [
            "query": try Self.query(of: parameters, limits: request.limits), "count": .bool(wantsCount),
            "isGet": .bool(isGet),
        ]
        guard let answer = try await ask(.beforeFind, call, for: request)?.nonNull, answer != true else { return nil }
        guard let query = answer.objectOrEmptyList else {
            throw ParseError(.scriptFailed, "The success of beforeFind must be a query, or be left out.")
        }
        guard !query.isEmpty else { return nil }
        return parameters.filter { !Self.queryKeys.contains($0.key) }
            .merging(query.filter { Self.queryKeys.contains($0.key) })
    }

    /// Returns the rows that the webhook has put in place of those that were found, or else those.
    func rowsFromAfterFind(
        _ rows: [ParseObject], of parseClass: ParseClass, parameters: JSONObject, for request: ParseRequest
    ) async throws -> [ParseObject] {
        let label: JSONObject = ["className": .string(parseClass.name)]
        let objects = JSON.array(rows.map { .object(($0.json.object ?? [:]).merging(label)) })
        let call: JSONObject = [
            "query": try Self.query(of: parameters, limits: request.limits),
            "objects": request.addingFileURLs(to: objects, isAppData: true),
        ]
        guard let answer = try await ask(.afterFind, call, for: request)?.nonNull, answer != true, answer != [:] else {
            return rows
        }
        let replacements = answer.array?.compactMap { Self.row(from: $0, now: request.now) }
        guard let replacements, replacements.count == answer.array?.count else {
            throw ParseError(.scriptFailed, "The success of afterFind must be a list of rows, each with an objectId.")
        }
        return replacements
    }

    private static func query(of parameters: JSONObject, limits: Limits) throws -> JSON {
        var query = parameters.filter { queryKeys.contains($0.key) }
        query["where"] = .object(try Where.object(from: parameters["where"]?.nonNull ?? [:], limits: limits))
        return .object(query)
    }

    private static func row(from json: JSON, now: Timestamp) -> ParseObject? {
        func time(_ key: String) -> Timestamp {
            json[key]?.string.flatMap(Timestamp.init(iso:)) ?? json[key]?.date ?? now
        }
        guard let objectId = json["objectId"]?.string, let fields = json.object else { return nil }
        return ParseObject(
            objectId: objectId, createdAt: time("createdAt"), updatedAt: time("updatedAt"),
            fields: fields.filter { !metadataKeys.contains($0.key) })
    }
}
