import ParseCore

/// A gateway's report that a device's token no longer works.
package struct DeadToken: Sendable {
    package let key: Int64
    package let token: String
    /// The report does not count if the device has saved its token again, or another one, since this time.
    package let since: Timestamp

    package init(key: Int64, token: String, since: Timestamp) {
        self.key = key
        self.token = token
        self.since = since
    }
}

/// What sending reads and changes of many installations at once.
extension InstallationStore {
    /// The most rows that `retire` holds in memory.
    private static let maxRowsRetiredTogether = 250

    /// The size in bytes of each of the rows that exists.
    package func sizes(keys: [Int64]) throws -> [Int64: Int] { try sizes(keys: keys, lock: "") }

    /// Locks those of the rows that exist and that no other transaction has locked, and returns their sizes in bytes.
    package func lockIfFree(keys: [Int64]) throws -> [Int64: Int] {
        guard !keys.isEmpty else { return [:] }
        try lockSchemaBeforeRows()
        return try sizes(keys: keys, lock: connection.forUpdateSkipLocked)
    }

    /// Those of the rows that exist. A row that cannot be read fails by itself. It takes no locks.
    package func rows(keys: [Int64]) throws -> [Int64: Result<StoredObject, any Error>] {
        guard !keys.isEmpty else { return [:] }
        let rows = try connection.rows("SELECT \(StoredObject.columns) FROM installation WHERE id IN \(list: keys)") {
            row in (row.int64("id"), Result { try StoredObject(row: row) })
        }
        return Dictionary(rows) { first, _ in first }
    }

    /// Stores rows in which only the badge and the time have changed.
    ///
    /// - Parameter changes: Each row as it was when this transaction locked it, and as it is to be.
    package func updateBadges(_ changes: [(stored: StoredObject, object: ParseObject)]) throws {
        guard !changes.isEmpty else { return }
        let store = cachedVersion == nil ? try assumingCurrentSchema() : self
        var batch = RowBatch(["id": .integer, "updated_at": .integer, "body": .bytes])
        for (stored, object) in changes { batch.append(stored.key, object.updatedAt, JSON.object(object.fields)) }
        try connection.update("installation", from: batch, alsoSetting: "revision = revision + 1")
        try store.updateIndexes(
            changes.map { IndexEntryStore.Change(key: $0.stored.key, old: $0.stored.object, new: $0.object) },
            changedFields: ["badge"])
    }

    /// Removes the tokens from their rows.
    ///
    /// A gateway's report of a dead token can arrive after a reinstall has registered that same token.
    package func retire(_ tokens: [DeadToken]) throws {
        guard !tokens.isEmpty else { return }
        let store = try assumingCurrentSchema()
        // All writers lock rows in the order of their keys, so that none deadlock.
        let sorted = tokens.sorted { $0.key < $1.key }
        for start in stride(from: 0, to: sorted.count, by: Self.maxRowsRetiredTogether) {
            var batch = RowBatch(["row_key": .integer, "dead_token": .bytes, "dead_since": .integer])
            for dead in sorted[start...].prefix(Self.maxRowsRetiredTogether) {
                batch.append(dead.key, dead.token, dead.since)
            }
            let rows = try connection.rows(for: batch) { given in
                """
                SELECT \(StoredObject.columns) FROM \(given) JOIN installation ON id = row_key
                WHERE token = dead_token AND token_saved_at <= dead_since \(connection.forUpdate)
                """
            } decode: {
                try StoredObject(row: $0)
            }
            for stored in rows { try store.removeToken(from: stored) }
        }
    }

    /// The same reports for the other rows that have those tokens.
    package func otherHolders(of tokens: [DeadToken]) throws -> [DeadToken] {
        let sharing = Set(try sharingToken(among: tokens.map(\.key).sorted()))
        return try tokens.filter { sharing.contains($0.key) }.flatMap { dead in
            try holders(of: dead.token, limit: Limits.tokenHolders).filter { $0 != dead.key }
                .map { DeadToken(key: $0, token: dead.token, since: dead.since) }
        }
    }

    private func sizes(keys: [Int64], lock: SQL) throws -> [Int64: Int] {
        guard !keys.isEmpty else { return [:] }
        let sql: SQL = "SELECT id, length(body) AS size FROM installation WHERE id IN \(list: keys) \(lock)"
        return Dictionary(try connection.rows(sql) { ($0.int64("id"), $0.int("size")) }) { first, _ in first }
    }
}
