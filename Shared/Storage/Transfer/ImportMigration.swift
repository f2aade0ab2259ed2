extension Migration {
    static let imports = Migration(name: "0006_imports") { sql in
        [
            """
            CREATE TABLE import_mark (
                class \(sql.bytes) NOT NULL, digest \(sql.bytes) NOT NULL, at BIGINT NOT NULL,
                tie_break BIGINT NOT NULL, PRIMARY KEY (class, digest)) \(sql.keyOnlyTable)
            """,
            """
            CREATE TABLE waiting_member (
                class \(sql.bytes) NOT NULL, field \(sql.bytes) NOT NULL, owner \(sql.bytes) NOT NULL,
                member \(sql.bytes) NOT NULL, PRIMARY KEY (class, field, owner, member)) \(sql.keyOnlyTable)
            """,
        ]
    }
}
