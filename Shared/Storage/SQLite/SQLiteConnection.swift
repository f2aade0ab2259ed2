import CSQLite
import ParseCore

/// One open SQLite handle, with its prepared statements.
final class SQLiteConnection: Connection, @unchecked Sendable {  // Handed once to the one thread that uses it.
    private static let librarySetUp = sqlite3_disable_memory_statistics()

    private let handle: OpaquePointer
    private let path: String
    private let clock: WallClock
    private var statements: [SQL.Template: Statement] = [:]
    /// Unlike SQLite's count of changed rows, this also rises with a change to the schema.
    private(set) var writingStatementsRun = 0
    private var pagesInLog = 0

    var dialect: Dialect { .sqlite }
    var now: Timestamp { clock.now }

    /// SQLite ends a transaction by itself on some errors, a full disk among them.
    var isInTransaction: Bool { sqlite3_get_autocommit(handle) == 0 }

    /// - Parameter path: If empty, a temporary file without a name.
    init(path: String, isReadOnly: Bool = false, settings: [SQL], clock: WallClock = .system) throws {
        _ = Self.librarySetUp
        var opened: OpaquePointer?
        let access = isReadOnly ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE
        let status = sqlite3_open_v2(path, &opened, access | SQLITE_OPEN_NOMUTEX, nil)
        guard status == SQLITE_OK, let handle = opened else {
            sqlite3_close_v2(opened)  // A failed open can still allocate a handle.
            throw StorageError(.failed, "Cannot open \(path): \(String(cString: sqlite3_errstr(status))).")
        }
        self.handle = handle
        self.path = path.isEmpty ? "A temporary file" : path
        self.clock = clock
        sqlite3_busy_poll(handle)
        replaceAutomaticCheckpoints()
        exemptFromOutsideWrites()
        for setting in settings { try execute(setting) }
    }

    deinit {
        statements = [:]
        sqlite3_close_v2(handle)
    }

    /// Makes the last connection to close leave the log's two files in place, with nothing in the log. A start on a
    /// full disk could not create them.
    func keepLogFiles() throws {
        var isKept: Int32 = 1
        guard sqlite3_file_control(handle, "main", SQLITE_FCNTL_PERSIST_WAL, &isKept) == SQLITE_OK else {
            throw lastError
        }
        try execute("PRAGMA journal_size_limit = 33554432")  // Without a limit, the log would keep its old pages.
    }

    /// Returns the size of the log after the last commit, or 0 if none has written to it since the last call.
    func takePagesInLog() -> Int { exchange(&pagesInLog, with: 0) }

    /// Only `Checkpointer` can run a checkpoint safely beside other connections. The hook takes the place of SQLite's.
    private func replaceAutomaticCheckpoints() {
        sqlite3_wal_hook(
            handle,
            { context, _, _, pages in
                guard let context else { return SQLITE_MISUSE }
                Unmanaged<SQLiteConnection>.fromOpaque(context).takeUnretainedValue().pagesInLog = Int(pages)
                return SQLITE_OK
            }, Unmanaged.passUnretained(self).toOpaque())
    }

    /// Leaves the work of the triggers of `OutsideWrites` out of every statement that this connection prepares.
    private func exemptFromOutsideWrites() {
        sqlite3_set_authorizer(
            handle,
            { _, action, _, _, _, trigger in
                guard action == SQLITE_INSERT, let trigger else { return SQLITE_OK }
                let isExempt = String(cString: trigger).hasPrefix(OutsideWrites.sqliteTriggerPrefix.text)
                return isExempt ? SQLITE_IGNORE : SQLITE_OK
            }, nil)
    }

    func execute(_ sql: SQL) throws { try run(sql) { _ in } }

    func changes(_ sql: SQL) throws -> Int {
        try execute(sql)
        return Int(sqlite3_changes(handle))
    }

    /// Only for text that comes from `sqlite_master`.
    func execute(schemaText text: String) throws {
        guard sqlite3_exec(handle, text, nil, nil, nil) == SQLITE_OK else { throw lastError }
    }

    /// `RETURNING` would cost a temporary table, and a copy of each page that the statement touches.
    func insert(_ sql: SQL) throws -> Int64 {
        guard try changes(sql) == 1 else { throw StorageError(.failed, "An insert gave no id.") }
        return sqlite3_last_insert_rowid(handle)
    }

    func rows<Value>(_ sql: SQL, _ decode: (any Row) throws -> Value) throws -> [Value] {
        var values: [Value] = []
        try run(sql) { values.append(try decode($0)) }
        return values
    }

    func forEachRow(_ sql: SQL, _ visit: (any Row) throws -> Void) throws { try run(sql) { try visit($0) } }

    func integer(_ sql: SQL) throws -> Int64? {
        var value: Int64??
        try run(sql) { row in value = value ?? .some(row.isNull(at: 0) ? nil : row.int64(at: 0)) }
        return value ?? nil
    }

    private func run(_ sql: SQL, _ visit: (Statement) throws -> Void) throws {
        let statement = try prepared(sql)
        defer { sqlite3_reset(statement.handle) }
        if statement.writes { writingStatementsRun += 1 }
        for (offset, value) in sql.values.enumerated() {
            guard statement.bind(value, at: Int32(offset + 1)) == SQLITE_OK else { throw lastError }
        }
        while true {
            switch sqlite3_step(statement.handle) {
            case SQLITE_ROW: try visit(statement)
            case SQLITE_DONE: return
            default: throw lastError
            }
        }
    }

