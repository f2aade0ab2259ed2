import ParseCore

/// `include` for pointers into the upstream's classes.
extension Upstream {
    /// One query to the upstream: for rows of one class, with the rest of the path to include within those rows.
    private struct IncludeQuery: Hashable {
        let className: String
        let remainingPath: [String]
    }

    /// A row that takes the place of a pointer.
    private struct IncludedRow {
        let json: JSON
        let bytes: Int
    }

    /// A client writes its own row, and so chooses how many pointers there are, and to how many classes.
    private static let maxQueries = 100
    private static let maxIncludedBytesPerRow = 1 << 20

    /// Replaces each pointer into an upstream class that `paths` lead to with its row, as the caller may see it there.
    ///
    /// A pointer to a row that is missing or hidden is left out.
    package func including(_ paths: [[String]], in rows: [JSON], for request: ParseRequest) async throws -> [JSON] {
        // The upstream knows no API key, so it cannot say what the holder of one may see.
        guard request.apiKey == nil else { return rows }
        var rows = rows
        var includedBytes = rows.map { _ in 0 }
        var queryCount = 0
        for path in paths.sorted(by: { $0.count > $1.count }) {
            let queries = Self.objectIdsByQuery(along: path, in: rows)
            queryCount += queries.count
            guard queryCount <= Self.maxQueries else {
                throw ParseError(
                    .pastLimit, "include is past the limit of \(Self.maxQueries) queries to the upstream.")
            }
            var found: [IncludeQuery: [JSON: IncludedRow]] = [:]
            for (query, ids) in queries { found[query] = try await fetch(query, ids: ids, for: request) }
            for index in rows.indices {
                let replaced = rows[index].mappingPointers(along: path[...]) { className, id, remainingPath in
                    let target = found[IncludeQuery(className: className, remainingPath: remainingPath)]?[.string(id)]
                    includedBytes[index] += target?.bytes ?? 0
                    return target?.json
                }
                rows[index] = replaced ?? rows[index]
            }
            guard includedBytes.allSatisfy({ $0 <= Self.maxIncludedBytesPerRow }) else {
                throw ParseError(
                    .pastLimit, "include is past the limit of \(Self.maxIncludedBytesPerRow) bytes for one row.")
            }
        }
        return rows
    }

    private static func objectIdsByQuery(along path: [String], in rows: [JSON]) -> [IncludeQuery: Set<JSON>] {
        var ids: [IncludeQuery: Set<JSON>] = [:]
        _ = JSON.array(rows).mappingPointers(along: path[...]) { className, id, remainingPath in
            ids[IncludeQuery(className: className, remainingPath: remainingPath), default: []].insert(.string(id))
            return nil
        }
        return ids
    }

    /// Returns the rows by their object ids.
    private func fetch(_ wanted: IncludeQuery, ids: Set<JSON>, for request: ParseRequest) async throws
        -> [JSON: IncludedRow]
    {
        let query = ExternalQuery(className: wanted.className, constraints: ["objectId": ["$in": .array(Array(ids))]])
        let include = wanted.remainingPath.joined(separator: ".")
        let options: JSONObject = wanted.remainingPath.isEmpty ? [:] : ["include": .string(include)]
        var rows: [JSON: IncludedRow] = [:]
        func add(_ fields: JSONObject, className: String) {
            let row = JSON.object(fields.merging(["__type": "Object", "className": .string(className)]))
            rows[fields["objectId"] ?? .null] = IncludedRow(json: row, bytes: row.bytes.count)
        }
        do {
            // As in Parse Server, one row needs only the right to get, and not that to find.
            if ids.count == 1, let id = ids.first?.string, id.utf8.allSatisfy({ $0.isLetter || $0.isDigit }),
                !id.isEmpty
            {
                let (status, json) = try await remote.call(
                    "GET", ["classes", wanted.className, id], options, as: request)
                guard status == 200, let row = json.object else {
                    throw Self.refusal(json, status: status, className: wanted.className, keepsCode: true)
                }
                add(row, className: wanted.className)
            } else {
                try await forEachRow(of: query, options: options, as: request, add)
            }
        } catch let refusal as ParseError where refusal.code == .objectNotFound || refusal.code == .forbidden {
            return [:]
        }
        return rows
    }
}

extension JSON {
    /// Replaces each pointer into an upstream class that lies along `path`. If `replace` gives nil, it is removed.
    fileprivate func mappingPointers(
        along path: ArraySlice<String>,
        _ replace: (_ className: String, _ id: String, _ remainingPath: [String]) -> JSON?
    ) -> JSON? {
        if let elements = array { return .array(elements.compactMap { $0.mappingPointers(along: path, replace) }) }
        if let pointer, ParseClass.builtIn(named: pointer.className) == nil {
            return replace(pointer.className, pointer.objectId, Array(path))
        }
        guard let object, let segment = path.first else { return self }
        let members = object.compactMap { key, value -> JSONObject.Member? in
            guard segment == "*" || segment == key else { return (key, value) }
            return value.mappingPointers(along: path.dropFirst(), replace).map { (key, $0) }
        }
        return .object(JSONObject(members))
    }
}
