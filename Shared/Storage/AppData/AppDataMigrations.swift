extension Migration {
    /// The migrations of the data service's database, in order.
    static let appData: [Migration] = [
        objects, accounts, objectIndexes, files, rowChanges, imports, appDataReplies,
    ]

    private static let objects = Migration(name: "0001_objects") { sql in
        let hasCreation: SQL = sql.hasLocks ? "WHERE created_at IS NOT NULL" : ""
        return [
            """
            CREATE TABLE object (
                id \(sql.serialKey), class \(sql.bytes) NOT NULL, object_id \(sql.bytes) NOT NULL,
                created_at BIGINT NOT NULL, updated_at BIGINT NOT NULL, body \(sql.bytes) NOT NULL)
            """,
            "CREATE UNIQUE INDEX object_by_object_id ON object (class, object_id)",
            // PostgreSQL keeps plans that it has made while the table was small, when any index that starts with `class`
            // looks as good as the right one. The conditions hold for every row, and keep other statements off these.
            sql.hasLocks
                ? "CREATE INDEX object_by_class ON object (class, (id + 0)) WHERE id + 0 > 0"
                : "CREATE INDEX object_by_class ON object (class, id)",
            "CREATE INDEX object_by_creation ON object (class, created_at, id) \(hasCreation)",
            // It holds objectIds and not keys, so that an import can store it before the rows.
            """
            CREATE TABLE relation (
                class \(sql.bytes) NOT NULL, owner \(sql.bytes) NOT NULL, field \(sql.bytes) NOT NULL,
                member \(sql.bytes) NOT NULL, member_class \(sql.bytes) NOT NULL,
                PRIMARY KEY (class, owner, field, member)) \(sql.keyOnlyTable)
            """,
            "CREATE INDEX relation_by_member ON relation (member_class, member, class, field)",
            """
            CREATE TABLE class_schema (
                class \(sql.bytes) PRIMARY KEY, generation BIGINT NOT NULL, body \(sql.bytes) NOT NULL)
            """,
            """
            CREATE TABLE request_id (
                digest \(sql.bytes) PRIMARY KEY, expires_at BIGINT NOT NULL, note \(sql.bytes) NOT NULL
            ) \(sql.keyOnlyTable)
            """,
            "CREATE INDEX request_id_by_expiry ON request_id (expires_at)",
            """
            CREATE TABLE hook (
                class \(sql.bytes) NOT NULL, name \(sql.bytes) NOT NULL, url \(sql.bytes) NOT NULL,
                PRIMARY KEY (class, name)) \(sql.keyOnlyTable)
            """,
            "CREATE TABLE uptime (id \(sql.serialKey), started_at BIGINT NOT NULL, ended_at BIGINT NOT NULL)",
        ]
    }
}
