import Platform

/// A copy of live data, as of one moment, that sends nothing when it is opened.
package struct SQLiteBackup: Sendable {
    private static let fileNames = Layout.all.map(\.fileName)
    /// Lies in the target until the copy is whole.
    private static let markerName = "unfinished-backup"

    private let source: String
    private let target: String

    package init(of source: String, to target: String) { (self.source, self.target) = (source, target) }

    static func refuseIfUnfinished(_ folder: String) throws {
        guard Files.exists("\(folder)/\(markerName)") else { return }
        throw StorageError(.failed, "\(folder) holds a backup that was not finished. Delete it, and use another.")
    }

    /// Blocks until the copy is on disk, and returns the number of pushes that are paused in it.
    ///
    /// - Parameter progress: Gets a file's name, and the share of it that is done.
    package func run(progress: (String, Double) -> Void) throws -> Int {
        let snapshots = try snapshots()
        try claimTarget()
        for (name, snapshot) in zip(Self.fileNames, snapshots) {
            try copy(named: name).copy(from: snapshot) { progress(name, $0) }
        }
        let paused = try pausePushes()
        try Files.syncFolder(target)
        try Files.remove("\(target)/\(Self.markerName)")
        try Files.syncFolder(target)
        return paused
    }

    /// Counts move between the files of push and analytics. Holding the first still for an instant keeps any from
    /// being in neither snapshot.
    private func snapshots() throws -> [SQLiteConnection] {
        try Self.refuseIfUnfinished(source)
        if let missing = Self.fileNames.first(where: { !Files.exists("\(source)/\($0)") }) {
            throw StorageError(.failed, "\(source) is not a data folder of Belfry's: it has no \(missing).")
        }
        let lock = try SQLiteConnection(path: "\(source)/\(Layout.push.fileName)", settings: ["BEGIN IMMEDIATE"])
        defer { try? lock.execute("ROLLBACK") }
        return try Self.fileNames.map { try .snapshot(of: "\(source)/\($0)") }
    }

    private func claimTarget() throws {
        try Files.createFolder(target)
        guard Files.isEmptyFolder(target) else {
            throw StorageError(.failed, "\(target) is not an empty folder, and is left as it is. Name a new one.")
        }
        let note = "This backup is incomplete, and Belfry will not open it.\n"
        try Files.writePrivate(Array(note.utf8), to: "\(target)/\(Self.markerName)", replacing: false)
        try Files.syncFolder(target)
    }

    private func copy(named name: String) throws -> SQLiteConnection {
        let path = "\(target)/\(name)"
        // The folder may be one that others can read.
        if !Files.exists(path) { try Files.writePrivate([], to: path, replacing: false) }
        return try SQLiteConnection(path: path, settings: ["PRAGMA synchronous = FULL"])
    }

    private func pausePushes() throws -> Int {
        let connection = try copy(named: Layout.push.fileName)
        try connection.execute("BEGIN")
        let paused = try PushTables(connection: connection, schemaCache: SchemaCache(nil)).pauseAllCampaigns()
        try connection.execute("COMMIT")
        return paused
    }
}
