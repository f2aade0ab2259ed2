import ParseCore

/// A database that holds rows of Parse classes.
///
/// Searches, writes to objects and `/batch` need nothing else of a database, so they work with that of any service.
package protocol ObjectStorage: AnyObject, ReplyStorage {
    /// Runs `body` on one consistent state.
    func readObjects<Value: Sendable>(_ body: @escaping @Sendable (any ObjectTables) throws -> Value) async throws
        -> Value

    /// Runs `body` as a transaction, and returns once that is on disk. If `body` throws, its changes are undone. It may
    /// run twice, so it must have no effect outside the database.
    func writeObjects<Value: Sendable>(_ body: @escaping @Sendable (any ObjectTables) throws -> Value) async throws
        -> Value

    /// Where clients' reads wait once they have turned out to exceed a `WorkBudget`.
    var largeReads: FairQueue { get }
    /// The same for clients' writes.
    var largeWrites: FairQueue { get }
    var abandonedClaims: AbandonedClaims { get }
}

/// The tables of an `ObjectStorage`, inside one transaction.
package protocol ObjectTables {
    /// The database's clock.
    var now: Timestamp { get }
    /// Whether it is the data service's database, and not the push service's.
    var holdsAppData: Bool { get }
    var schemas: SchemaStore { get }
    var hooks: HookStore { get }
    var requestIds: RequestIdStore { get }
    /// The stores that these tables give out count their work against it. Nil if the work is not limited.
    var workBudget: WorkBudget? { get set }

    /// The rows of one class. If the database does not hold that class, every use of the store throws.
    func objects(_ parseClass: ParseClass) -> ObjectStore

    /// Whether the disk has room for a client's write.
    func hasRoomForClients(limits: Limits) throws -> Bool
}

extension ObjectTables {
    /// The rows of `_Installation`, with the look-ups that only that class has. The database must hold the class.
    package var installations: InstallationStore { InstallationStore(schemas: schemas, workBudget: workBudget) }

    /// Runs `body` so that a `ParseError` undoes its changes alone, and the transaction goes on.
    package func withSavepoint<Value>(_ body: () throws -> Value) throws -> Result<Value, ParseError> {
        let connection = schemas.connection
        try connection.execute("SAVEPOINT attempt")
        let result: Result<Value, ParseError>
        do {
            result = .success(try body())
        } catch let refusal as ParseError {
            try connection.execute("ROLLBACK TO attempt")
            result = .failure(refusal)
        }
        try connection.execute("RELEASE attempt")
        return result
    }
}
