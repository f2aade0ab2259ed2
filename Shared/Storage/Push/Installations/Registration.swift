import ParseCore

/// The row that an installation id has, and since when.
package struct Registration: Sendable {
    package let key: Int64
    package let createdAt: Timestamp
}

extension InstallationStore {
    /// The registrations of those of the ids that have one. An id's key in the result is its bytes.
    package func registrations(installationIds: [[UInt8]]) throws -> [[UInt8]: Registration] {
        let rows = try connection.rows(where: "installation_id", isAnyOf: installationIds, type: .bytes) { isWanted in
            "SELECT installation_id, id, created_at FROM installation WHERE \(isWanted)"
        } decode: { row in
            (row.bytes("installation_id"), Registration(key: row.int64("id"), createdAt: row.time("created_at")))
        }
        return Dictionary(rows) { first, _ in first }
    }
}
