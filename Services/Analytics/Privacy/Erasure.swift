import ParseModel
import Storage

/// Removes what is held on some installations, in short transactions, and counts it.
struct Erasure {
    private static let eventsInStep = 2000
    private static let subjectsInStep = 50
    /// Every push is read once for so many installations.
    private static let subjectsInRound = 2000
    private static let erased: JSON = "(erased)"

    private let stores: Stores
    private let rules: ConfigRules
    private var (installations, events, pushes) = (0, 0, 0)
    private var parametersToEdit: Set<String> = []

    init(stores: Stores, rules: ConfigRules) { (self.stores, self.rules) = (stores, rules) }

    var json: JSON {
        [
            "installations": JSON(installations), "events": JSON(events), "pushes": JSON(pushes),
            "configRules": .array(parametersToEdit.sorted().map(JSON.string)),
        ]
    }

    /// The rows go last, so that after an interruption the same `where` finds what is left.
    mutating func erase(_ selection: Selection) async throws {
        try await selection.forEachPage(of: Self.subjectsInRound, in: stores.push) { subjects in
            let identifiers = Set(subjects.flatMap(\.identifiers))
            try await stores.push.rewriteAudiences { json, isValueList in
                json.mapIdentifiers(isUnderField: isValueList) { identifiers.contains($0) ? Self.erased : $0 }
            }
            for start in stride(from: 0, to: subjects.count, by: Self.subjectsInStep) {
                try await remove(Array(subjects[start...].prefix(Self.subjectsInStep)))
            }
        }
    }

    private mutating func remove(_ subjects: [Subject]) async throws {
        var removed: Int
        repeat {
            removed = try await stores.analytics.write { try Self.removeEvents(of: subjects, in: $0) }
            events += removed
        } while removed == Self.eventsInStep
        let slotCounts = try await stores.push.write { tables in
            try subjects.compactMap { try Self.removeRow(of: $0, in: tables) }
        }
        installations += slotCounts.count
        pushes += slotCounts.reduce(0, +)
        parametersToEdit.formUnion(subjects.flatMap(rules.parameters))
    }

    /// Does one step, and returns how many events went.
    private static func removeEvents(of subjects: [Subject], in tables: AnalyticsTables) throws -> Int {
        var removed = 0
        for id in subjects.compactMap(\.installationId) {
            guard let visitor = try tables.visitors.find(installationId: id) else { continue }
            for day in visitor.days.all {
                removed += try tables.events.remove(visitor: visitor.key, day: day, limit: eventsInStep - removed)
                guard removed < eventsInStep else { return removed }
            }
            try tables.openReports.delete(installationId: id)
            try tables.visitors.delete(visitor)
        }
        return removed
    }

    /// Returns how many pushes had an outcome for it; nil if it has no row. An outcome holds only the row's key,
    /// which is never used again, so without the row it is nobody's.
    private static func removeRow(of subject: Subject, in tables: PushTables) throws -> Int? {
        guard let key = subject.row?.key, let row = try tables.objects(.installation).find(keys: [key]).first else {
            return nil
        }
        try tables.installations.delete(row)
        return try tables.chunks.slots(installation: key, campaigns: 0 ... .max, limit: .max).count
    }
}
