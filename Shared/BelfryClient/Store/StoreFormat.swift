import Foundation

/// The layout of the local store. A released format never changes: a later one adds a migration.
enum StoreFormat {
    private static let version: Int64 = 1
    /// "Blfy", which tells the store from any other SQLite file.
    private static let applicationID: Int64 = 0x426C_6679

    private static let tables = """
        CREATE TABLE state (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

        -- Each user's one copy of an object. `StoredObject` describes the columns.
        CREATE TABLE object (
            key INTEGER PRIMARY KEY AUTOINCREMENT, owner TEXT NOT NULL, class TEXT NOT NULL, id TEXT NOT NULL,
            base TEXT, shown TEXT, revision INTEGER NOT NULL DEFAULT 0, written INTEGER NOT NULL DEFAULT 0,
            written_at INTEGER, UNIQUE (owner, class, id));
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
            claimed_until INTEGER, failure TEXT, cause INTEGER);
        CREATE INDEX queued_write_by_lane ON queued_write (owner, lane, first_try IS NULL) WHERE failure IS NULL;
        CREATE INDEX queued_write_by_id ON queued_write (id);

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
        // SQLite would take this for a new database, and delete the log with the writes in it.
        guard size(of: url.path + "-wal") == 0 || size(of: url.path) > 0 else {
            throw BelfryError(.damagedStore, "\(url.path) is empty or missing, but its write-ahead log is not.")
        }
        try PrivateFile.create(at: url)
        let connection = try Connection(path: url.path)
        let isNew = try connection.transaction(writes: false) { try checkIsEmpty(connection, path: url.path) }
        try connection.runScript("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON")
        guard isNew else { return connection }
        try useWriteAheadLog(connection)
        try connection.transaction(writes: true) {
            // Another process may have come first.
            guard try checkIsEmpty(connection, path: url.path) else { return }
            try connection.runScript(tables)
            try connection.runScript("PRAGMA application_id = \(applicationID); PRAGMA user_version = \(version)")
        }
        return connection
    }

    /// SQLite does not wait for its lock here, as it does elsewhere, when two processes make the store at once.
    private static func useWriteAheadLog(_ connection: Connection) throws {
        for _ in 0..<100 {
            if (try? connection.runScript("PRAGMA journal_mode = WAL")) != nil { return }
            Thread.sleep(forTimeInterval: 0.01)
        }
        try connection.runScript("PRAGMA journal_mode = WAL")
    }

    /// Throws unless the file is empty or a store that this release can use.
    private static func checkIsEmpty(_ connection: Connection, path: String) throws -> Bool {
        let id = try connection.run("PRAGMA application_id").first?.integer("application_id")
        let found = try connection.run("PRAGMA user_version").first?.integer("user_version") ?? 0
        let hasTables = try connection.exists("SELECT 1 FROM sqlite_master")
        if id == 0, found == 0, !hasTables { return true }
        guard id == applicationID, found > 0 else {
            throw BelfryError(.damagedStore, "\(path) is not a store of BelfryClient, and has been left as it is.")
        }
        guard found <= version else {
            throw BelfryError(.newerStore, "\(path) has format \(found), but this release reads up to \(version).")
        }
        return false
    }

    private static func size(of path: String) -> Int {
        ((try? FileManager.default.attributesOfItem(atPath: path))?[.size] as? NSNumber)?.intValue ?? 0
    }
}
