import Cryptography
import ParseCore

/// A count that all replicas share. It starts from nothing again once its window has passed.
package struct ThrottleCounter: Sendable {
    fileprivate let digest: [UInt8]
    fileprivate let window: Duration

    /// - Parameters:
    ///   - name: Says what is counted, and for whom. Only its digest is stored.
    ///   - window: It begins with the first count.
    package init(_ name: [String], window: Duration) {
        digest = Digest.sha256(JSON.array(name.map(JSON.string)).bytes)
        self.window = window
    }
}

/// The counts by which guesses at passwords and requests for mail are limited.
package struct ThrottleStore {
    let connection: any Connection

    package func total(of counter: ThrottleCounter) throws -> Int {
        let sql: SQL = "SELECT total FROM throttle WHERE digest = \(counter.digest) AND expires_at > \(connection.now)"
        return Int(clamping: try connection.integer(sql) ?? 0)
    }

    /// Makes other writes that lock the counter wait.
    package func lock(_ counter: ThrottleCounter) throws {
        try connection.lock([LockName("throttle", counter.digest.hex)])
    }

    /// Returns the new total.
    @discardableResult
    package func increment(_ counter: ThrottleCounter) throws -> Int {
        let now = connection.now
        try connection.execute("DELETE FROM throttle WHERE digest = \(counter.digest) AND expires_at <= \(now)")
        try connection.execute(
            """
            INSERT INTO throttle VALUES (\(counter.digest), 1, \(now + counter.window))
            ON CONFLICT (digest) DO UPDATE SET total = throttle.total + 1
            """)
        return try total(of: counter)
    }

    package func clear(_ counter: ThrottleCounter) throws {
        try connection.execute("DELETE FROM throttle WHERE digest = \(counter.digest)")
    }

    /// Returns whether there may be more.
    package func removeExpired(limit: Int) throws -> Bool {
        try connection.removeExpiredDigests(from: "throttle", limit: limit)
    }
}

extension Connection {
    /// For a table with the columns `digest` and `expires_at`. Returns whether there may be more.
    func removeExpiredDigests(from table: SQL, limit: Int) throws -> Bool {
        let expired: SQL = """
            SELECT digest FROM \(table) WHERE expires_at <= \(now) ORDER BY expires_at LIMIT \(limit)
            \(forUpdateSkipLocked)
            """
        var batch = RowBatch(["digest": .bytes])
        for digest in try rows(expired, { $0.bytes(at: 0) }) { batch.append(digest) }
        try delete(batch, from: table)
        return batch.rows.count == limit
    }
}
