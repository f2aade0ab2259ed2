extension Migration {
    /// Times are milliseconds since 1970. `docs/internals.md` describes the tables.
    static let push = [
        Migration(name: "0001_installations") { sql in
            [
                // The columns before `body` repeat what sending needs from it, so that a push parses no JSON.
                """
                CREATE TABLE installation (
                    id \(sql.serialKey), revision BIGINT NOT NULL,
                    token \(sql.bytes), app_identifier \(sql.bytes) NOT NULL,
                    device_type BIGINT, push_type BIGINT, locale \(sql.bytes), time_zone \(sql.bytes),
                    token_saved_at BIGINT NOT NULL, installation_id \(sql.bytes), object_id \(sql.bytes) NOT NULL,
                    created_at BIGINT NOT NULL, updated_at BIGINT NOT NULL, body \(sql.bytes) NOT NULL)
                """,
                "CREATE UNIQUE INDEX installation_by_object_id ON installation (object_id)",
                "CREATE UNIQUE INDEX installation_by_installation_id ON installation (installation_id)",
                "CREATE UNIQUE INDEX installation_by_token ON installation (token, app_identifier)",
                "CREATE INDEX installation_by_creation ON installation (created_at, id)",
                """
                CREATE TABLE installation_index (
                    field \(sql.bytes) NOT NULL, value \(sql.bytes) NOT NULL, installation BIGINT NOT NULL,
                    PRIMARY KEY (field, value, installation)) \(sql.keyOnlyTable)
                """,
                """
                CREATE TABLE class_schema (
                    class \(sql.bytes) PRIMARY KEY, generation BIGINT NOT NULL, body \(sql.bytes) NOT NULL)
                """,
                """
                CREATE TABLE audience (
                    id \(sql.serialKey), object_id \(sql.bytes) NOT NULL UNIQUE,
                    created_at BIGINT NOT NULL, updated_at BIGINT NOT NULL, body \(sql.bytes) NOT NULL)
                """,
                """
                CREATE TABLE request_id (
                    digest \(sql.bytes) PRIMARY KEY, expires_at BIGINT NOT NULL, note \(sql.bytes) NOT NULL
                ) \(sql.keyOnlyTable)
                """,
                "CREATE INDEX request_id_by_expiry ON request_id (expires_at)",
                // A function has the empty class.
                """
                CREATE TABLE hook (
                    class \(sql.bytes) NOT NULL, name \(sql.bytes) NOT NULL, url \(sql.bytes) NOT NULL, PRIMARY KEY (class, name)
                ) \(sql.keyOnlyTable)
                """,
                """
                CREATE TABLE trigger_outbox (
                    id \(sql.serialKey), delivery_id \(sql.bytes) NOT NULL, body \(sql.bytes) NOT NULL,
                    created_at BIGINT NOT NULL, due_at BIGINT NOT NULL, attempts BIGINT NOT NULL)
                """,
                "CREATE INDEX trigger_outbox_due ON trigger_outbox (due_at, id)",
                """
                CREATE TABLE import_mark (
                    class \(sql.bytes) NOT NULL, digest \(sql.bytes) NOT NULL, at BIGINT NOT NULL,
                    tie_break BIGINT NOT NULL, PRIMARY KEY (class, digest)) \(sql.keyOnlyTable)
                """,
            ]
        },
        Migration(name: "0002_campaigns") { sql in
            [
                """
                CREATE TABLE push_status (
                    id \(sql.serialKey), object_id \(sql.bytes) NOT NULL UNIQUE,
                    created_at BIGINT NOT NULL, updated_at BIGINT NOT NULL, body \(sql.bytes) NOT NULL)
                """,
                "CREATE INDEX push_status_by_creation ON push_status (created_at, id)",
                // A campaign has the id of its status row. What is large and seldom changes is in campaign_request.
                """
                CREATE TABLE campaign (
                    id BIGINT PRIMARY KEY, state \(sql.bytes) NOT NULL, supersede_key \(sql.bytes),
                    plan_at BIGINT, ended_at BIGINT, updated_at BIGINT NOT NULL, progress \(sql.bytes) NOT NULL)
                """,
                "CREATE INDEX campaign_by_state ON campaign (state, id)",
                "CREATE INDEX campaign_to_plan ON campaign (plan_at) WHERE plan_at IS NOT NULL",
                "CREATE INDEX campaign_by_end ON campaign (ended_at) WHERE ended_at IS NOT NULL",
                "CREATE INDEX campaign_to_supersede ON campaign (supersede_key) WHERE supersede_key IS NOT NULL",
                """
                CREATE TABLE campaign_request (
                    campaign BIGINT PRIMARY KEY, object_id \(sql.bytes) NOT NULL, created_at BIGINT NOT NULL,
                    body \(sql.bytes) NOT NULL, audience \(sql.bytes))
                """,
                """
                CREATE TABLE chunk (
                    id \(sql.serialKey), campaign BIGINT NOT NULL, gateway BIGINT NOT NULL,
                    due_at BIGINT, is_leased BIGINT NOT NULL, fence BIGINT NOT NULL, slots \(sql.bytes) NOT NULL)
                """,
                "CREATE INDEX chunk_by_campaign ON chunk (campaign, id)",
                "CREATE INDEX chunk_due ON chunk (campaign, gateway, due_at, id) WHERE due_at IS NOT NULL",
                """
                CREATE TABLE chunk_range (
                    scale BIGINT NOT NULL, first_key BIGINT NOT NULL, chunk BIGINT NOT NULL,
                    last_key BIGINT NOT NULL, campaign BIGINT NOT NULL,
                    PRIMARY KEY (scale, first_key, chunk)) \(sql.keyOnlyTable)
                """,
                // What a device reports when it opens the push. `arm` is 0 outside an experiment.
                """
                CREATE TABLE push_hash (
                    campaign BIGINT NOT NULL, hash \(sql.bytes) NOT NULL, arm BIGINT NOT NULL, translation BIGINT NOT NULL,
                    PRIMARY KEY (campaign, hash, arm, translation)) \(sql.keyOnlyTable)
                """,
                """
                CREATE TABLE count_outbox (
                    id \(sql.serialKey), event \(sql.bytes) NOT NULL, push \(sql.bytes) NOT NULL,
                    device_type BIGINT NOT NULL, arm BIGINT NOT NULL, at BIGINT NOT NULL, count BIGINT NOT NULL)
                """,
                """
                CREATE TABLE feed (
                    campaign BIGINT NOT NULL, gateway BIGINT NOT NULL, priority BIGINT NOT NULL, due_at BIGINT,
                    held_until BIGINT NOT NULL, outages BIGINT NOT NULL, PRIMARY KEY (campaign, gateway)
                ) \(sql.keyOnlyTable)
                """,
                "CREATE INDEX feed_due ON feed (gateway, priority, due_at) WHERE due_at IS NOT NULL",
                "CREATE TABLE gateway_pace (gateway BIGINT PRIMARY KEY, next_at BIGINT NOT NULL)",
            ]
        },
        Migration(name: "0003_uptime_and_origin") { sql in
            [
                "CREATE TABLE uptime (id \(sql.serialKey), started_at BIGINT NOT NULL, ended_at BIGINT NOT NULL)",
                // The clock may be wrong right now, so the data tells how long it has been in use.
                """
                INSERT INTO uptime (started_at, ended_at)
                SELECT 0, ended_at FROM campaign WHERE ended_at IS NOT NULL ORDER BY ended_at DESC LIMIT 1
                """,
                "CREATE TABLE storage_origin (fingerprint \(sql.bytes) NOT NULL)",
            ]
        },
        Migration(name: "0004_registry") { _ in
            [
                // The installations whose token another one has too, or once had.
                "CREATE TABLE shared_token (installation BIGINT PRIMARY KEY)",
                """
                INSERT INTO shared_token SELECT id FROM installation WHERE token IN (
                    SELECT token FROM installation WHERE token IS NOT NULL GROUP BY token HAVING count(*) > 1)
                """,
                // It has a row until the installations that were there before have been repaired.
                "CREATE TABLE installation_repair (last_key BIGINT NOT NULL)",
                "INSERT INTO installation_repair SELECT 0 FROM installation LIMIT 1",
            ]
        },
        Migration(name: "0005_delivery") { sql in
            [
                // `members` has a bit for each of the 64 installation keys of the block.
                """
                CREATE TABLE chunk_block (
                    block BIGINT NOT NULL, chunk BIGINT NOT NULL, campaign BIGINT NOT NULL, members BIGINT NOT NULL,
                    PRIMARY KEY (block, chunk)) \(sql.keyOnlyTable)
                """,
                "ALTER TABLE campaign ADD COLUMN planning_queue BIGINT NOT NULL DEFAULT 0",
                "CREATE INDEX campaign_by_planning_queue ON campaign (planning_queue, plan_at) WHERE plan_at IS NOT NULL",
                "DROP INDEX campaign_to_plan",
                "CREATE TABLE gateway_hold (gateway BIGINT PRIMARY KEY, since BIGINT NOT NULL, until BIGINT NOT NULL)",
                "CREATE TABLE credentials_version (id BIGINT PRIMARY KEY, version BIGINT NOT NULL)",
            ]
        },
        Migration(name: "0006_campaign_owner") { _ in
            ["ALTER TABLE campaign ADD COLUMN owner BIGINT NOT NULL DEFAULT 0"]
        },
        Migration(name: "0007_behaviour") { sql in
            [
                // A set either belongs to a campaign, or expires.
                "CREATE TABLE behaviour_set (id \(sql.serialKey), campaign BIGINT, expires_at BIGINT)",
                "CREATE INDEX behaviour_set_by_campaign ON behaviour_set (campaign) WHERE campaign IS NOT NULL",
                "CREATE INDEX behaviour_set_by_expiry ON behaviour_set (expires_at) WHERE expires_at IS NOT NULL",
                // `members` has a bit for each of the 4,096 installation keys of the block.
                """
                CREATE TABLE behaviour_block (
                    behaviour_set BIGINT NOT NULL, block BIGINT NOT NULL, members \(sql.bytes) NOT NULL,
                    PRIMARY KEY (behaviour_set, block)) \(sql.keyOnlyTable)
                """,
                """
                CREATE TABLE push_open (
                    at BIGINT NOT NULL, installation BIGINT NOT NULL, push \(sql.bytes) NOT NULL,
                    device_type BIGINT NOT NULL, arm BIGINT NOT NULL,
                    PRIMARY KEY (at, installation, push)) \(sql.keyOnlyTable)
                """,
                "CREATE INDEX push_open_by_installation ON push_open (installation)",
            ]
        },
        Migration(name: "0008_policy") { sql in
            [
                """
                CREATE TABLE send_policy (
                    id BIGINT PRIMARY KEY, body \(sql.bytes) NOT NULL,
                    quiet_version BIGINT NOT NULL, released_version BIGINT NOT NULL)
                """,
                """
                CREATE TABLE counted_send (installation BIGINT PRIMARY KEY, sends \(sql.bytes) NOT NULL) \(sql.keyOnlyTable)
                """,
                "CREATE TABLE personal_hash (chunk BIGINT PRIMARY KEY, hashes \(sql.bytes) NOT NULL)",
                """
                CREATE TABLE chunk_event (
                    chunk BIGINT NOT NULL, installation BIGINT NOT NULL, dimensions \(sql.bytes) NOT NULL,
                    PRIMARY KEY (chunk, installation)) \(sql.keyOnlyTable)
                """,
                "CREATE INDEX chunk_event_by_installation ON chunk_event (installation)",
            ]
        },
        Migration(name: "0009_automations") { sql in
            [
                // `event` repeats the trigger's, and is null for a schedule.
                """
                CREATE TABLE automation (
                    id \(sql.serialKey), object_id \(sql.bytes) NOT NULL UNIQUE, created_at BIGINT NOT NULL,
                    updated_at BIGINT NOT NULL, state \(sql.bytes) NOT NULL, event \(sql.bytes),
                    active_since BIGINT NOT NULL, next_run_at BIGINT, scheduled_at BIGINT NOT NULL, name \(sql.bytes),
                    error \(sql.bytes), trigger_body \(sql.bytes) NOT NULL, push_body \(sql.bytes) NOT NULL)
                """,
                "CREATE INDEX automation_by_event ON automation (event)",
                """
                CREATE TABLE automation_device (
                    installation BIGINT NOT NULL, automation BIGINT NOT NULL, due_at BIGINT, waiting BIGINT NOT NULL,
                    progress \(sql.bytes) NOT NULL, PRIMARY KEY (installation, automation)) \(sql.keyOnlyTable)
                """,
                "CREATE INDEX automation_device_due ON automation_device (automation, due_at)",
                """
                CREATE TABLE automation_campaign (
                    campaign BIGINT PRIMARY KEY, automation BIGINT NOT NULL, created_at BIGINT NOT NULL)
                """,
                "CREATE INDEX automation_campaign_by_automation ON automation_campaign (automation, campaign)",
                "CREATE INDEX automation_campaign_by_creation ON automation_campaign (created_at, campaign)",
                """
                CREATE TABLE automation_count (
                    automation BIGINT NOT NULL, kind \(sql.bytes) NOT NULL, reason \(sql.bytes) NOT NULL,
                    count BIGINT NOT NULL, PRIMARY KEY (automation, kind, reason)) \(sql.keyOnlyTable)
                """,
                """
                CREATE TABLE automation_delta (
                    id \(sql.serialKey), automation BIGINT NOT NULL, kind \(sql.bytes) NOT NULL,
                    reason \(sql.bytes) NOT NULL, count BIGINT NOT NULL)
                """,
                """
                CREATE TABLE event_receipt (
                    received_at BIGINT NOT NULL, message BIGINT NOT NULL, PRIMARY KEY (received_at, message)
                ) \(sql.keyOnlyTable)
                """,
                """
                CREATE TABLE first_token (
                    id \(sql.serialKey), automation BIGINT NOT NULL, installation BIGINT NOT NULL, at BIGINT NOT NULL,
                    dimensions \(sql.bytes) NOT NULL, is_from_client BIGINT NOT NULL)
                """,
                "CREATE INDEX first_token_by_automation ON first_token (automation, id)",
                "CREATE TABLE lost_token (installation BIGINT PRIMARY KEY)",
            ]
        },
        Migration(name: "0010_goals") { sql in
            [
                """
                CREATE TABLE goal (
                    id \(sql.serialKey), definition \(sql.bytes) NOT NULL, announced_at BIGINT,
                    reserved_until BIGINT NOT NULL)
                """,
                // A measurement belongs to a campaign or to an automation. One that is being removed has no goal.
                """
                CREATE TABLE goal_measurement (
                    id \(sql.serialKey), campaign BIGINT, automation BIGINT, goal BIGINT, created_at BIGINT NOT NULL,
                    is_enrolling BIGINT NOT NULL, closes_at BIGINT, targeted BIGINT NOT NULL, holdout BIGINT NOT NULL,
                    settings \(sql.bytes) NOT NULL)
                """,
                "CREATE INDEX goal_measurement_by_campaign ON goal_measurement (campaign) WHERE campaign IS NOT NULL",
                """
                CREATE INDEX goal_measurement_by_automation ON goal_measurement (automation) WHERE automation IS NOT NULL
                """,
                "CREATE INDEX goal_measurement_by_goal ON goal_measurement (goal, is_enrolling, closes_at)",
                """
                CREATE TABLE goal_result (
                    measurement BIGINT NOT NULL, device_group BIGINT NOT NULL, converted BIGINT NOT NULL,
                    amount \(sql.bytes) NOT NULL, PRIMARY KEY (measurement, device_group)) \(sql.keyOnlyTable)
                """,
                """
                CREATE TABLE goal_window (
                    id \(sql.serialKey), goal BIGINT NOT NULL, is_shared BIGINT NOT NULL, place BIGINT NOT NULL,
                    starts_at BIGINT NOT NULL, ends_at BIGINT NOT NULL, duration BIGINT NOT NULL,
                    measurement BIGINT NOT NULL, is_new BIGINT NOT NULL, windows \(sql.bytes) NOT NULL)
                """,
                "CREATE INDEX goal_window_by_place ON goal_window (goal, is_shared, place, ends_at)",
                "CREATE INDEX goal_window_by_end ON goal_window (ends_at)",
                "CREATE INDEX goal_window_new ON goal_window (id) WHERE is_new = 1",
                """
                CREATE TABLE goal_event (
                    installation BIGINT NOT NULL, goal BIGINT NOT NULL, at BIGINT NOT NULL, message BIGINT NOT NULL,
                    amount \(sql.bytes) NOT NULL, stored_at BIGINT NOT NULL,
                    PRIMARY KEY (installation, goal, at, message)) \(sql.keyOnlyTable)
                """,
                "CREATE INDEX goal_event_by_age ON goal_event (stored_at)",
                """
                CREATE TABLE goal_member (
                    installation BIGINT NOT NULL, automation BIGINT NOT NULL, measurement BIGINT NOT NULL,
                    PRIMARY KEY (installation, automation)) \(sql.keyOnlyTable)
                """,
                "CREATE INDEX goal_member_by_automation ON goal_member (automation, installation)",
                """
                CREATE TABLE goal_conversion (
                    installation BIGINT NOT NULL, measurement BIGINT NOT NULL, PRIMARY KEY (installation, measurement)
                ) \(sql.keyOnlyTable)
                """,
                "CREATE INDEX goal_conversion_by_measurement ON goal_conversion (measurement, installation)",
            ]
        },
        installationIndexes,
        Migration(name: "0012_receipts") { sql in
            [
                """
                CREATE TABLE send_ticket (
                    id \(sql.serialKey), ticket \(sql.bytes) NOT NULL, sent_at BIGINT NOT NULL, due_at BIGINT NOT NULL,
                    campaign BIGINT NOT NULL, chunk BIGINT NOT NULL, record_index BIGINT NOT NULL,
                    installation BIGINT NOT NULL, token_digest \(sql.bytes) NOT NULL)
                """,
                "CREATE INDEX send_ticket_due ON send_ticket (due_at)",
                "CREATE INDEX send_ticket_by_installation ON send_ticket (installation)",
                // The repair gives each stored Web Push subscription its one spelling. 6 is the push type `web`.
                "UPDATE installation_repair SET last_key = 0",
                """
                INSERT INTO installation_repair SELECT 0 FROM installation
                WHERE push_type = 6 AND NOT EXISTS (SELECT 1 FROM installation_repair) LIMIT 1
                """,
            ]
        },
        pushReplies,
    ]
}
