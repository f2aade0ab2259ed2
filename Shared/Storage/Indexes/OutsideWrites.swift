import ParseCore

/// Tells whether installations have been written by a program that does not keep their ordered indexes, as a process of
/// storage format 1 may during an upgrade. Until the indexes are built anew, no search uses them.
///
/// Triggers add a row for each such write. Belfry's own connections are exempt: in PostgreSQL by a setting, and in
/// SQLite by an authorizer that leaves out what these triggers do.
struct OutsideWrites {
    static let sqliteTriggerPrefix: SQL = "note_outside_write"

    private let connection: any Connection

    /// Nil for any class but the installations.
    init?(to parseClass: ParseClass, connection: any Connection) {
        guard parseClass == .installation else { return nil }
        self.connection = connection
    }

    func exist() throws -> Bool { try connection.integer("SELECT id FROM outside_write LIMIT 1") != nil }

    func forget() throws { try connection.execute("DELETE FROM outside_write") }

    /// PostgreSQL has its triggers from the migration. In SQLite even an idle trigger makes every write keep a copy of
    /// the pages that it changes, so only a database with an ordered index gets them.
    func watch() throws {
        guard !connection.dialect.hasLocks else { return }
        for table in ["installation", "class_schema"] as [SQL] {
            for event in ["INSERT", "UPDATE", "DELETE"] as [SQL] {
                try connection.execute(
                    """
                    CREATE TRIGGER IF NOT EXISTS \(Self.sqliteTriggerPrefix)_\(table)_\(event) AFTER \(event) ON \(table)
                    BEGIN INSERT INTO outside_write VALUES (NULL); END
                    """)
            }
        }
    }
}
