import Foundation

/// The layout of the local store. A released format never changes: a later one adds a migration.
enum StoreFormat {
    private static let version: Int64 = 1
    /// "Blfy", which tells the store from any other SQLite file.
    private static let applicationID: Int64 = 0x426C_6679

    private static let tables = """
        CREATE TABLE state (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

        -- Each user's one copy of an object. `StoredObject` describes the columns. `is_deleted` tells an object
        -- that this device has deleted from one that the server has only stopped showing.
        CREATE TABLE object (
            key INTEGER PRIMARY KEY AUTOINCREMENT, owner TEXT NOT NULL, class TEXT NOT NULL, id TEXT NOT NULL,
            base TEXT, shown TEXT, revision INTEGER NOT NULL DEFAULT 0, written INTEGER NOT NULL DEFAULT 0,
            written_at INTEGER, is_deleted INTEGER NOT NULL DEFAULT 0, UNIQUE (owner, class, id));
        CREATE INDEX object_by_id ON object (id);
        CREATE INDEX object_by_written ON object (owner, class, written) WHERE written > 0;
        CREATE INDEX object_by_written_at ON object (written_at) WHERE written_at IS NOT NULL;

        -- The server's ids for the objects and files that were made here.
        CREATE TABLE alias (local_id TEXT PRIMARY KEY, class TEXT NOT NULL, id TEXT NOT NULL) WITHOUT ROWID;
        CREATE INDEX alias_by_id ON alias (class, id);

        -- The pointers in each object.
        CREATE TABLE link (
            source INTEGER NOT NULL REFERENCES object ON DELETE CASCADE, class TEXT NOT NULL, id TEXT NOT NULL,
            PRIMARY KEY (source, class, id)) WITHOUT ROWID;
        CREATE INDEX link_by_target ON link (class, id);

        -- The position is null for an object that the label holds only because another points to it.
        CREATE TABLE pin (
            object INTEGER NOT NULL REFERENCES object ON DELETE CASCADE, label TEXT NOT NULL, owner TEXT NOT NULL,
            position INTEGER, PRIMARY KEY (object, label)) WITHOUT ROWID;
        CREATE INDEX pin_by_label ON pin (owner, label, position);

        CREATE TABLE local_index (key INTEGER PRIMARY KEY, class TEXT NOT NULL, path TEXT NOT NULL, UNIQUE (class, path));
        CREATE TABLE index_entry (
            local_index INTEGER NOT NULL, value NOT NULL, object INTEGER NOT NULL REFERENCES object ON DELETE CASCADE,
            PRIMARY KEY (local_index, value, object)) WITHOUT ROWID;
        CREATE INDEX index_entry_by_object ON index_entry (object);

        CREATE TABLE cached_query (
            key INTEGER PRIMARY KEY AUTOINCREMENT, owner TEXT NOT NULL, query TEXT NOT NULL, skip INTEGER NOT NULL,
            revision INTEGER NOT NULL, stored_at INTEGER NOT NULL, bytes INTEGER NOT NULL, UNIQUE (owner, query));
        -- The position is null for an included row.
        CREATE TABLE cached_row (
            query INTEGER NOT NULL REFERENCES cached_query ON DELETE CASCADE,
            object INTEGER NOT NULL REFERENCES object ON DELETE CASCADE, position INTEGER,
            PRIMARY KEY (query, object)) WITHOUT ROWID;
        CREATE INDEX cached_row_by_object ON cached_row (object);

        -- `QueuedWrite` describes the columns.
        CREATE TABLE queued_write (
            key INTEGER PRIMARY KEY AUTOINCREMENT, owner TEXT NOT NULL, lane TEXT NOT NULL, kind TEXT NOT NULL,
            class TEXT NOT NULL, id TEXT NOT NULL, body TEXT NOT NULL, queued_at INTEGER NOT NULL,
            idempotency_key TEXT NOT NULL, first_try INTEGER, claimant TEXT, claimant_pid INTEGER,
            claimed_until INTEGER, last_error TEXT, failure TEXT, cause INTEGER);
        CREATE INDEX queued_write_by_lane ON queued_write (owner, lane, first_try IS NULL) WHERE failure IS NULL;
        CREATE INDEX queued_write_by_id ON queued_write (id);

        -- The local ids in each write's body.
        CREATE TABLE dependency (
            local_id TEXT NOT NULL, queued_write INTEGER NOT NULL REFERENCES queued_write ON DELETE CASCADE,
            PRIMARY KEY (local_id, queued_write)) WITHOUT ROWID;
        CREATE INDEX dependency_by_write ON dependency (queued_write);

        -- A call that waits for a write must not take it for sent when it has been discarded.
        CREATE TABLE discarded_write (key INTEGER PRIMARY KEY, failure TEXT NOT NULL, discarded_at INTEGER NOT NULL);

        -- The files that have not been uploaded yet.
        CREATE TABLE file (id TEXT PRIMARY KEY, name TEXT NOT NULL, type TEXT, data BLOB NOT NULL);

        -- The operators that have been queued, so that none is queued twice.
        CREATE TABLE operation (id TEXT PRIMARY KEY, queued_write INTEGER NOT NULL, queued_at INTEGER NOT NULL)
            WITHOUT ROWID;
        CREATE INDEX operation_by_write ON operation (queued_write);
        """

    /// Opens the store, or makes it if there is none. A file that it cannot use is not changed.
    static func open(in folder: URL) throws -> Connection {
        let url = folder.appendingPathComponent("belfry.sqlite")
        try FileManager.default.createDirectory(
            at: folder, withIntermediateDirectories: true, attributes: [.posixPermissions: 0o700])
        #if canImport(Darwin)
            // A second device that was restored from a backup would share the installation, and repeat the writes.
            var values = URLResourceValues()
            values.isExcludedFromBackup = true
            var excluded = folder
            try excluded.setResourceValues(values)
        #endif
        if size(of: url.path + "-wal") == 0, !FileManager.default.fileExists(atPath: url.path) { try create(at: url) }
        // SQLite would take this for a new database, and delete the log with the writes in it.
        guard size(of: url.path) > 0 else {
            throw BelfryError(.damagedStore, "\(url.path) is empty or missing. Its folder has been left as it is.")
        }
        let connection = try Connection(path: url.path)
        try connection.transaction(writes: false) { try checkFormat(connection, path: url.path) }
        try connection.runScript("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON")
        return connection
    }

    /// The store gets its name only once it is whole. So an empty file is always damage, and never a creation that
    /// was interrupted.
    private static func create(at url: URL) throws {
        try PrivateFile.create(at: url) { path in
            try Connection(path: path).runScript(
                """
                PRAGMA journal_mode = OFF; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
                BEGIN; \(tables) PRAGMA application_id = \(applicationID); PRAGMA user_version = \(version); COMMIT;
                PRAGMA journal_mode = WAL
                """)
        }
    }

    /// Throws unless the file is a store that this release can use.
    private static func checkFormat(_ connection: Connection, path: String) throws {
        let id = try connection.run("PRAGMA application_id").first?.integer("application_id")
        let found = try connection.run("PRAGMA user_version").first?.integer("user_version") ?? 0
        guard id == applicationID, found > 0 else {
            throw BelfryError(.damagedStore, "\(path) is not a store of BelfryClient, and has been left as it is.")
        }
        guard found <= version else {
            throw BelfryError(.newerStore, "\(path) has format \(found), but this release reads up to \(version).")
        }
    }

    private static func size(of path: String) -> Int {
        ((try? FileManager.default.attributesOfItem(atPath: path))?[.size] as? NSNumber)?.intValue ?? 0
    }
}
