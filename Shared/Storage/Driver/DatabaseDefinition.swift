/// One service's database: a file in SQLite, and a schema in PostgreSQL.
struct DatabaseDefinition: Sendable {
    static let push = DatabaseDefinition(name: "push", migrations: Migration.push, readers: 4, concurrentWriters: 16)
    static let config = DatabaseDefinition(
        name: "config", migrations: Migration.config, readers: 1, concurrentWriters: 1)
    static let analytics = DatabaseDefinition(
        name: "analytics", migrations: Migration.analytics, readers: 2, concurrentWriters: 6)
    static let appData = DatabaseDefinition(
        name: "data", migrations: Migration.appData, readers: 4, concurrentWriters: 16)
    /// Those that every deployment has. That of app data exists only once the setting has been on.
    static let required = [push, config, analytics]

    let name: SQL
    let migrations: [Migration]
    /// How many reads run at once.
    let readers: Int
    /// How many writes run at once in PostgreSQL. Each spends most of its time waiting for the network.
    let concurrentWriters: Int

    var fileName: String { "\(name.text).sqlite" }
    var schema: SQL { "belfry_\(name)" }
}
