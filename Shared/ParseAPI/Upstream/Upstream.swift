import HTTP
import ParseCore
import Platform

/// The Parse Server that holds the app's users, objects, files and Cloud Code. It has Belfry's app id and master key.
package final class Upstream: CheckableClasses {
    private static let pageSize = 1000

    package let remote: Remote
    let sessions = BoundedCache<String, Session>(capacity: 10_000)
    private let masterHeaders: [Header]

    init(remote: Remote, keys: Keys) {
        self.remote = remote
        masterHeaders = [("X-Parse-Application-Id", keys.appId), ("X-Parse-Master-Key", keys.masterKey)]
    }

    package func forEachRow(of query: ExternalQuery, key: String?, _ visit: (ParseObject, String) throws -> Void)
        async throws
    {
        try Self.requireNoBuiltInClass(in: query)
        try await forEachRow(of: query, options: ["keys": .string(key ?? "objectId")], as: nil) { row, className in
            func time(_ key: String) -> Timestamp { row[key]?.string.flatMap(Timestamp.init(iso:)) ?? .epoch }
            let object = ParseObject(
                objectId: row["objectId"]?.string ?? "", createdAt: time("createdAt"), updatedAt: time("updatedAt"),
                fields: row.mapValues { (try? $0.normalized()) ?? $0 })
            try visit(object, className)
        }
    }

    /// Throws if the upstream refuses the query. An outage is not an error here, as the query may still be valid.
    package func check(_ query: ExternalQuery) async throws {
        try Self.requireNoBuiltInClass(in: query)
        do {
            _ = try await find(query, options: ["limit": 1, "keys": "objectId"], as: nil, timeoutSeconds: 2)
        } catch let error as ParseError where error.code == .tryLater {
            return
        }
    }

    private static func requireNoBuiltInClass(in query: ExternalQuery) throws(ParseError) {
        guard query.searchesBuiltInClass else { return }
        throw ParseError(
            .invalidQuery,
            "A subquery on \(query.className.quoted) cannot search Belfry's classes in turn: the upstream would use its "
                + "own old copy. Look those rows up first, and pass them with $in.")
    }

    /// Pages by id, which neither misses nor repeats a row while others change. Only an empty page is the end, since
    /// the upstream's `maxLimit` can cut a page short.
    ///
    /// - Parameter request: Whose credentials to use; nil for the master key.
    func forEachRow(
        of query: ExternalQuery, options: JSONObject, as request: ParseRequest?, timeoutSeconds: Int? = nil,
        _ visit: (JSONObject, _ className: String) throws -> Void
    ) async throws {
        var options = options.merging(["order": "objectId", "limit": JSON(Self.pageSize)])
        var lastId: JSON?
        while true {
            let rows = try await find(query, options: options, as: request, timeoutSeconds: timeoutSeconds)
            guard let id = rows.last?["objectId"] else { return }
            guard id != lastId else {
                throw ParseError(.invalidQuery, "The upstream gave the same page of \(query.className) twice.")
            }
            // The rows of a relation say which class they are of.
            for row in rows { try visit(row, row["className"]?.string ?? query.className) }
            let later: JSONObject = ["objectId": ["$gt": id]]
            if query.constraints["objectId"] == nil {
                options["where"] = .object(query.constraints.merging(later))
            } else {
                options["where"] = ["$and": [.object(query.constraints), .object(later)]]
            }
            lastId = id
        }
    }

    /// Parse Server answers some invalid queries with a 500. To tell that from an outage, this sends a trivial query
    /// and then tries once more. If only the real query fails, the query is to blame.
    private func find(_ query: ExternalQuery, options: JSONObject, as request: ParseRequest?, timeoutSeconds: Int?)
        async throws -> [JSONObject]
    {
        do {
            return try await findOnce(query, options: options, as: request, timeoutSeconds: timeoutSeconds)
        } catch let outage as ParseError where outage == remote.internalFailure {
            let plain = ExternalQuery(className: query.className, constraints: [:])
            guard
                (try? await findOnce(plain, options: ["limit": 0], as: request, timeoutSeconds: timeoutSeconds)) != nil
            else {
                throw outage
            }
        }
        do {
            return try await findOnce(query, options: options, as: request, timeoutSeconds: timeoutSeconds)
        } catch let failure as ParseError where failure == remote.internalFailure {
            throw ParseError(
                .invalidQuery,
                "The upstream fails on this query on \(query.className), though it answers others. See its log.")
        }
    }

    private func findOnce(_ query: ExternalQuery, options: JSONObject, as request: ParseRequest?, timeoutSeconds: Int?)
        async throws -> [JSONObject]
    {
        var parameters = (["where": .object(query.constraints)] as JSONObject).merging(options)
        parameters["redirectClassNameForKey"] = query.relationKey.map(JSON.string)
        let path = ["classes", query.className]
        let (status, json) =
            if let request {
                try await remote.call("GET", path, parameters, as: request, timeoutSeconds: timeoutSeconds)
            } else {
                try await remote.call("GET", path, parameters, headers: masterHeaders, timeoutSeconds: timeoutSeconds)
            }
        guard status == 200, let rows = json["results"]?.array?.compactMap(\.object),
            rows.allSatisfy({ $0["objectId"] != nil })
        else {
            throw Self.refusal(json, status: status, className: query.className, keepsCode: request != nil)
        }
        return rows
    }

    /// - Parameter keepsCode: Whether to pass on the upstream's code for a denial, as is right when the query ran with
    ///   the caller's own credentials.
    static func refusal(_ json: JSON, status: Int, className: String, keepsCode: Bool) -> ParseError {
        let advice = status == 403 ? " It needs Belfry's appId and keys, and Belfry's address in its masterKeyIps." : ""
        let code = json["code"]?.int.flatMap(ParseError.Code.init).flatMap {
            keepsCode && [.objectNotFound, .forbidden, .invalidSession].contains($0) ? $0 : nil
        }
        let cause = (json["error"]?.string ?? "no results").quoted
        return ParseError(code ?? .invalidQuery, "The upstream refused a query on \(className): \(cause).\(advice)")
    }
}
