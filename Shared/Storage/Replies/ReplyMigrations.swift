extension Migration {
    static let pushReplies = Migration(name: "0013_replies") { replyTable($0) }
    static let analyticsReplies = Migration(name: "0010_replies") { replyTable($0) }
    static let appDataReplies = Migration(name: "0007_replies") { replyTable($0) }

    /// `number` counts up for each owner, so that its oldest rows can be found without counting them.
    private static func replyTable(_ sql: Dialect) -> [SQL] {
        [
            """
            CREATE TABLE stored_reply (
                key_digest \(sql.bytes) NOT NULL, item BIGINT NOT NULL, owner \(sql.bytes) NOT NULL,
                number BIGINT NOT NULL, installation \(sql.bytes), stored_at BIGINT NOT NULL,
                request_digest \(sql.bytes) NOT NULL, content_digest \(sql.bytes), status BIGINT NOT NULL,
                location \(sql.bytes), body \(sql.bytes) NOT NULL, PRIMARY KEY (key_digest, item)) \(sql.keyOnlyTable)
            """,
            "CREATE INDEX stored_reply_by_owner ON stored_reply (owner, number)",
            "CREATE INDEX stored_reply_by_installation ON stored_reply (installation) WHERE installation IS NOT NULL",
            "CREATE INDEX stored_reply_by_age ON stored_reply (stored_at)",
        ]
    }
}
