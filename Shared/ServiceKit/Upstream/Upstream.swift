import HTTP
import ParseModel
import Platform

/// The Parse Server that holds the app's users, objects, files and Cloud Code. It has Belfry's app id and master key.
package final class Upstream: UpstreamClasses {
    private static let pageSize = 1000

    package let remote: Remote
    let sessions = Locked<[String: Session]>([:])
    private let masterHeaders: [Header]

    init(remote: Remote, keys: Keys) {
        self.remote = remote
        masterHeaders = [("X-Parse-Application-Id", keys.appId), ("X-Parse-Master-Key", keys.masterKey)]
    }

    package func forEachRow(of query: UpstreamQuery, key: String?, _ visit: (ParseObject, String) throws -> Void)
        async throws
    {
        try await forEachRow(of: query, options: ["keys": .string(key ?? "objectId")], as: nil) { row, className in
            let times = ["createdAt", "updatedAt"].map { row[$0]?.string.flatMap(Timestamp.init(iso:)) ?? .epoch }
            let fields = row.mapValues { (try? $0.normalized()) ?? $0 }
            try visit(
                ParseObject(
                    objectId: row["objectId"]?.string ?? "", createdAt: times[0], updatedAt: times[1], fields: fields),
                className)
        }
    }

    /// Throws if the upstream refuses the query. If it cannot be asked now, the query may still be good.
    package func check(_ query: UpstreamQuery) async throws {
        do {
            _ = try await find(query, options: ["limit": 1, "keys": "objectId"], as: nil, seconds: 2)
        } catch let error as ParseError where error.code == .tryLater {
            return
        }
    }

    /// Pages by id, which neither misses nor repeats a row while others change. Only an empty page is the end, since
    /// the upstream's `maxLimit` can cut a page short.
    ///
    /// - Parameter request: Whose credentials to use; nil for the master key.
    func forEachRow(
        of query: UpstreamQuery, options: JSONObject, as request: ParseRequest?, seconds: Int? = nil,
        _ visit: (JSONObject, _ className: String) throws -> Void
    ) async throws {
        var options = options.merging(["order": "objectId", "limit": JSON(Self.pageSize)])
        var lastId: JSON?
        while true {
            let (rows, className) = try await find(query, options: options, as: request, seconds: seconds)
            guard let id = rows.last?["objectId"] else { return }
            guard id != lastId else {
                throw ParseError(.invalidQuery, "The upstream gave the same page of \(className) twice.")
            }
            for row in rows { try visit(row, className) }
            let later: JSONObject = ["objectId": ["$gt": id]]
            options["where"] =
                query.constraints["objectId"] == nil
                ? .object(query.constraints.merging(later)) : ["$and": [.object(query.constraints), .object(later)]]
            lastId = id
        }
    }

    private func find(_ query: UpstreamQuery, options: JSONObject, as request: ParseRequest?, seconds: Int?)
        async throws
        -> (rows: [JSONObject], className: String)
    {
        var parameters = (["where": .object(query.constraints)] as JSONObject).merging(options)
        parameters["redirectClassNameForKey"] = query.relationKey.map(JSON.string)
        let path = ["classes", query.className]
        let (status, json) =
            if let request { try await remote.call("GET", path, parameters, as: request, seconds: seconds) } else {
                try await remote.call("GET", path, parameters, headers: masterHeaders, seconds: seconds)
            }
        guard status == 200, let rows = json["results"]?.array?.compactMap(\.object),
            rows.allSatisfy({ $0["objectId"] != nil })
        else {
            let advice =
                status == 403 ? " It needs Belfry's appId and masterKey, and Belfry's address in its masterKeyIps." : ""
            let cause = (json["error"]?.string ?? "no results").quoted
            throw ParseError(.invalidQuery, "The upstream refused a query on \(query.className): \(cause).\(advice)")
        }
        return (rows, json["className"]?.string ?? query.className)
    }
}