    /// Replaces all that this file holds with what `source` sees in the transaction that it has open.
    ///
    /// - Parameter progress: Gets the share that is done.
    func copy(from source: SQLiteConnection, progress: (Double) -> Void = { _ in }) throws {
        guard let backup = sqlite3_backup_init(handle, "main", source.handle, "main") else { throw lastError }
        var status = SQLITE_OK
        while status == SQLITE_OK {
            status = sqlite3_backup_step(backup, 2048)
            progress(1 - Double(sqlite3_backup_remaining(backup)) / Double(max(sqlite3_backup_pagecount(backup), 1)))
        }
        guard sqlite3_backup_finish(backup) == SQLITE_OK, status == SQLITE_DONE else {
            throw StorageError(.failed, "Cannot copy \(source.path): \(String(cString: sqlite3_errstr(status))).")
        }
    }

    /// Begins a transaction, and pins the state that it sees.
    static func snapshot(of path: String) throws -> SQLiteConnection {
        try SQLiteConnection(
            path: path, settings: ["PRAGMA query_only = ON", "BEGIN", "SELECT count(*) FROM sqlite_master"])
    }

    /// The cache stays small because every text comes from literals in this module.
    private func prepared(_ sql: SQL) throws -> Statement {
        if let statement = statements[sql.template] { return statement }
        var prepared: OpaquePointer?
        let status = sqlite3_prepare_v3(handle, sql.text, -1, UInt32(SQLITE_PREPARE_PERSISTENT), &prepared, nil)
        guard status == SQLITE_OK, let prepared else { throw lastError }
        let statement = Statement(handle: prepared)
        statements[sql.template] = statement
        return statement
    }

    private var lastError: StorageError {
        let code = sqlite3_errcode(handle)
        let message = String(cString: sqlite3_errmsg(handle))
        if code == SQLITE_CORRUPT || code == SQLITE_NOTADB { return StorageError(damageIn: path, message) }
        let temporaryErrors = [
            SQLITE_BUSY, SQLITE_LOCKED, SQLITE_FULL, SQLITE_IOERR, SQLITE_NOMEM, SQLITE_CANTOPEN, SQLITE_READONLY,
        ]
        let kind: StorageError.Kind = temporaryErrors.contains(code) ? .unavailable : .failed
        return StorageError(kind, "\(path): \(message).", isTimeout: code == SQLITE_BUSY)
    }
}

extension Dialect {
    fileprivate static let sqlite = Dialect(
        serialKey: "INTEGER PRIMARY KEY AUTOINCREMENT", bytes: "BLOB", keyOnlyTable: "WITHOUT ROWID"
    ) { table in
        let refusal: SQL = "BEGIN SELECT RAISE(ABORT, 'rows of \(table) can only be appended'); END"
        return [
            "CREATE TRIGGER \(table)_update BEFORE UPDATE ON \(table) \(refusal)",
            "CREATE TRIGGER \(table)_delete BEFORE DELETE ON \(table) \(refusal)",
            // This also stops INSERT OR REPLACE, which deletes without firing the trigger above.
            "CREATE TRIGGER \(table)_insert BEFORE INSERT ON \(table) WHEN NEW.id IS NOT (SELECT coalesce(max(id), 0) + 1 FROM \(table)) \(refusal)",
        ]
    }
}

/// A prepared statement. As a `Row`, it stands for the row that it has last stepped to.
private final class Statement: Row {
    let handle: OpaquePointer
    let writes: Bool
    private(set) lazy var columnNames = (0..<sqlite3_column_count(handle)).map {
        sqlite3_column_name(handle, $0).map { String(cString: $0) } ?? ""
    }

    init(handle: OpaquePointer) {
        self.handle = handle
        writes = sqlite3_stmt_readonly(handle) == 0
    }

    deinit { sqlite3_finalize(handle) }

    func bind(_ value: SQLValue, at position: Int32) -> Int32 {
        switch value {
        case .null: sqlite3_bind_null(handle, position)
        case .integer(let integer): sqlite3_bind_int64(handle, position, integer)
        case .bytes(let bytes): sqlite3_bind_blob_copy(handle, position, bytes, bytes.count)
        case .array: SQLITE_MISUSE
        }
    }

    var values: [SQLValue] {
        (0..<Int(sqlite3_column_count(handle))).map {
            isNull(at: $0)
                ? .null
                : sqlite3_column_type(handle, Int32($0)) == SQLITE_INTEGER
                    ? .integer(int64(at: $0)) : .bytes(bytes(at: $0))
        }
    }

    func isNull(at position: Int) -> Bool { sqlite3_column_type(handle, Int32(position)) == SQLITE_NULL }
    func int64(at position: Int) -> Int64 { sqlite3_column_int64(handle, Int32(position)) }
    func bytes(at position: Int) -> [UInt8] { Array(buffer(position)) }
    func text(at position: Int) -> String { String(decoding: buffer(position), as: UTF8.self) }

    private func buffer(_ position: Int) -> UnsafeRawBufferPointer {
        let start = sqlite3_column_blob(handle, Int32(position))
        return UnsafeRawBufferPointer(start: start, count: Int(sqlite3_column_bytes(handle, Int32(position))))
    }
}
