import ParseModel

/// The raw values are stored.
package enum GatewayKind: Int, CaseIterable, Sendable {
    case apns, fcm
}

/// Some of a campaign's devices on one gateway, in the order of their keys: the unit of leasing and of storing.
package struct Chunk: Sendable {
    package let id: Int64
    package let campaign: Int64
    package let gateway: GatewayKind
    /// Set from when a worker takes it until that gives it back.
    package var leasedUntil: Timestamp?
    /// Rises with each lease. A worker whose number is out of date has lost the chunk, and can write nothing.
    package var fence: Int64
    package var slots: [Slot]
}

/// Where a slot is stored. That never changes.
package struct SlotPlace: Hashable, Sendable {
    package let campaign: Int64
    package let chunk: Int64
    package let index: Int
}

package typealias PlacedSlot = (slot: Slot, place: SlotPlace)

package struct ChunkStore {
    /// Up to this many devices are listed one by one. A user's two phones may have keys that lie far apart, and a
    /// range over them would turn up in the look-up of every device in between.
    private static let mostListedSingly = 16
    /// Range lengths are sorted into scales, each 16 times the last, so that a look-up knows how far back to search.
    private static let scaleBits = 4

    let connection: any Connection

    /// `slots` must not be empty, and must be in the order of their keys.
    package func insert(_ slots: [Slot], campaign: Int64, gateway: GatewayKind) throws {
        let dueAt: Timestamp? = slots.contains { $0.state == .pending } ? .epoch : nil
        let id = try connection.insert(
            """
            INSERT INTO chunk (campaign, gateway, due_at, is_leased, fence, slots)
            VALUES (\(campaign), \(gateway.rawValue), \(dueAt), 0, 0, \(slots.packed))
            """)
        for (scale, keys) in Self.ranges(of: slots) {
            try connection.execute(
                "INSERT INTO chunk_range VALUES (\(scale), \(keys.lowerBound), \(id), \(keys.upperBound), \(campaign))")
        }
    }

    /// A leased chunk is due when its lease ends; any other, when its first pending slot is.
    package func save(_ chunk: Chunk) throws {
        let dueAt = chunk.leasedUntil ?? chunk.slots.lazy.filter { $0.state == .pending }.map(\.time).min()
        try connection.execute(
            """
            UPDATE chunk SET due_at = \(dueAt), is_leased = \(chunk.leasedUntil != nil),
                fence = \(chunk.fence), slots = \(chunk.slots.packed)
            WHERE id = \(chunk.id)
            """)
    }

    package func find(id: Int64) throws -> Chunk? { try select("id = \(id)").first }

    package func firstDue(campaign: Int64, gateway: GatewayKind, at time: Timestamp) throws -> Chunk? {
        try select(
            "campaign = \(campaign) AND gateway = \(gateway.rawValue) AND due_at <= \(time) ORDER BY due_at, id LIMIT 1"
        )
        .first
    }

    /// Nil if the campaign has nothing left to try on that gateway.
    package func nextDueTime(campaign: Int64, gateway: GatewayKind) throws -> Timestamp? {
        try connection.time(
            """
            SELECT due_at FROM chunk WHERE campaign = \(campaign) AND gateway = \(gateway.rawValue) AND due_at IS NOT NULL
            ORDER BY due_at LIMIT 1
            """)
    }

    /// Whether sends of the campaign may still be under way.
    package func hasLease(campaign: Int64) throws -> Bool {
        let sql: SQL =
            "SELECT 1 FROM chunk WHERE campaign = \(campaign) AND due_at > \(connection.now) AND is_leased = 1 LIMIT 1"
        return try connection.integer(sql) != nil
    }

    package func page(campaign: Int64, after id: Int64, limit: Int) throws -> [Chunk] {
        // Ordered by id alone, PostgreSQL would walk the chunks of all campaigns.
        try select(
            "(campaign, id) > (\(campaign), \(id)) AND campaign <= \(campaign) ORDER BY campaign, id LIMIT \(limit)")
    }

    /// A device's slots in the campaigns whose keys lie in `campaigns`, newest first.
    package func slots(installation key: Int64, campaigns: ClosedRange<Int64>, limit: Int) throws
        -> [(campaign: Int64, slot: Slot)]
    {
        var found: [(campaign: Int64, slot: Slot)] = []
        let inRange: SQL = "campaign BETWEEN \(campaigns.lowerBound) AND \(campaigns.upperBound)"
        for candidate in try chunks(around: key, where: inRange).sorted(by: >) where found.count < limit {
            let slot = try find(id: candidate.chunk)?.slots.first { $0.installation == key }
            if let slot { found.append((candidate.campaign, slot)) }
        }
        return found
    }

    /// A device's slots in the latest campaigns that have `hash`. At most `mostChunks` are unpacked to find them.
    package func slots(installation key: Int64, withHash hash: String, mostChunks: Int) throws -> [PlacedSlot] {
        let hasHash: SQL =
            "EXISTS (SELECT 1 FROM push_hash WHERE push_hash.campaign = chunk_range.campaign AND hash = \(hash))"
        return try chunks(around: key, where: hasHash).sorted(by: >).prefix(mostChunks).compactMap { campaign, id in
            guard let slots = try find(id: id)?.slots, let index = slots.firstIndex(where: { $0.installation == key })
            else { return nil }
            return (slots[index], SlotPlace(campaign: campaign, chunk: id, index: index))
        }
    }

    package func delete(_ chunk: Chunk) throws {
        try connection.execute("DELETE FROM chunk WHERE id = \(chunk.id)")
        for (scale, keys) in Self.ranges(of: chunk.slots) {
            try connection.execute(
                "DELETE FROM chunk_range WHERE scale = \(scale) AND first_key = \(keys.lowerBound) AND chunk = \(chunk.id)"
            )
        }
    }

    private func chunks(around key: Int64, where condition: SQL) throws -> [(campaign: Int64, chunk: Int64)] {
        let largestScale = Int(try connection.integer("SELECT max(scale) FROM chunk_range") ?? 0)
        return try (0...largestScale).flatMap { scale in
            let sql: SQL = """
                SELECT campaign, chunk FROM chunk_range
                WHERE scale = \(scale) AND first_key > \(key - 1 << (scale * Self.scaleBits)) AND first_key <= \(key)
                AND last_key >= \(key) AND \(condition)
                """
            return try connection.rows(sql) { ($0.int64(0), $0.int64(1)) }
        }
    }

    private static func ranges(of slots: [Slot]) -> [(scale: Int, keys: ClosedRange<Int64>)] {
        guard slots.count > mostListedSingly, let first = slots.first?.installation, let last = slots.last?.installation
        else { return slots.map { (0, $0.installation...$0.installation) } }
        let bits = Int64.bitWidth - (last - first).leadingZeroBitCount
        return [((bits + scaleBits - 1) / scaleBits, first...last)]
    }

    private func select(_ condition: SQL) throws -> [Chunk] {
        try connection.rows(
            "SELECT id, campaign, gateway, is_leased, due_at, fence, slots FROM chunk WHERE \(condition)"
        ) { row in
            Chunk(
                id: row.int64(0), campaign: row.int64(1), gateway: GatewayKind(rawValue: row.int(2)) ?? .apns,
                leasedUntil: row.int(3) == 1 ? row.time(4) : nil, fence: row.int64(5),
                slots: try [Slot](packed: row.bytes(6)))
        }
    }
}
