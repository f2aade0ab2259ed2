extension Migration {
    static let config = [
        Migration(name: "0001_config_versions") { sql in
            [
                // Each version holds the whole config, so reading or restoring one needs no other.
                """
                CREATE TABLE config_version (
                    id BIGINT PRIMARY KEY, created_at BIGINT NOT NULL, author \(sql.bytes), message \(sql.bytes),
                    changed \(sql.bytes) NOT NULL, body \(sql.bytes) NOT NULL)
                """,
                """
                CREATE TABLE trigger_outbox (
                    id \(sql.serialKey), delivery_id \(sql.bytes) NOT NULL, body \(sql.bytes) NOT NULL,
                    created_at BIGINT NOT NULL, due_at BIGINT NOT NULL, attempts BIGINT NOT NULL)
                """,
                "CREATE INDEX trigger_outbox_due ON trigger_outbox (due_at, id)",
            ] + sql.appendOnly("config_version")
        },
        Migration(name: "0002_experiments") { sql in
            [
                """
                CREATE TABLE config_schedule (
                    id \(sql.serialKey), object_id \(sql.bytes) NOT NULL, due_at BIGINT NOT NULL,
                    created_at BIGINT NOT NULL, state BIGINT NOT NULL, failed_at BIGINT, error \(sql.bytes),
                    caller \(sql.bytes) NOT NULL, body \(sql.bytes) NOT NULL)
                """,
                "CREATE UNIQUE INDEX config_schedule_by_object_id ON config_schedule (object_id)",
                "CREATE INDEX config_schedule_due ON config_schedule (state, due_at, id)",
                """
                CREATE TABLE config_experiment (
                    id \(sql.serialKey), object_id \(sql.bytes) NOT NULL, parameter \(sql.bytes) NOT NULL,
                    percent \(sql.bytes) NOT NULL, goal_event \(sql.bytes), guard_event \(sql.bytes),
                    state BIGINT NOT NULL, started_at BIGINT NOT NULL, start_version BIGINT NOT NULL,
                    end_reason \(sql.bytes), ended_at BIGINT, end_version BIGINT, control_changed_in BIGINT,
                    control_devices BIGINT NOT NULL DEFAULT 0, control_converted BIGINT NOT NULL DEFAULT 0,
                    control_guarded BIGINT NOT NULL DEFAULT 0, treatment_devices BIGINT NOT NULL DEFAULT 0,
                    treatment_converted BIGINT NOT NULL DEFAULT 0, treatment_guarded BIGINT NOT NULL DEFAULT 0,
                    has_participants BIGINT NOT NULL DEFAULT 1, definition \(sql.bytes) NOT NULL)
                """,
                "CREATE UNIQUE INDEX config_experiment_by_object_id ON config_experiment (object_id)",
                "CREATE INDEX config_experiment_by_state ON config_experiment (state, id)",
                """
                CREATE TABLE config_experiment_point (
                    experiment BIGINT NOT NULL, at BIGINT NOT NULL,
                    control_devices BIGINT NOT NULL, control_converted BIGINT NOT NULL, control_guarded BIGINT NOT NULL,
                    treatment_devices BIGINT NOT NULL, treatment_converted BIGINT NOT NULL,
                    treatment_guarded BIGINT NOT NULL, PRIMARY KEY (experiment, at)) \(sql.keyOnlyTable)
                """,
                """
                CREATE TABLE config_participant (
                    experiment BIGINT NOT NULL, installation BIGINT NOT NULL, in_group BIGINT NOT NULL,
                    first_read_at BIGINT, last_goal_at BIGINT, last_guard_at BIGINT,
                    PRIMARY KEY (experiment, installation)) \(sql.keyOnlyTable)
                """,
                // PostgreSQL only: the ids of the cluster, the database and a table when they were last served.
                "CREATE TABLE storage_origin (fingerprint \(sql.bytes) NOT NULL)",
            ]
        },
    ]
}
