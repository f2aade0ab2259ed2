extension Migration {
    /// Times are milliseconds since 1970, and days count from then too. `docs/internals.md` describes the tables.
    static let analytics = [
        Migration(name: "0001_events") { sql in
            [
                // A deleted name is NULL until its rows have been swept away.
                "CREATE TABLE event_name (id \(sql.serialKey), name \(sql.bytes) UNIQUE, total BIGINT NOT NULL)",
                """
                CREATE TABLE event_dimension (
                    event BIGINT NOT NULL, dimension \(sql.bytes) NOT NULL, PRIMARY KEY (event, dimension)
                ) \(sql.keyOnlyTable)
                """,
                // `own_name` is set if the event came past the limit on names, and so counts as (other).
                """
                CREATE TABLE event (
                    id \(sql.serialKey), at BIGINT NOT NULL, name BIGINT NOT NULL, visitor BIGINT,
                    count BIGINT NOT NULL, own_name \(sql.bytes), dimensions \(sql.bytes) NOT NULL)
                """,
                "CREATE INDEX event_by_time ON event (at, id)",
                "CREATE INDEX event_by_name ON event (name, at, id)",
                // With the day first, new entries land among today's and not all over the index.
                "CREATE INDEX event_by_visitor ON event ((at / 86400000), visitor) WHERE visitor IS NOT NULL",
                "CREATE TABLE event_horizon (id BIGINT PRIMARY KEY, at BIGINT NOT NULL)",
                """
                CREATE TABLE rollup (
                    event BIGINT NOT NULL, dimension \(sql.bytes) NOT NULL, span BIGINT NOT NULL,
                    period BIGINT NOT NULL, value \(sql.bytes) NOT NULL, count BIGINT NOT NULL,
                    PRIMARY KEY (event, dimension, span, period, value)) \(sql.keyOnlyTable)
                """,
                """
                CREATE TABLE value_count (
                    event BIGINT NOT NULL, dimension \(sql.bytes) NOT NULL, day BIGINT NOT NULL,
                    count BIGINT NOT NULL, PRIMARY KEY (event, dimension, day)) \(sql.keyOnlyTable)
                """,
                """
                CREATE TABLE visitor (
                    id \(sql.serialKey), installation_id \(sql.bytes) NOT NULL UNIQUE,
                    first_day BIGINT NOT NULL, days \(sql.bytes) NOT NULL)
                """,
                """
                CREATE TABLE active_count (
                    day BIGINT NOT NULL, window_days BIGINT NOT NULL, count BIGINT NOT NULL,
                    PRIMARY KEY (day, window_days)) \(sql.keyOnlyTable)
                """,
                """
                CREATE TABLE cohort_count (
                    day BIGINT NOT NULL, days_later BIGINT NOT NULL, count BIGINT NOT NULL,
                    PRIMARY KEY (day, days_later)) \(sql.keyOnlyTable)
                """,
                """
                CREATE TABLE open_report (
                    id \(sql.serialKey), installation_id \(sql.bytes) NOT NULL, push_hash \(sql.bytes) NOT NULL,
                    at BIGINT NOT NULL, received_at BIGINT NOT NULL)
                """,
                "CREATE INDEX open_report_by_installation ON open_report (installation_id)",
                """
                CREATE TABLE saved_view (
                    name \(sql.bytes) PRIMARY KEY, updated_at BIGINT NOT NULL, query \(sql.bytes) NOT NULL)
                """,
                """
                CREATE TABLE request_id (
                    digest \(sql.bytes) PRIMARY KEY, expires_at BIGINT NOT NULL, note \(sql.bytes) NOT NULL
                ) \(sql.keyOnlyTable)
                """,
                "CREATE INDEX request_id_by_expiry ON request_id (expires_at)",
            ]
        },
        Migration(name: "0002_uptime") { sql in
            [
                "CREATE TABLE uptime (id \(sql.serialKey), started_at BIGINT NOT NULL, ended_at BIGINT NOT NULL)",
                // The clock may be wrong right now, so the data tells how long it has been in use.
                "INSERT INTO uptime (started_at, ended_at) SELECT 0, at FROM event ORDER BY at DESC LIMIT 1",
            ]
        },
        Migration(name: "0003_shares") { sql in
            [
                // What counts against a master key's limits, and not the clients'. The empty dimension is the name itself.
                """
                CREATE TABLE master_name (
                    event BIGINT NOT NULL, dimension \(sql.bytes) NOT NULL, PRIMARY KEY (event, dimension)
                ) \(sql.keyOnlyTable)
                """,
                """
                CREATE TABLE master_value_count (
                    event BIGINT NOT NULL, dimension \(sql.bytes) NOT NULL, day BIGINT NOT NULL,
                    count BIGINT NOT NULL, PRIMARY KEY (event, dimension, day)) \(sql.keyOnlyTable)
                """,
            ]
        },
        Migration(name: "0004_deltas") { sql in
            [
                """
                CREATE TABLE rollup_delta (
                    id \(sql.serialKey), event BIGINT NOT NULL, dimension \(sql.bytes) NOT NULL,
                    value \(sql.bytes) NOT NULL, quarter_hour BIGINT NOT NULL, is_from_client BIGINT NOT NULL,
                    count BIGINT NOT NULL)
                """,
                "CREATE INDEX rollup_delta_by_dimension ON rollup_delta (dimension, event, quarter_hour)",
                """
                CREATE TABLE visitor_delta (
                    id \(sql.serialKey), kind BIGINT NOT NULL, first_day BIGINT NOT NULL, end_day BIGINT NOT NULL,
                    length BIGINT NOT NULL, change BIGINT NOT NULL)
                """,
            ]
        },
        // The old table becomes the one partition, for all times. That reads no row and builds no index.
        Migration(name: "0005_partitions") { sql in
            guard sql.hasPartitions else { return [] }
            return [
                "ALTER TABLE event RENAME TO event_from_0",
                "ALTER INDEX event_by_time RENAME TO event_from_0_by_time",
                "ALTER INDEX event_by_name RENAME TO event_from_0_by_name",
                "ALTER INDEX event_by_visitor RENAME TO event_from_0_by_visitor",
                "ALTER SEQUENCE event_id_seq RENAME TO event_from_0_id_seq",
                """
                CREATE TABLE event (
                    id BIGINT GENERATED BY DEFAULT AS IDENTITY, at BIGINT NOT NULL, name BIGINT NOT NULL, visitor BIGINT,
                    count BIGINT NOT NULL, own_name BYTEA, dimensions BYTEA NOT NULL) PARTITION BY RANGE (at)
                """,
                "SELECT setval('event_id_seq', last_value, is_called) FROM event_from_0_id_seq",
                "ALTER TABLE event_from_0 ALTER id DROP IDENTITY",
                "CREATE INDEX event_by_time ON event (at, id)",
                "CREATE INDEX event_by_name ON event (name, at, id)",
                "CREATE INDEX event_by_visitor ON event ((at / 86400000), visitor) WHERE visitor IS NOT NULL",
                "ALTER TABLE event ATTACH PARTITION event_from_0 FOR VALUES FROM (MINVALUE) TO (MAXVALUE)",
            ]
        },
        Migration(name: "0007_automations") { sql in
            [
                // `triggers` and `cancels` are lists of automations' keys.
                """
                CREATE TABLE automation_event (
                    id \(sql.serialKey), installation_id \(sql.bytes) NOT NULL, name \(sql.bytes) NOT NULL,
                    at BIGINT NOT NULL, received_at BIGINT NOT NULL, was_too_old BIGINT NOT NULL,
                    dimensions \(sql.bytes) NOT NULL, triggers \(sql.bytes) NOT NULL, cancels \(sql.bytes) NOT NULL)
                """
            ]
        },
        Migration(name: "0008_tracked_events") { sql in
            // `matches` is a list of pairs: the key of a goal or a guard, and the event's amount or null.
            let columns: SQL = """
                id \(sql.serialKey), installation_id \(sql.bytes) NOT NULL, at BIGINT NOT NULL,
                received_at BIGINT NOT NULL, matches \(sql.bytes) NOT NULL
                """
            return ["CREATE TABLE push_goal_event (\(columns))", "CREATE TABLE config_experiment_event (\(columns))"]
        },
        // The tables start empty, and a worker adds the earlier events. `amount` is a decimal number, as text.
        Migration(name: "0009_sums") { sql in
            [
                """
                CREATE TABLE rollup_sum (
                    event BIGINT NOT NULL, dimension \(sql.bytes) NOT NULL, span BIGINT NOT NULL,
                    period BIGINT NOT NULL, count BIGINT NOT NULL, amount \(sql.bytes) NOT NULL,
                    PRIMARY KEY (event, dimension, span, period)) \(sql.keyOnlyTable)
                """,
                """
                CREATE TABLE sum_delta (
                    id \(sql.serialKey), event BIGINT NOT NULL, dimension \(sql.bytes) NOT NULL,
                    quarter_hour BIGINT NOT NULL, count BIGINT NOT NULL, amount \(sql.bytes) NOT NULL)
                """,
                "CREATE INDEX sum_delta_by_dimension ON sum_delta (dimension, event, quarter_hour)",
                """
                CREATE TABLE sum_backfill (
                    event BIGINT NOT NULL, day BIGINT NOT NULL, count BIGINT NOT NULL, PRIMARY KEY (event, day)
                ) \(sql.keyOnlyTable)
                """,
            ]
        },
        analyticsReplies,
    ]
}
