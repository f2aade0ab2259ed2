extension Migration {
    static let rowChanges = Migration(name: "0005_row_changes") { sql in
        let tables: [SQL] = [
            """
            CREATE TABLE row_change (
                id \(sql.serialKey), number BIGINT, changed_at BIGINT NOT NULL, class \(sql.bytes) NOT NULL,
                size BIGINT NOT NULL, object_id \(sql.bytes) NOT NULL, created_at BIGINT NOT NULL,
                old_updated_at BIGINT, new_updated_at BIGINT, old_body \(sql.bytes), new_body \(sql.bytes))
            """,
            "CREATE TABLE row_change_counter (id BIGINT PRIMARY KEY, last_number BIGINT NOT NULL)",
        ]
        // SQLite has the column `number` and the counter only so that data can be copied between the two.
        return tables + (sql.hasLocks ? ["CREATE INDEX row_change_by_number ON row_change (number, id)"] : [])
    }
}
