import ParseCore

/// The app data that an import writes to.
package struct AppDataTarget: Sendable {
    /// Undoes a transaction, and carries its result out.
    private struct Undone<Value: Sendable>: Error {
        let value: Value
    }

    package let storage: AppDataStorage
    /// Whether a server may be waiting to write.
    package let isShared: Bool
    /// Whether each write is rolled back. That tries a small file against the live data, which is too large to copy.
    package var undoesWrites = false

    package func write<Value: Sendable>(_ body: @escaping @Sendable (AppDataTables) throws -> Value) async throws
        -> Value
    {
        guard undoesWrites else { return try await storage.write(body) }
        do {
            return try await storage.write { tables -> Value in throw Undone(value: try body(tables)) }
        } catch let undone as Undone<Value> {
            return undone.value
        }
    }
}

extension DataLocation {
    /// The stored schemas of app data. Asking creates nothing.
    package func appDataSchemas() throws -> [Schema] {
        guard try holdsAppData() else { return [] }
        return try connecting(to: .appData) { connection in
            // A first import that was killed leaves a file without tables.
            guard try connection.tableNames().contains("class_schema") else { return [] }
            return try connection.rows("SELECT class, body FROM class_schema") { row in
                try Schema(try ParseClass(name: row.text("class")), storedForm: try row.json("body"))
            }
        }
    }
}

extension SchemaStore {
    /// The class as it is before anything has been written to it.
    package func initialSchema(of parseClass: ParseClass) -> Schema {
        Schema(parseClass, allowsClientClassCreation: allowsClientClassCreation)
    }
}
