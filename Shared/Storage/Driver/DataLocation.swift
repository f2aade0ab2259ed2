import ParseCore

/// Where one app's data is kept.
package enum DataLocation: Sendable, CustomStringConvertible {
    /// SQLite files, for one host.
    case folder(String)
    case postgres(url: String)

    /// It leaves out the URL's user, password and parameters, so that it can be logged.
    package var description: String {
        switch self {
        case .folder(let path): path
        case .postgres(let url):
            "PostgreSQL" + (PostgresPipeline.address(in: url).map { " at \($0)" } ?? "")
        }
    }

    package var folder: String? { if case .folder(let path) = self { path } else { nil } }

    /// Returns whether Belfry has been started on it. Asking creates nothing.
    package func holdsData() throws -> Bool {
        switch self {
        case .folder(let path):
            return DataFolder(path).hasFiles
        case .postgres:
            return try connecting(to: .push) {
                try $0.integer("SELECT 1 WHERE to_regclass('migration') IS NOT NULL") != nil
            }
        }
    }

    /// Returns whether it has the data service's database. Asking creates nothing.
    package func holdsAppData() throws -> Bool {
        if let folder { return DataFolder(folder).holdsAppData }
        return try connecting(to: .appData) {
            try $0.integer("SELECT 1 WHERE to_regclass('migration') IS NOT NULL") != nil
        }
    }

    /// The databases that it has.
    func databases() throws -> [DatabaseDefinition] {
        DatabaseDefinition.required + (try holdsAppData() ? [.appData] : [])
    }

    /// Throws if a SQLite file is missing or damaged. It blocks until it has read them all.
    package func checkForDamage() throws { try folder.map(DataFolder.init)?.checkPages() }

    /// Opens one service's database, and creates or migrates it if need be.
    ///
    /// - Parameter clock: In PostgreSQL it counts from the server's time, which all replicas share.
    func open(_ definition: DatabaseDefinition, clock: WallClock = .system) async throws -> any Database {
        switch self {
        case .folder(let path): try await SQLiteDatabase.open(definition, in: path, clock: clock)
        case .postgres(let url): try await PostgresDatabase.open(definition, at: url, clock: clock)
        }
    }

    /// Runs `body` on a connection of its own, in no transaction. It blocks, so it is for commands and not for servers.
    func connecting<Value>(to definition: DatabaseDefinition, _ body: (any Connection) throws -> Value) throws -> Value
    {
        do {
            switch self {
            case .folder(let path):
                return try body(try SQLiteConnection(path: "\(path)/\(definition.fileName)", settings: []))
            case .postgres(let url):
                let connection = try PostgresConnection(url: url, schema: definition.schema)
                connection.allowLongStatements()
                return try body(connection)
            }
        } catch let error as PostgresError {
            throw error.asStorageError
        }
    }
}
