extension Migration {
    static let files = Migration(name: "0004_files") { sql in
        [
            """
            CREATE TABLE file (
                name \(sql.bytes) PRIMARY KEY, content_id \(sql.bytes) NOT NULL, size BIGINT NOT NULL,
                chunk_size BIGINT NOT NULL, metadata \(sql.bytes) NOT NULL, uploader \(sql.bytes),
                created_at BIGINT NOT NULL)
            """,
            "CREATE UNIQUE INDEX file_by_content ON file (content_id)",
            "CREATE INDEX file_by_uploader ON file (uploader, name) WHERE uploader IS NOT NULL",
            """
            CREATE TABLE file_chunk (
                content_id \(sql.bytes) NOT NULL, number BIGINT NOT NULL, bytes \(sql.bytes) NOT NULL,
                PRIMARY KEY (content_id, number))
            """,
            """
            CREATE TABLE pending_content (content_id \(sql.bytes) PRIMARY KEY, expires_at BIGINT NOT NULL)
            \(sql.keyOnlyTable)
            """,
            "CREATE INDEX pending_content_by_expiry ON pending_content (expires_at)",
        ]
    }
}
