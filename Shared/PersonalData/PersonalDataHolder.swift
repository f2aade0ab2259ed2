import ParseCore

/// One service's part in exporting and erasing a person's data. Each service implements it for its own rows.
///
/// A holder is made for one request. It works in short transactions, and an erasure that was interrupted can be
/// repeated.
package protocol PersonalDataHolder: Sendable {
    func export(_ subject: DataSubject) async throws -> ExportedData

    /// Removes what is held on some installations.
    func erase(_ subjects: [DataSubject]) async throws -> ErasureReport

    /// Removes the mentions of users who have no installation left.
    func erase(_ users: UserIds) async throws -> ErasureReport
}

/// What one service adds to an installation's entry in an export.
package struct ExportedData {
    /// Calls its argument with one page of an array's elements after another.
    package typealias Pages = (_ visit: ([JSON]) async throws -> Void) async throws -> Void

    package let fields: JSONObject
    /// Arrays that may be too long to hold in memory. They follow all services' `fields`.
    package let streamedFields: [(key: String, pages: Pages)]

    package init(fields: JSONObject, streamedFields: [(key: String, pages: Pages)] = []) {
        self.fields = fields
        self.streamedFields = streamedFields
    }
}

/// What an erasure has removed, and what it has to leave to a person.
package struct ErasureReport: Sendable {
    package var installations = 0
    package var events = 0
    /// The number of delivery records that no longer belong to anyone.
    package var pushes = 0
    /// The config parameters whose rules name someone who was erased.
    package var configRules: Set<String> = []

    package init() {}

    package mutating func add(_ other: ErasureReport) {
        installations += other.installations
        events += other.events
        pushes += other.pushes
        configRules.formUnion(other.configRules)
    }

    package var json: JSONObject {
        [
            "installations": JSON(installations), "events": JSON(events), "pushes": JSON(pushes),
            "configRules": .array(configRules.sorted().map(JSON.string)),
        ]
    }
}
