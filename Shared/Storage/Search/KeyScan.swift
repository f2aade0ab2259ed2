import ParseCore

/// Walks the rows that match a filter in the order of their keys. Each page can be read in a transaction of its own.
///
/// An index only narrows the search. The filter decides, unless the index is known to be exact. A behaviour set that a
/// row must be in, or must not be in, is tested by the key alone, before the row is read.
package struct KeyScan: Sendable {
    /// A part of the filter that needs only a row's key.
    private struct SetTest {
        let set: Int64
        let wantsMembers: Bool

        init?(_ clause: Filter) {
            switch clause {
            case .inSet(let set, _):
                self.set = set
                wantsMembers = true
            case .none(let branches, _) where branches.count == 1:
                guard case .inSet(let set, _) = branches[0] else { return nil }
                self.set = set
                wantsMembers = false
            default:
                return nil
            }
        }
    }

    private let parseClass: ParseClass
    private let filter: Filter
    private let setTests: [SetTest]
    private let visibility: RowVisibility
    private let lastKey: Int64
    /// Nil if the scan reads every row.
    private var merge: LookupMerge?
    private var indexedFields: Set<String>
    /// Whether every candidate that passes `setTests` matches the filter.
    private(set) var isExact: Bool
    /// The look-ups that it began with; nil if it reads every row.
    let plan: IndexPlan?

    /// Every key up to this one has been looked at.
    package private(set) var cursor: Int64
    package private(set) var isFinished = false
    /// The id of the row that the filter was last tried on, for a message about a filter that has failed.
    package private(set) var lastTried: String?
    package var timeLimit: TimeLimit?

    /// How many look-ups in indexes it began with; nil if it reads every row.
    package var lookUps: Int? { plan?.lookups.count }

    /// Whether it has to read the JSON of nearly every row.
    package var readsEveryRow: Bool { lookUps == nil && !isExact && !filter.isEmpty }

    var usesIndex: Bool { merge != nil }

    package init(
        _ parseClass: ParseClass, matching filter: Filter, visibility: RowVisibility = .all, after cursor: Int64 = 0,
        through lastKey: Int64 = .max, in tables: any ObjectTables
    ) throws {
        self.parseClass = parseClass
        self.filter = filter
        self.visibility = visibility
        self.cursor = cursor
        self.lastKey = lastKey
        let clauses = filter.conjuncts
        setTests = clauses.compactMap(SetTest.init)
        let others = clauses.filter { SetTest($0) == nil }
        let store = tables.objects(parseClass)
        let planOfOthers = try IndexPlan.best(for: .all(others), in: store)
        let plan = try planOfOthers ?? IndexPlan.best(for: .all(clauses.filter { SetTest($0) != nil }), in: store)
        merge = plan.map { LookupMerge($0.lookups, after: cursor) }
        indexedFields = plan?.fields ?? []
        self.plan = plan
        isExact = planOfOthers?.isExact ?? others.isEmpty
    }

    /// The keys of the matches among the next `limit` candidates. So a page can be empty before the end.
    package mutating func nextKeys(in tables: any ObjectTables, limit: Int) throws -> [Int64] {
        let store = tables.objects(parseClass)
        let (candidates, memberships) = try nextCandidatesInSets(in: tables, limit: limit)
        if isExact, visibility.includesAll { return candidates }
        return try store.keys(among: candidates) { try matches($0, given: memberships) }
    }

    /// Like `nextKeys`, but gives the rows.
    package mutating func nextObjects(in tables: any ObjectTables, limit: Int) throws -> [StoredObject] {
        let store = tables.objects(parseClass)
        let (candidates, memberships) = try nextCandidatesInSets(in: tables, limit: limit)
        return try store.find(keys: candidates).filter { try matches($0, given: memberships) }
    }

    private mutating func matches(_ stored: StoredObject, given memberships: Memberships) throws -> Bool {
        try timeLimit?.check()
        guard visibility.includes(stored.object) else { return false }
        lastTried = stored.object.objectId
        return try isExact || filter.matches(stored, given: memberships)
    }

    /// Those of the next candidates that pass `setTests`, with what the rest of the filter needs to know of them.
    private mutating func nextCandidatesInSets(in tables: any ObjectTables, limit: Int) throws
        -> (keys: [Int64], memberships: Memberships)
    {
        var keys = try nextIndexedKeys(in: tables.objects(parseClass), limit: limit)
        let memberships = try tables.behaviourSets.memberships(of: keys, for: filter)
        for test in setTests { keys.removeAll { memberships.isMember($0, of: test.set) != test.wantsMembers } }
        return (keys, memberships)
    }

    private mutating func nextIndexedKeys(in store: ObjectStore, limit: Int) throws -> [Int64] {
        try stopUsingDroppedIndexes(in: store)
        let keys =
            try merge?.nextKeys(in: store, through: lastKey, limit: limit)
            ?? store.allKeys(after: cursor, through: lastKey, limit: limit)
        isFinished = merge?.isFinished ?? (keys.count < limit)
        cursor = keys.last ?? cursor
        return keys
    }

    /// An index can be dropped between two pages. The scan then goes on by reading every row.
    private mutating func stopUsingDroppedIndexes(in store: ObjectStore) throws {
        guard !indexedFields.isEmpty else { return }
        if indexedFields.allSatisfy(try store.schemas.currentVersion(of: parseClass).isSearchable) { return }
        merge = nil
        indexedFields = []
        isExact = false
    }
}

extension KeyScan: Walk {
    mutating func nextCandidates(in tables: any ObjectTables, limit: Int) throws -> [Int64] {
        try nextCandidatesInSets(in: tables, limit: limit).keys
    }

    func hasPassed(_ rank: RowRank, in order: RowOrder) -> Bool { order.isByKey && rank.key <= cursor }
}
