import ParseCore

/// The push service's database holds the three built-in classes.
extension PushStorage: ObjectStorage {
    package func readObjects<Value: Sendable>(_ body: @escaping @Sendable (any ObjectTables) throws -> Value)
        async throws -> Value
    {
        try await read(body)
    }

    package func writeObjects<Value: Sendable>(_ body: @escaping @Sendable (any ObjectTables) throws -> Value)
        async throws -> Value
    {
        try await write(body)
    }
}

extension PushTables: ObjectTables {
    package var holdsAppData: Bool { false }

    package func objects(_ parseClass: ParseClass) -> ObjectStore {
        let table: (any ClassTable)? =
            switch parseClass {
            case .installation: installations
            case .audience: AudienceTable(connection: connection)
            case .pushStatus: PushStatusTable(connection: connection, liveStatuses: liveStatuses)
            default: nil
            }
        return ObjectStore(parseClass, table: table, schemas: schemas, workBudget: workBudget)
    }
}

/// Saved audiences.
private struct AudienceTable: ClassTable {
    let connection: any Connection

    var name: SQL { "audience" }
    var deletionChangesOtherTables: Bool { true }

    /// Leaves a mark, so that a later import does not bring the audience back.
    func delete(_ stored: StoredObject) throws {
        try ImportMarkStore(parseClass: .audience, connection: connection).noteDeletion(of: [stored.object])
        try deleteRow(key: stored.key)
    }
}

/// A status row stores only what never changes. Its state and totals come from the campaign with the same key.
private struct PushStatusTable: ClassTable {
    let connection: any Connection
    let liveStatuses: LiveStatuses

    var name: SQL { "push_status" }
    var hasComputedFields: Bool { true }

    func addingComputedFields(to rows: [StoredObject]) throws -> [StoredObject] { try liveStatuses.completing(rows) }
}
