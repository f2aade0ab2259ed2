import Platform

/// A copy of live data in SQLite files, as of one moment, that sends nothing when it is opened.
///
/// It has the tables that its source has, so the release that wrote the source can open it.
package struct Backup: Sendable {
    private let source: DataLocation
    private let target: DataFolder

    package init(of source: DataLocation, to target: String) {
        self.source = source
        self.target = DataFolder(target)
    }

    /// Blocks until the copy is on disk, and returns the number of pushes that are paused in it.
    ///
    /// - Parameter progress: Gets a file's name, and the share of it that is done.
    package func run(progress: (String, Double) -> Void) throws -> Int {
        try source.checkForDamage()
        guard try source.holdsData() else { throw StorageError(.failed, "\(source) holds no data of Belfry's.") }
        let databases = try source.databases()
        switch source {
        case .folder(let path): try copyFiles(databases, of: DataFolder(path), progress: progress)
        case .postgres: try copyRows(databases, progress: progress)
        }
        if target.holdsAppData { try target.markAppData() }
        let paused = try inTransaction(on: .push) { try $0.pauseAllCampaigns() }
        _ = try inTransaction(on: .config) { try ScheduledChangeStore(connection: $0).pauseAll() }
        try Files.syncFolder(target.path)
        try Files.remove(target.backupMarker)
        try Files.syncFolder(target.path)
        return paused
    }

    private func copyFiles(_ databases: [DatabaseDefinition], of folder: DataFolder, progress: (String, Double) -> Void)
        throws
    {
        let snapshots = try snapshots(databases, of: folder)
        try claimTarget()
        for (definition, snapshot) in zip(databases, snapshots) {
            try copy(of: definition).copy(from: snapshot) { progress(definition.fileName, $0) }
        }
    }

    /// Counts move between the file of analytics and those of push and config. Locking those for an instant ensures that
    /// each is in at least one snapshot.
    private func snapshots(_ databases: [DatabaseDefinition], of folder: DataFolder) throws -> [SQLiteConnection] {
        let files = databases.map(folder.file(of:))
        guard files.allSatisfy(Files.exists) else {
            throw StorageError(.failed, "The first start or import in \(folder.path) has not finished.")
        }
        let locks = try [DatabaseDefinition.push, .config].map {
            try SQLiteConnection(path: folder.file(of: $0), settings: ["BEGIN IMMEDIATE"])
        }
        defer { for lock in locks { try? lock.execute("ROLLBACK") } }
        return try files.map { try .snapshot(of: $0) }
    }

    /// One transaction reads all the schemas.
    private func copyRows(_ databases: [DatabaseDefinition], progress: (String, Double) -> Void) throws {
        try source.connecting(to: .push) { snapshot in
            try snapshot.beginSnapshot()
            // A snapshot does not keep the rows of a partition that is dropped before they are read.
            try snapshot.execute("LOCK ONLY \(DatabaseDefinition.analytics.schema).event IN ACCESS SHARE MODE")
            try claimTarget()
            for definition in databases {
                try snapshot.execute("SET LOCAL search_path = \(definition.schema)")
                try inTransaction(on: definition) { copy in
                    try DatabaseCopy.copyAll(definition, from: snapshot, to: copy) { progress(definition.fileName, $0) }
                }
            }
        }
    }

    private func claimTarget() throws {
        try Files.createFolder(target.path)
        guard Files.isEmptyFolder(target.path) else {
            throw StorageError(.failed, "\(target.path) is not an empty folder, and is left as it is. Name a new one.")
        }
        let note = "This backup is incomplete, and Belfry will not open it.\n"
        try Files.writePrivate(Array(note.utf8), to: target.backupMarker, replacing: false)
        try Files.syncFolder(target.path)
    }

    private func copy(of definition: DatabaseDefinition) throws -> SQLiteConnection {
        let path = target.file(of: definition)
        // The folder may be one that others can read.
        if !Files.exists(path) { try Files.writePrivate([], to: path, replacing: false) }
        return try SQLiteConnection(path: path, settings: ["PRAGMA synchronous = FULL", "PRAGMA cache_size = -32768"])
    }

    private func inTransaction<Value>(on definition: DatabaseDefinition, _ body: (SQLiteConnection) throws -> Value)
        throws -> Value
    {
        let connection = try copy(of: definition)
        try connection.execute("BEGIN")
        let value = try body(connection)
        try connection.execute("COMMIT")
        return value
    }
}
