import ParseCore

/// The replies to writes that had an `Idempotency-Key`. One counts for as long as it is stored, whatever the clock says.
package struct ReplyStore {
    private static let lifetime = Duration.seconds(30 * 86_400)
    private static let columns: SQL = "key_digest, item, request_digest, content_digest, status, location, body"

    let connection: any Connection

    package func find(_ id: ReplyId) throws -> StoredReply? {
        try connection.row("SELECT \(Self.columns) FROM stored_reply WHERE \(Self.condition(for: id))", Self.decode)
    }

    /// A reply with the same key: that to the whole request, or else that to one of its items.
    package func findAny(withKeyOf id: ReplyId) throws -> StoredReply? {
        let sql: SQL =
            "SELECT \(Self.columns) FROM stored_reply WHERE key_digest = \(id.keyDigest) ORDER BY item LIMIT 1"
        return try connection.row(sql, Self.decode)
    }

    /// Returns, for each reply, whether it was stored. It is not if its id is taken, and if that is by a transaction
    /// which is still under way, this waits for that one to end.
    ///
    /// - Parameter maxPerOwner: Past so many, an owner's oldest replies go. Writes that run side by side can give two
    ///   replies one number, and those then count as one.
    package func add(_ replies: [NewReply], maxPerOwner: Int) throws -> [Bool] {
        let owners = replies.map(\.owner.digest)
        var lastNumbers = try lastNumbers(of: Set(owners))
        var numbers: [Int64] = []
        for owner in owners {
            lastNumbers[owner, default: 0] += 1
            numbers.append(lastNumbers[owner, default: 0])
        }
        var addedIds = try insert(replies, owners: owners, numbers: numbers)
        let wereAdded = replies.map { addedIds.remove($0.reply.id) != nil }

        var lastSurplus: [[UInt8]: Int64] = [:]
        for index in replies.indices where wereAdded[index] && numbers[index] > maxPerOwner {
            lastSurplus[owners[index]] = numbers[index] - Int64(maxPerOwner)
        }
        for (owner, number) in lastSurplus.sorted(by: { $0.key.lexicographicallyPrecedes($1.key) }) {
            // This waits for its result, so that a wait for a lock shows here and not at a later statement.
            _ = try connection.changes("DELETE FROM stored_reply WHERE owner = \(owner) AND number <= \(number)")
        }
        return wereAdded
    }

    package func replaceBody(of id: ReplyId, with body: [UInt8]) throws {
        try connection.execute("UPDATE stored_reply SET body = \(body) WHERE \(Self.condition(for: id))")
    }

    /// Oldest first.
    package func list(ownedBy owner: KeyOwner) throws -> [(id: ReplyId, storedAt: Timestamp)] {
        let sql: SQL =
            "SELECT key_digest, item, stored_at FROM stored_reply WHERE owner = \(owner.digest) ORDER BY stored_at, number"
        return try connection.rows(sql) { (Self.id(in: $0), $0.time("stored_at")) }
    }

    /// Removes the replies that are a user's, or that went to an installation, whoever owns them.
    package func removeAll(about people: [KeyOwner]) throws {
        for person in people {
            try connection.execute("DELETE FROM stored_reply WHERE \(Self.column(naming: person)) = \(person.digest)")
        }
    }

    /// Removes up to `limit` replies that are past their time, and returns whether any may be left.
    package func removeExpired(by uptime: Uptime, limit: Int) throws -> Bool {
        var expired = RowBatch(["key_digest": .bytes, "item": .integer])
        for times in uptime.times(olderThan: Self.lifetime) {
            let sql: SQL = """
                SELECT key_digest, item FROM stored_reply
                WHERE stored_at >= \(times.lowerBound) AND stored_at < \(times.upperBound)
                ORDER BY stored_at LIMIT \(limit - expired.rows.count)
                """
            try connection.forEachRow(sql) { expired.append($0.bytes("key_digest"), $0.int64("item")) }
        }
        try connection.delete(expired, from: "stored_reply")
        return expired.rows.count == limit
    }

    private func lastNumbers(of owners: Set<[UInt8]>) throws -> [[UInt8]: Int64] {
        var batch = RowBatch(["owner": .bytes])
        for owner in owners { batch.append(owner) }
        let lastNumber: SQL = "SELECT max(number) FROM stored_reply WHERE stored_reply.owner = given.owner"
        let found = try connection.rows(for: batch) { given in
            "SELECT given.owner AS owner, (\(lastNumber)) AS number FROM \(given)"
        } decode: { row in
            (row.bytes("owner"), row.optionalInt64("number") ?? 0)
        }
        return Dictionary(found, uniquingKeysWith: max)
    }

    /// Returns the ids that were free.
    private func insert(_ replies: [NewReply], owners: [[UInt8]], numbers: [Int64]) throws -> Set<ReplyId> {
        var batch = RowBatch([
            "key_digest": .bytes, "item": .integer, "owner": .bytes, "number": .integer, "installation": .bytes,
            "stored_at": .integer, "request_digest": .bytes, "content_digest": .bytes, "status": .integer,
            "location": .bytes, "body": .bytes,
        ])
        let now = connection.now
        // All writers insert in the same order, so that they cannot deadlock.
        let order = replies.indices.sorted {
            replies[$0].reply.id.keyDigest.lexicographicallyPrecedes(replies[$1].reply.id.keyDigest)
        }
        for index in order {
            let reply = replies[index].reply
            let installation = replies[index].installationId.map { KeyOwner.installation(id: $0).digest }
            batch.append(
                reply.id.keyDigest, reply.id.item, owners[index], numbers[index], installation, now,
                reply.requestDigest, reply.contentDigest, reply.status, reply.location, reply.body)
        }
        return Set(
            try connection.insert(
                batch, into: "stored_reply", onConflict: "ON CONFLICT DO NOTHING", returning: "key_digest, item",
                Self.id(in:)))
    }

    private static func condition(for id: ReplyId) -> SQL { "key_digest = \(id.keyDigest) AND item = \(id.item)" }

    private static func column(naming person: KeyOwner) -> SQL {
        if case .installation = person { "installation" } else { "owner" }
    }

    private static func id(in row: any Row) -> ReplyId {
        ReplyId(keyDigest: row.bytes("key_digest"), item: row.int("item"))
    }

    private static func decode(_ row: any Row) -> StoredReply {
        StoredReply(
            id: id(in: row), requestDigest: row.text("request_digest"),
            contentDigest: row.optionalText("content_digest"), status: row.int("status"),
            location: row.optionalText("location"), body: row.bytes("body"))
    }
}
