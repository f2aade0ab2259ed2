import ParseCore

/// Some of a campaign's devices on one gateway, stored as one row. A worker leases a whole chunk to send to it.
package struct Chunk: Sendable {
    package let id: Int64
    package let campaign: Int64
    package let gateway: GatewayKind
    /// Set while a worker holds the chunk.
    package var leasedUntil: Timestamp?
    /// Rises with each lease. A worker whose token is out of date has lost the chunk, and may write nothing.
    package var fencingToken: Int64
    /// In the order of the installations' keys. Empty if the chunk is damaged.
    package var records: [DeliveryRecord]

    /// Whether what is stored could not be read.
    package var isDamaged: Bool { records.isEmpty }
}

/// A chunk before it is stored.
package struct NewChunk: Sendable {
    package let gateway: GatewayKind
    /// At least one, in the order of the installations' keys.
    package let records: [DeliveryRecord]
    /// For a template: the dimensions of the event that has triggered the push, by the key of the installation.
    package var events: [Int64: JSONObject] = [:]

    package init(gateway: GatewayKind, records: [DeliveryRecord]) {
        self.gateway = gateway
        self.records = records
    }

    /// If so, it is due from the start.
    package var hasPendingRecords: Bool { records.contains { $0.state == .pending } }
}

/// Where a delivery record is stored. That never changes.
package struct RecordLocation: Hashable, Sendable {
    package let campaign: Int64
    package let chunk: Int64
    package let index: Int

    package init(campaign: Int64, chunk: Int64, index: Int) {
        self.campaign = campaign
        self.chunk = chunk
        self.index = index
    }
}

/// A delivery record that was looked up by its device, with the place where it was found.
package struct LocatedRecord: Sendable {
    package let record: DeliveryRecord
    package let location: RecordLocation
}
