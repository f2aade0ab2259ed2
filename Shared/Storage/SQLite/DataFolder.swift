import Platform

/// The folder that holds the SQLite files.
///
/// SQLite takes a missing or empty file for a new database. So a marker lies in a new folder until all of its files
/// have their tables, and in a folder without the marker, such a file has been lost.
struct DataFolder: Sendable {
    private static let pageSize = 4096
    /// The columns that hold JSON which can be longer than a page.
    private static let jsonColumns: Set = ["audience", "body", "dimensions", "progress"]

    let path: String

    init(_ path: String) { self.path = path }

    /// A file that lies in the target of a backup until the copy is complete.
    var backupMarker: String { "\(path)/unfinished-backup" }
    private var setUpMarker: String { "\(path)/unfinished-setup" }

    /// It is written once the file of app data has its tables, so that the loss of that file is noticed too.
    private var appDataMarker: String { "\(path)/has-app-data" }

    /// The databases whose files must be there, and whole.
    private var expectedDatabases: [DatabaseDefinition] {
        DatabaseDefinition.required + (Files.exists(appDataMarker) ? [.appData] : [])
    }

    /// The marker is missing if someone has copied only the databases' files.
    var holdsAppData: Bool { Files.exists(appDataMarker) || Files.size(of: file(of: .appData)) ?? 0 > 0 }

    func markAppData() throws {
        guard !Files.exists(appDataMarker) else { return }
        let note = "Belfry will not open this folder without \(DatabaseDefinition.appData.fileName).\n"
        try Files.writePrivate(Array(note.utf8), to: appDataMarker, replacing: true)
        try Files.syncFolder(path)
    }

    func file(of definition: DatabaseDefinition) -> String { "\(path)/\(definition.fileName)" }

    var hasFiles: Bool {
        DatabaseDefinition.required.contains { definition in
            ["", "-wal", "-shm"].contains { Files.exists(file(of: definition) + $0) }
        }
    }

    /// The marker is made before the files, so a process that starts beside another must look for it after them.
    private var isSetUp: Bool { hasFiles && !Files.exists(setUpMarker) }

    /// Call it before any file is opened for writing. It creates the folder if need be.
    func beginSetUp() throws {
        try checkSizes()
        guard !hasFiles else { return }
        try Files.createFolder(path)
        guard Files.isWritableFolder(path) else {
            throw StorageError(.failed, "Cannot open \(path): it is not a folder that this user can write to.")
        }
        try Files.writePrivate([], to: setUpMarker, replacing: true)
        try Files.syncFolder(path)
    }

    /// Call it once every file has its tables.
    func finishSetUp() throws {
        guard Files.exists(setUpMarker) else { return }
        try Files.remove(setUpMarker)
        try Files.syncFolder(path)
    }

    /// It opens nothing, because SQLite would delete the log of an empty file.
    func checkSizes() throws {
        guard !Files.exists(backupMarker) else {
            throw StorageError(.failed, "\(path) holds a backup that was not finished. Delete it, and use another.")
        }
        guard isSetUp else { return }
        for file in expectedDatabases.map(file(of:)) {
            guard let size = Files.size(of: file) else {
                throw StorageError(.failed, "\(file) is missing. Put it back, or restore the folder from a backup.")
            }
            guard size > 0 else { throw StorageError(damageIn: file, "it is empty") }
            // A checkpoint that met a full disk can leave part of a page, which the log still has.
            guard size.isMultiple(of: Self.pageSize) || Files.size(of: file + "-wal") ?? 0 > 0 else {
                throw StorageError(damageIn: file, "it ends in the middle of a page")
            }
        }
    }

    /// Reads every page of every file, and changes nothing.
    func checkPages() throws {
        try checkSizes()
        guard isSetUp else { return }
        for file in expectedDatabases.map(file(of:)) {
            let connection = try SQLiteConnection(path: file, isReadOnly: true, settings: ["PRAGMA cache_size = -512"])
            if let damage = try Self.damage(on: connection) { throw StorageError(damageIn: file, damage) }
        }
    }

    private static func damage(on connection: SQLiteConnection) throws -> String? {
        let result = try connection.text("PRAGMA quick_check(1)") ?? ""
        guard result == "ok" else { return String(result.split(separator: "\n").last ?? "") }
        let tables = try connection.tableNames()
        guard tables.contains("migration") else { return "it has none of Belfry's tables" }
        // SQLite keeps no checksums, so it sees nothing wrong if the last page of a long value is zeroed.
        for table in tables.map(SQL.init(identifier:)) {
            let columns = try connection.rows("PRAGMA table_info(\(table))") { $0.text("name") }
            for column in columns.filter(jsonColumns.contains).map(SQL.init(identifier:)) {
                let isCutOff: SQL = "length(\(column)) > 400 AND substr(\(column), -1) = x'00'"
                if try connection.integer("SELECT 1 FROM \(table) WHERE \(isCutOff) LIMIT 1") != nil {
                    return "a row of the table \(table.text) has lost its end"
                }
            }
        }
        return nil
    }
}

extension StorageError {
    init(damageIn file: String, _ cause: String) {
        self.init(.failed, "\(file) is damaged (\(cause)). Restore the folder from a backup.")
    }
}
