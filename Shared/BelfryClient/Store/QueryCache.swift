internal import ParseCore

/// Cached results refer to the one stored copy of each object, so they show later saves and fetches.
extension Tables {
    /// - Parameter skip: How many rows the server has skipped.
    func cache(_ reply: ServerRows, for search: Search, skip: Int) throws {
        let name = try cacheName(of: search)
        let newer: SQL =
            "SELECT 1 FROM cached_query WHERE owner = \(owner) AND query = \(name) AND revision > \(reply.revision)"
        var unused = try reply.rows.keys.compactMap { try object($0)?.key }
        if try !database.exists(newer) {
            unused += try removeCachedQueries(where: "owner = \(owner) AND query = \(name)")
            try insert(reply, named: name, skip: skip)
        }
        var total: Int64 = 0
        for row in try database.run("SELECT key, bytes FROM cached_query ORDER BY key DESC") {
            let bytes = try row.integer("bytes")
            if total + bytes <= configuration.maxCacheBytes {
                total += bytes
            } else {
                unused += try removeCachedQueries(where: "key = \(try row.integer("key"))")
            }
        }
        for key in unused { try removeIfUnused(key) }
    }

    /// The rows within `skip` and `limit`; nil if there is no result that is young enough.
    func cachedRows(for search: Search, maxAge: Duration?) throws -> [ParseObject]? {
        let name = try cacheName(of: search)
        guard
            let entry = try database.run("SELECT * FROM cached_query WHERE owner = \(owner) AND query = \(name)").first
        else { return nil }
        let age = now - Timestamp(milliseconds: try entry.integer("stored_at"))
        if let maxAge, age > maxAge || age < .zero { return nil }
        let ids = try database.run(
            """
            SELECT id FROM cached_row CROSS JOIN object ON object.key = cached_row.object
            WHERE query = \(try entry.integer("key")) AND position IS NOT NULL ORDER BY position
            """
        ).map { try $0.text("id") }
        let skipped = Int(clamping: try entry.integer("skip"))
        let rows = try LocalReader(self).overlay(
            on: ids, of: search, since: try entry.integer("revision"), isFirstPage: skipped == 0)
        return Array(rows.dropFirst(skipped == 0 ? search.skip : 0).prefix(search.limit))
    }

    func clearCache() throws {
        for key in try removeCachedQueries(where: "owner = \(owner)") { try removeIfUnused(key) }
    }

    private func insert(_ reply: ServerRows, named name: String, skip: Int) throws {
        let bytes = reply.rows.values.reduce(name.utf8.count) { $0 + $1.json.bytes.count }
        let query = try database.insert(
            """
            INSERT INTO cached_query (owner, query, skip, revision, stored_at, bytes)
            VALUES (\(owner), \(name), \(Int64(skip)), \(reply.revision), \(now.milliseconds), \(Int64(bytes)))
            """)
        let positions = Dictionary(zip(reply.ids, Int64(0)...)) { first, _ in first }
        for ref in reply.rows.keys {
            let position = ref.className == reply.className ? positions[ref.id] : nil
            try database.run("INSERT INTO cached_row VALUES (\(query), \(try key(for: ref)), \(position))")
        }
    }

    /// Returns the objects that they held.
    private func removeCachedQueries(where condition: SQL) throws -> [Int64] {
        let held = try database.run(
            "SELECT object FROM cached_row WHERE query IN (SELECT key FROM cached_query WHERE \(sql: condition))")
        try database.run("DELETE FROM cached_query WHERE \(sql: condition)")
        return try held.map { try $0.integer("object") }
    }

    private func cacheName(of search: Search) throws -> String {
        search.className + (try resolve(.object(search.parameters))).text
    }
}
