import ParseCore
import Storage

/// Renders the templates of one lease. It reads all its devices' values together, and stores their personal hashes.
final class TemplateRenderer {
    /// What one chunk needs.
    struct Need {
        let chunk: Int64
        /// Whether the chunk has been leased before, and so may have hashes already.
        let wasLeased: Bool
        let paths: [TemplatePath]
        /// The installations that may be sent to now.
        let keys: [Int64]
    }

    /// The users that have been read for this lease. Unless it may ask again, devices with others are left to the next.
    struct UserLookUp: Sendable {
        var users = DeviceUsers()
        var mayAskAgain = true
    }

    private let store: PersonalHashStore
    private let gateways: GatewaySettings
    private let installations: [Int64: ParseObject]
    private let users: DeviceUsers
    /// Empty if no template names one, or there is no app data.
    private let userFields: Set<String>
    private let events: [Int64: [Int64: JSONObject]]
    /// By chunk.
    private var earlierHashes: [Int64: [PersonalHash]] = [:]
    private var newHashes: [Int64: [PersonalHash]] = [:]
    /// By chunk, the records whose earlier tries may have arrived. Their hashes are kept, since the text may differ.
    private var repeatedRecords: [Int64: Set<Int>] = [:]

    /// Returns nil if nothing is needed.
    ///
    /// - Parameter lookUp: Nil without app data.
    init?(_ needs: [Need], lookUp: UserLookUp?, gateways: @autoclosure () -> GatewaySettings, in tables: PushTables)
        throws
    {
        guard !needs.isEmpty else { return nil }
        store = tables.personalHashes
        self.gateways = gateways()
        let keys = needs.flatMap(\.keys).sorted()
        let fields = Set(needs.flatMap { $0.paths.flatMap(\.installationFields) })
        installations = try tables.installations.partialRows(keys: keys, fields: Array(fields))
        let userNeed = lookUp == nil ? nil : DeviceUsers.Need(for: needs.flatMap(\.paths), of: installations.values)
        users = lookUp?.users ?? DeviceUsers()
        userFields = userNeed?.fields ?? []
        if let userNeed, lookUp?.mayAskAgain == true, !users.covers(userNeed) { throw userNeed }
        events = try tables.chunkEvents.find(
            chunks: needs.filter { $0.paths.contains { $0.eventDimension != nil } }.map(\.chunk))
        try store.forEach(chunks: needs.filter(\.wasLeased).map(\.chunk)) { earlierHashes[$0] = $1 }
    }

    /// Nil if no gateway has credentials for the device, which then fails without being sent to.
    func format(for recipient: Recipient) -> PayloadFormat? { gateways.format(for: recipient) }

    /// What the record's device gets. Returns nil if its installation is left to the next lease.
    ///
    /// - Parameter badge: The number that the push gives the device, if any.
    func render(
        _ template: TranslationTemplate, in format: PayloadFormat, for record: DeliveryRecord, at index: Int,
        chunk: Int64,
        badge: Int?
    ) throws(TranslationTemplate.Failure) -> Message.Translation? {
        guard let installation = installations[record.installation] else { return nil }
        guard userFields.isEmpty || users.knowsUser(of: installation, fields: userFields) else { return nil }
        let values = TemplateValues(
            installation: installation, user: users.user(of: installation),
            event: events[chunk]?[record.installation] ?? [:])
        let rendered = try template.render(with: values.withBadge(after: badge.map { .set($0) }), in: format)
        if template.hasPersonalAlert, let md5 = PushHash.md5(of: rendered, in: format) {
            newHashes[chunk, default: []].append(PersonalHash(recordIndex: index, md5: md5))
            if record.handedOverAt != nil { repeatedRecords[chunk, default: []].insert(index) }
        }
        return rendered
    }

    /// The hashes commit with the lease, since a device can report its open before the gateway has answered.
    func saveHashes() throws {
        var hashes = newHashes
        for (chunk, earlier) in earlierHashes {
            guard let new = newHashes[chunk] else { continue }
            let replaced = Set(new.map(\.recordIndex)).subtracting(repeatedRecords[chunk] ?? [])
            hashes[chunk] = Array(Set(earlier.filter { !replaced.contains($0.recordIndex) }).union(new))
        }
        try store.save(hashes)
    }
}
