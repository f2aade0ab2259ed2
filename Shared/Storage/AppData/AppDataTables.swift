import ParseCore

/// The stores of app data, inside one transaction.
package struct AppDataTables: ObjectTables {
    let connection: any Connection
    let schemaCache: SchemaCache
    let options: AppDataOptions
    let disk: DataDisk?
    let rowChangeSignal: RowChangeSignal
    package var workBudget: WorkBudget?
    /// Set by an import, which must keep users whose keys are twins. `UserKeyStore` says what those are.
    package var admitsTwins = false

    package var now: Timestamp { connection.now }
    package var holdsAppData: Bool { true }

    package var schemas: SchemaStore {
        SchemaStore(
            connection: connection, cache: schemaCache, allowsClientClassCreation: options.allowsClientClassCreation)
    }
    package var requestIds: RequestIdStore { RequestIdStore(connection: connection) }
    package var hooks: HookStore { HookStore(connection: connection) }
    package var relations: RelationStore { RelationStore(connection: connection, workBudget: workBudget) }

    package func objects(_ parseClass: ParseClass) -> ObjectStore {
        let table = parseClass.isAppData ? ObjectTable(parseClass: parseClass, tables: self) : nil
        return ObjectStore(parseClass, table: table, schemas: schemas, workBudget: workBudget)
    }

    /// Other processes' cleanups wait from here until the transaction ends.
    package func recordUptime() throws -> Uptime {
        try Uptime.record(on: connection, lock: LockName("app data cleanup"))
    }
}

extension ObjectTables {
    /// These tables with the stores that only app data has. It throws in the push service's database.
    package var appData: AppDataTables {
        get throws {
            guard let tables = self as? AppDataTables else { throw StorageError(.failed, "This is not app data.") }
            return tables
        }
    }
}
