/// The config service's database as ingest gets it, to learn which events the experiments count.
package struct ReadOnlyConfigStorage: Sendable {
    private let storage: ConfigStorage

    package init(_ storage: ConfigStorage) { self.storage = storage }

    package func trackedEvents() async throws -> [TrackedDefinition] {
        try await storage.database.read { try ConfigExperimentStore(connection: $0).tracked() }
    }
}
