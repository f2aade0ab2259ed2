/// The server's settings that Belfry relies on.
///
/// Behind a pooler each transaction may run in another session, which other programs use too. So every transaction
/// makes these settings for itself alone.
struct PostgresSettings {
    private static let common: KeyValuePairs<SQL, SQL> = [
        // Every statement here is written for an index. A plan made while a table was small would otherwise go on
        // scanning.
        "enable_seqscan": "off", "enable_bitmapscan": "off", "enable_hashjoin": "off", "enable_mergejoin": "off",
        "jit": "off", "plan_cache_mode": "force_generic_plan", "lock_timeout": "4s",
        // See `OutsideWrites`.
        "belfry.keeps_indexes": "on",
    ]

    /// For a session of Belfry's own. They release the locks of a host that has vanished soon.
    static let keepAlives: [SQL] = [
        "SET tcp_keepalives_idle = 5", "SET tcp_keepalives_interval = 2", "SET tcp_keepalives_count = 3",
        "SET tcp_user_timeout = 10000",
    ]

    /// The first statement of a transaction that may stay open for long.
    let basic: SQL
    /// The first statement of a server's write.
    let forWrite: SQL

    /// - Parameter extra: An expression that each transaction evaluates too.
    init(schema: SQL, extra: SQL?) {
        func set(_ name: SQL, to value: SQL) -> SQL { "set_config('\(name)', '\(value)', true)" }
        // A reply means that the write survives a crash.
        let durability: SQL = """
            CASE WHEN current_setting('synchronous_commit') = 'off' THEN \(set("synchronous_commit", to: "on")) END
            """
        var parts = Self.common.map { set($0.key, to: $0.value) } + [set("search_path", to: schema), durability]
        if let extra { parts.append(extra) }
        basic = "SELECT \(SQL(joining: parts))"
        // A process that freezes must let go of its locks before the leases of those that wait for them run out.
        forWrite = "\(basic), \(set("idle_in_transaction_session_timeout", to: "3s"))"
    }
}
