import ParseCore

/// Runs the walks of a plan, reads their candidates, and gives those that match and are visible, each once.
struct RowScanner: Sendable {
    /// A row that has been found.
    struct Match: Sendable {
        let key: Int64
        /// Nil if the row is not wanted, and did not have to be read.
        let object: ParseObject?
    }

    static let maxPageSize = 256
    private static let keyPageSize = 1024
    private static let minLaterPageSize = 16
    /// A small search ends in its first transaction, which reads pages until it has reached one of these.
    private static let firstTransaction = (pages: 12, candidates: 512, bytes: 1 << 20)

    let parseClass: ParseClass
    private(set) var plan: SearchPlan
    private let filter: Filter
    private let visibility: RowVisibility
    private let timeLimit: TimeLimit
    /// Whether it reads rows even where a walk is exact.
    private let readsRows: Bool
    /// One for each path of the plan.
    private var walks: [any Walk]
    /// The walk that has given the last candidates.
    private var lastWalk = 0
    private var pageSize: Int
    /// Candidates that did not fit into the last page.
    private var unreadKeys: [Int64] = []
    /// A bit for each candidate so far. Nil if none can come twice.
    private var seen: [Int64: UInt64]?

    private var pages = 0
    private var candidates = 0
    private var bytesRead = 0
    private(set) var rowsRead = 0
    private(set) var transactions = 1

    /// - Parameter wanted: How many matches the caller needs.
    init(
        _ plan: SearchPlan, of parseClass: ParseClass, matching filter: Filter, visibility: RowVisibility,
        wanted: Int, needsRows: Bool, timeLimit: TimeLimit
    ) {
        self.parseClass = parseClass
        self.plan = plan
        self.filter = filter
        self.visibility = visibility
        self.timeLimit = timeLimit
        let walks = plan.paths.map { $0.walk() }
        self.walks = walks
        let canRepeat = walks.count > 1 || !(walks[0] is KeyScan || walks[0] is ColumnWalk)
        seen = canRepeat ? [:] : nil
        let readsRows = needsRows || !visibility.includesAll || canRepeat || plan.order?.isByKey == false
        self.readsRows = readsRows
        if !readsRows, walks[0].isExact {
            pageSize = Self.keyPageSize
        } else {
            pageSize = plan.paths.contains(where: \.givesOrder) ? min(wanted, Self.maxPageSize) : Self.maxPageSize
        }
    }

    var isFinished: Bool { unreadKeys.isEmpty && walks.contains { $0.isFinished } }
    var followsOrder: Bool { plan.paths.contains(where: \.givesOrder) }

    var hasRoomInFirstTransaction: Bool {
        pages < Self.firstTransaction.pages && candidates < Self.firstTransaction.candidates
            && bytesRead < Self.firstTransaction.bytes
    }

    /// The position in the plan of the path that has ended the search.
    var answeringPath: Int {
        if let finished = walks.firstIndex(where: { $0.isFinished }) { return finished }
        return plan.paths[lastWalk].givesOrder ? lastWalk : plan.paths.firstIndex(where: \.givesOrder) ?? lastWalk
    }

    /// Whether every match that has yet to be given sorts after that row.
    func hasPassed(_ rank: RowRank, in order: RowOrder) -> Bool {
        unreadKeys.isEmpty && walks.contains { $0.hasPassed(rank, in: order) }
    }

    /// Call it first in each transaction but the one that has made the plan.
    ///
    /// An index can be dropped between two transactions. The search then goes on without, and skips what it has seen.
    mutating func resume(in tables: any ObjectTables) throws {
        transactions += 1
        let used = Set(plan.paths.flatMap(\.matches).map(\.index.id))
        guard !used.isEmpty else { return }
        let indexes = try tables.schemas.currentVersion(of: parseClass).searchableIndexes(on: tables.schemas.connection)
        guard !used.isSubset(of: indexes.map(\.id)) else { return }
        plan = SearchPlan(only: try KeyScan(parseClass, matching: filter, in: tables), order: plan.order)
        walks = plan.paths.map { $0.walk() }
        lastWalk = 0
    }

    /// The matches among the next page of candidates, so there may be none before the end.
    mutating func nextMatches(in tables: any ObjectTables) throws -> [Match] {
        if unreadKeys.isEmpty {
            let keys = try nextCandidates(in: tables)
            if !readsRows, walks[lastWalk].isExact { return keys.map { Match(key: $0, object: nil) } }
            unreadKeys = keys
        }
        let page = try tables.objects(parseClass).readPage(keys: unreadKeys)
        unreadKeys = page.unreadKeys
        rowsRead += page.rows.count
        bytesRead += page.bytes
        let memberships = try tables.behaviourSets.memberships(of: page.rows.lazy.map(\.key), for: filter)
        return try page.rows.compactMap { stored in
            try timeLimit.check()
            guard visibility.includes(stored.object), try filter.matches(stored, given: memberships) else { return nil }
            return Match(key: stored.key, object: stored.object)
        }
    }

    /// The walks take turns. Their pages grow, since a search that needs a second one may need many.
    private mutating func nextCandidates(in tables: any ObjectTables) throws -> [Int64] {
        lastWalk = pages % walks.count
        var keys = try walks[lastWalk].nextCandidates(in: tables, limit: pageSize)
        pages += 1
        candidates += keys.count
        if lastWalk == walks.count - 1, pageSize < Self.maxPageSize {
            pageSize = min(max(2 * pageSize, Self.minLaterPageSize), Self.maxPageSize)
        }
        if seen != nil { keys = keys.filter { markAsSeen($0) } }
        return keys
    }

    /// Returns whether the key is new.
    private mutating func markAsSeen(_ key: Int64) -> Bool {
        let bit = UInt64(1) << (key & 63)
        let word = seen?[key >> 6] ?? 0
        seen?[key >> 6] = word | bit
        return word & bit == 0
    }
}
