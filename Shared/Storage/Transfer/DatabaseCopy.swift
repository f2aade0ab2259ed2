/// `belfry copy`: every row of every table, with its keys, into a database that holds nothing yet.
package struct DatabaseCopy: Sendable {
    private let source: DataLocation
    private let target: DataLocation

    package init(of source: DataLocation, to target: DataLocation) {
        self.source = source
        self.target = target
    }

    /// Returns the number of rows. It blocks its thread, which is no harm in a command that does nothing else.
    ///
    /// - Parameters:
    ///   - onRestore: Called if the source is a restored dump, with the number of pushes that were paused in it.
    ///   - onRestoredSchedule: The same, with the number of scheduled config changes.
    ///   - progress: Gets a table's name, and the share of all rows that is done.
    package func run(
        onRestore: @escaping @Sendable (Int) -> Void, onRestoredSchedule: @escaping @Sendable (Int) -> Void,
        progress: (String, Double) -> Void
    ) async throws -> Int {
        try source.checkForDamage()
        let appData = try source.holdsAppData() ? AppDataOptions() : nil
        // Opening them gives both the same tables. The copy would no longer show that its source is a restored dump.
        try await Stores.using(source, appData: appData) { stores in
            try await stores.push.watchForRestores(onRestore)
            try await stores.config.watchForRestores(onRestoredSchedule)
        }
        try await Stores(target, appData: appData).close()
        try await Stores.using(target) { stores in
            try await stores.push.watchForRestores { _ in }
            try await stores.config.watchForRestores { _ in }
        }
        return try withConnections(try source.databases()[...], opened: []) { pairs in
            let tables = try pairs.flatMap { pair in
                try pair.tables().map { (pair: pair, name: $0, rows: try pair.count($0)) }
            }
            let total = tables.map(\.rows).reduce(0, +)
            var done = 0
            for (pair, name, _) in tables {
                try pair.copy(name) {
                    done += 1
                    if done % 1000 == 0 { progress(name.text, Double(done) / Double(total)) }
                }
            }
            // Committing only now leaves the target empty after any failure. The installations commit last, so that if
            // the commits are interrupted, the target cannot be mistaken for complete.
            for pair in pairs.reversed() { _ = try pair.target.changes("COMMIT") }
            return total
        }
    }

    /// Gives `target` the tables that `source` has, which may be those of an older release, and their rows.
    ///
    /// - Parameters:
    ///   - source: In a snapshot.
    ///   - target: In a transaction, and without tables.
    ///   - progress: Gets the share of the rows that is done.
    static func copyAll(
        _ definition: DatabaseDefinition, from source: any Connection, to target: any Connection,
        progress: (Double) -> Void = { _ in }
    ) throws {
        try target.migrate(try source.appliedMigrations(of: definition.migrations))
        let pair = ConnectionPair(source: source, target: target)
        let tables = try pair.tables()
        let total = try tables.map(pair.count).reduce(0, +)
        var done = 0
        for table in tables {
            try pair.copy(table) {
                done += 1
                if done % 1000 == 0 { progress(Double(done) / Double(total)) }
            }
        }
    }

    private func withConnections<Value>(
        _ definitions: ArraySlice<DatabaseDefinition>, opened: [ConnectionPair],
        _ body: ([ConnectionPair]) throws -> Value
    )
        throws -> Value
    {
        guard let definition = definitions.first else { return try body(opened) }
        return try source.connecting(to: definition) { reading in
            try target.connecting(to: definition) { writing in
                try reading.beginSnapshot()
                try writing.beginExclusive()
                let pair = ConnectionPair(source: reading, target: writing)
                return try withConnections(definitions.dropFirst(), opened: opened + [pair], body)
            }
        }
    }
}

/// One service's database in the source and in the target, each in one transaction.
private struct ConnectionPair {
    let source: any Connection
    let target: any Connection

    func tables() throws -> [SQL] {
        // These two describe the database, and not the data.
        let names = try target.tableNames().filter { $0 != "migration" && $0 != "storage_origin" }.map(
            SQL.init(identifier:))
        if let used = try names.first(where: { try target.integer("SELECT 1 FROM \($0) LIMIT 1") != nil }) {
            throw StorageError(.failed, "The target is not empty (it has rows in \(used.text)), and is left as it is.")
        }
        return names
    }

    func count(_ table: SQL) throws -> Int { Int(try source.integer("SELECT count(*) FROM \(table)") ?? 0) }

    func copy(_ table: SQL, afterEachRow: () -> Void) throws {
        // The config's versions can only be appended.
        let order: SQL = table.text == "config_version" ? "ORDER BY id" : ""
        try source.forEachRow(of: "SELECT * FROM \(table) \(order)") { values in
            try target.execute("INSERT INTO \(table) VALUES \(row: values)")
            afterEachRow()
        }
        // A key that has been used is never used again, even if its row has gone.
        if let key = try source.lastKey(of: table) { try target.setLastKey(key, of: table) }
    }
}
