import ParseCore

/// Opens the databases, and creates or migrates those that need it.
///
/// This is a deliberate exception to each database having one owner. Services start in any order and are upgraded one
/// at a time, so a process cannot wait for an owner to prepare the tables that it reads. And a data folder that lacks
/// one of its files counts as damaged, so the first process has to create them all.
struct DatabaseSetUp {
    /// The open databases.
    struct Databases {
        let push: any Database
        let config: any Database
        let analytics: any Database
        let appData: (any Database)?
    }

    let location: DataLocation
    let clock: WallClock
    let includesAppData: Bool

    /// If it throws, no database is left open.
    func openAll() async throws -> Databases {
        let folder = location.folder.map(DataFolder.init)
        try folder?.beginSetUp()
        var opened: [any Database] = []
        func open(_ definition: DatabaseDefinition) async throws -> any Database {
            let database = try await location.open(definition, clock: clock)
            opened.append(database)
            return database
        }
        do {
            let push = try await open(.push)
            let config = try await open(.config)
            let analytics = try await open(.analytics)
            try folder?.finishSetUp()
            let appData = includesAppData ? try await open(.appData) : nil
            if includesAppData { try folder?.markAppData() }
            return Databases(push: push, config: config, analytics: analytics, appData: appData)
        } catch {
            for database in opened { await database.close() }
            throw error
        }
    }
}
