import Foundation
internal import ParseCore

#if canImport(SQLite3)
    internal import SQLite3
#else
    internal import CSQLite
#endif

/// A value that SQLite stores.
enum SQLValue: Hashable {
    case null
    case integer(Int64)
    case real(Double)
    case text(String)
    case blob(Data)
}

/// A statement whose interpolated values are bound, and never become part of its text.
struct SQL: ExpressibleByStringInterpolation, StringInterpolationProtocol {
    fileprivate var text = ""
    fileprivate var values: [SQLValue] = []

    init(stringLiteral text: String) { self.text = text }
    init(stringInterpolation: SQL) { self = stringInterpolation }
    init(literalCapacity: Int, interpolationCount: Int) {}

    mutating func appendLiteral(_ literal: String) { text += literal }
    mutating func appendInterpolation(_ value: String?) {
        appendInterpolation(value: value.map(SQLValue.text) ?? .null)
    }
    mutating func appendInterpolation(_ value: Int64?) {
        appendInterpolation(value: value.map(SQLValue.integer) ?? .null)
    }

    mutating func appendInterpolation(value: SQLValue) {
        text += "?"
        values.append(value)
    }

    mutating func appendInterpolation(error: BelfryError) {
        appendInterpolation((try? JSONEncoder().encode(error)).map { String(decoding: $0, as: UTF8.self) })
    }

    mutating func appendInterpolation(sql: SQL) {
        text += sql.text
        values += sql.values
    }
}

/// One row of a result, whose columns are read by name.
struct SQLRow {
    fileprivate var columns: [String: SQLValue] = [:]

    func optionalInteger(_ name: String) -> Int64? {
        if case .integer(let value) = columns[name] { value } else { nil }
    }
    func optionalText(_ name: String) -> String? { if case .text(let value) = columns[name] { value } else { nil } }

    func integer(_ name: String) throws -> Int64 { try required(optionalInteger(name), name) }
    func text(_ name: String) throws -> String { try required(optionalText(name), name) }
    func json(_ name: String) throws -> JSON { try required(try? JSON(parsing: try text(name)), name) }

    func blob(_ name: String) throws -> Data {
        guard case .blob(let data) = columns[name] else { return try required(nil, name) }
        return data
    }

    func object(_ name: String) throws -> ParseObject? {
        optionalText(name) == nil ? nil : try required(ParseObject(wire: try json(name)), name) as ParseObject
    }

    func error(_ name: String) throws -> BelfryError? {
        try optionalText(name).map {
            try required(try? JSONDecoder().decode(BelfryError.self, from: Data($0.utf8)), name)
        }
    }

    func required<Value>(_ value: Value?, _ name: String) throws -> Value {
        guard let value else { throw BelfryError(.damagedStore, "The local store has an unreadable \(name).") }
        return value
    }
}

/// A connection to SQLite, for one thread at a time.
final class Connection {
    private let path: String
    private var handle: OpaquePointer?
    private var statements: [String: OpaquePointer] = [:]

    init(path: String) throws {
        self.path = path
        try check(sqlite3_open_v2(path, &handle, SQLITE_OPEN_READWRITE, nil))
        sqlite3_busy_timeout(handle, 10_000)
    }

    deinit {
        for statement in statements.values { sqlite3_finalize(statement) }
        sqlite3_close_v2(handle)
    }

    /// It differs after any change through this connection.
    var changeCount: Int32 { sqlite3_total_changes(handle) }

    func runScript(_ script: String) throws { try check(sqlite3_exec(handle, script, nil, nil, nil)) }

    @discardableResult
    func run(_ sql: SQL) throws -> [SQLRow] {
        var statement = statements[sql.text]
        if statement == nil {
            try check(sqlite3_prepare_v2(handle, sql.text, -1, &statement, nil))
            statements[sql.text] = statement
        }
        defer {
            sqlite3_reset(statement)
            sqlite3_clear_bindings(statement)
        }
        for (index, value) in zip(Int32(1)..., sql.values) { try check(bind(value, at: index, in: statement)) }
        var rows: [SQLRow] = []
        while true {
            let status = sqlite3_step(statement)
            if status == SQLITE_DONE { return rows }
            if status != SQLITE_ROW { try check(status) }
            rows.append(row(of: statement))
        }
    }

    func exists(_ query: SQL) throws -> Bool { try !run("\(sql: query) LIMIT 1").isEmpty }

    /// Returns the new row's key.
    func insert(_ sql: SQL) throws -> Int64 {
        try run(sql)
        return sqlite3_last_insert_rowid(handle)
    }

    func transaction<Result>(writes: Bool, _ body: () throws -> Result) throws -> Result {
        try run(writes ? "BEGIN IMMEDIATE" : "BEGIN")
        do {
            let result = try body()
            try run("COMMIT")
            return result
        } catch {
            // After some errors, such as a full disk, SQLite has rolled back by itself.
            if sqlite3_get_autocommit(handle) == 0 { _ = try? run("ROLLBACK") }
            throw error
        }
    }

    private func bind(_ value: SQLValue, at index: Int32, in statement: OpaquePointer?) -> Int32 {
        // This is SQLITE_TRANSIENT, a cast that Swift cannot import. It makes SQLite copy the bytes.
        let copy = unsafeBitCast(-1, to: sqlite3_destructor_type.self)
        switch value {
        case .null: return sqlite3_bind_null(statement, index)
        case .integer(let number): return sqlite3_bind_int64(statement, index, number)
        case .real(let number): return sqlite3_bind_double(statement, index, number)
        case .text(let text):
            return sqlite3_bind_text64(statement, index, text, UInt64(text.utf8.count), copy, UInt8(SQLITE_UTF8))
        case .blob(let data) where data.isEmpty: return sqlite3_bind_zeroblob(statement, index, 0)
        case .blob(let data):
            return data.withUnsafeBytes {
                sqlite3_bind_blob64(statement, index, $0.baseAddress, UInt64($0.count), copy)
            }
        }
    }

    private func row(of statement: OpaquePointer?) -> SQLRow {
        var row = SQLRow()
        for index in 0..<sqlite3_column_count(statement) {
            let name = String(cString: sqlite3_column_name(statement, index))
            let type = sqlite3_column_type(statement, index)
            if type == SQLITE_INTEGER {
                row.columns[name] = .integer(sqlite3_column_int64(statement, index))
            } else if type == SQLITE_TEXT || type == SQLITE_BLOB {
                let start = sqlite3_column_blob(statement, index)
                let bytes = UnsafeRawBufferPointer(start: start, count: Int(sqlite3_column_bytes(statement, index)))
                row.columns[name] =
                    type == SQLITE_TEXT ? .text(String(decoding: bytes, as: UTF8.self)) : .blob(Data(bytes))
            }
        }
        return row
    }

    private func check(_ status: Int32) throws {
        guard status != SQLITE_OK else { return }
        let reason = String(cString: sqlite3_errmsg(handle))
        let isOutOfSpace =
            [SQLITE_IOERR, SQLITE_CANTOPEN].contains(status) && [ENOSPC, EDQUOT].contains(sqlite3_system_errno(handle))
        if status == SQLITE_FULL || isOutOfSpace {
            throw BelfryError(.diskFull, "The disk is full, so \(path) cannot be written. Queued writes are safe.")
        }
        if status == SQLITE_CORRUPT || status == SQLITE_NOTADB {
            throw BelfryError(.damagedStore, "\(path) is damaged, and has been left as it is: \(reason).")
        }
        throw BelfryError(.storage, "Cannot use \(path): \(reason).")
    }
}
