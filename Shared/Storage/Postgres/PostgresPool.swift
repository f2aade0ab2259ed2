import Platform

/// The connections to one schema. One is opened only when all the others are in use.
final class PostgresPool: Sendable {
    /// While the server is away, requests fail at once rather than each waiting to connect.
    private static let reconnectPause = Duration.milliseconds(200)

    private let url: String
    private let schema: SQL
    private let idle = Locked<[PostgresConnection]>([])
    private let lastFailure = Locked<(error: any Error, at: ContinuousClock.Instant)?>(nil)

    init(url: String, schema: SQL) { (self.url, self.schema) = (url, schema) }

    /// Runs `transaction`, which must end its transaction unless it throws.
    ///
    /// A connection that has lain idle may have died with a server that is back by now, so it gets a second try.
    func withConnection<Value>(_ transaction: (PostgresConnection) throws -> Value) throws -> Value {
        if let connection = idle.withLock({ $0.popLast() }) {
            do {
                return try run(transaction, on: connection)
            } catch let error as PostgresError where error.endsConnection {
                close()
            }
        }
        return try run(transaction, on: try connect())
    }

    func close() { _ = idle.withLock { exchange(&$0, with: []) } }

    private func run<Value>(_ transaction: (PostgresConnection) throws -> Value, on connection: PostgresConnection)
        throws -> Value
    {
        do {
            try connection.readClockIfStale()
            let value = try transaction(connection)
            idle.withLock { $0.append(connection) }
            return value
        } catch {
            if connection.rollBack() { idle.withLock { $0.append(connection) } }
            throw error
        }
    }

    private func connect() throws -> PostgresConnection {
        if let (error, at) = lastFailure.current, .now - at < Self.reconnectPause { throw error }
        do {
            return try PostgresConnection(url: url, schema: schema)
        } catch {
            lastFailure.withLock { $0 = (error, .now) }
            throw error
        }
    }
}
