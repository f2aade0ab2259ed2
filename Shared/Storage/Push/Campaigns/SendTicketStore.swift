import ParseCore

/// What a gateway gave for a push that it accepted. With it, a receipt later tells what became of that push.
package struct SendTicket: Sendable {
    /// The gateway's own id for it.
    package let id: String
    package let sentAt: Timestamp
    package let location: RecordLocation
    package let installation: Int64
    /// Tells whether the installation still has the token. The token itself must not outlive an erased installation.
    package let tokenDigest: [UInt8]

    package init(id: String, sentAt: Timestamp, location: RecordLocation, installation: Int64, tokenDigest: [UInt8]) {
        self.id = id
        self.sentAt = sentAt
        self.location = location
        self.installation = installation
        self.tokenDigest = tokenDigest
    }
}

/// The tickets whose receipts have not been read yet.
package struct SendTicketStore {
    let connection: any Connection

    package func insert(_ tickets: [SendTicket], dueAt: Timestamp) throws {
        guard !tickets.isEmpty else { return }
        var batch = RowBatch([
            "ticket": .bytes, "sent_at": .integer, "due_at": .integer, "campaign": .integer, "chunk": .integer,
            "record_index": .integer, "installation": .integer, "token_digest": .bytes,
        ])
        for ticket in tickets {
            let location = ticket.location
            batch.append(
                ticket.id, ticket.sentAt, dueAt, location.campaign, location.chunk, location.index, ticket.installation,
                ticket.tokenDigest)
        }
        try connection.insert(batch, into: "send_ticket")
    }

    package func hasDue() throws -> Bool {
        try connection.integer("SELECT 1 FROM send_ticket WHERE due_at <= \(connection.now) LIMIT 1") != nil
    }

    /// Returns up to `limit` tickets that are due, by their keys. They are due again at `time`, unless they are removed.
    package func lease(limit: Int, until time: Timestamp) throws -> [Int64: SendTicket] {
        let sql: SQL = """
            SELECT id, ticket, sent_at, campaign, chunk, record_index, installation, token_digest FROM send_ticket
            WHERE due_at <= \(connection.now) ORDER BY due_at LIMIT \(limit) \(connection.forUpdateSkipLocked)
            """
        let rows = try connection.rows(sql) { row in
            let location = RecordLocation(
                campaign: row.int64("campaign"), chunk: row.int64("chunk"), index: row.int("record_index"))
            let ticket = SendTicket(
                id: row.text("ticket"), sentAt: row.time("sent_at"), location: location,
                installation: row.int64("installation"), tokenDigest: row.bytes("token_digest"))
            return (row.int64("id"), ticket)
        }
        guard !rows.isEmpty else { return [:] }
        try connection.execute("UPDATE send_ticket SET due_at = \(time) WHERE id IN \(list: rows.map(\.0))")
        return Dictionary(rows) { first, _ in first }
    }

    package func remove(keys: [Int64]) throws {
        guard !keys.isEmpty else { return }
        try connection.execute("DELETE FROM send_ticket WHERE id IN \(list: keys)")
    }

    package func removeAll(installations keys: [Int64]) throws {
        try connection.execute("DELETE FROM send_ticket WHERE installation IN \(list: keys)")
    }
}

extension PushTables {
    package var sendTickets: SendTicketStore { SendTicketStore(connection: connection) }
}
