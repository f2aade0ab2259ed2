extension Migration {
    static let objectIndexes = Migration(name: "0003_indexes") { indexTables($0) }

    static let installationIndexes = Migration(name: "0011_indexes") { sql in
        let log: SQL = "CREATE TABLE outside_write (id \(sql.serialKey))"
        return indexTables(sql) + [log] + (sql.hasLocks ? outsideWriteTriggers : [])
    }

    private static func indexTables(_ sql: Dialect) -> [SQL] {
        [
            """
            CREATE TABLE index_entry (
                index_id BIGINT NOT NULL, entry \(sql.bytes) NOT NULL, PRIMARY KEY (index_id, entry)) \(sql.keyOnlyTable)
            """,
            """
            CREATE TABLE index_state (
                class \(sql.bytes) NOT NULL, index_id BIGINT NOT NULL, state BIGINT NOT NULL,
                built_through BIGINT NOT NULL, PRIMARY KEY (class, index_id)) \(sql.keyOnlyTable)
            """,
        ]
    }

    private static var outsideWriteTriggers: [SQL] {
        let function: SQL = """
            CREATE FUNCTION note_outside_write() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$ BEGIN
                INSERT INTO outside_write DEFAULT VALUES;
                RETURN NULL;
            END $$
            """
        let triggers = (["installation", "class_schema"] as [SQL]).map { table -> SQL in
            """
            CREATE TRIGGER outside_write AFTER INSERT OR UPDATE OR DELETE ON \(table) FOR EACH STATEMENT
            WHEN (current_setting('belfry.keeps_indexes', true) IS DISTINCT FROM 'on')
            EXECUTE FUNCTION note_outside_write()
            """
        }
        return [function] + triggers
    }
}
