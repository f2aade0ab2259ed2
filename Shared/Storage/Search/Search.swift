import ParseCore

/// Runs the queries of one request, subqueries included, within one time limit.
///
/// It reads short pages, each in a transaction of its own, so a slow search neither blocks other readers nor makes the
/// write-ahead log grow.
package struct Search: Sendable {
    private static let keyPageSize = 1024
    /// Up to so many installations have their behaviour looked up one by one.
    private static let maxCandidates = 50
    /// For how long a behaviour set is kept if nothing limits the time of the search that needs it.
    package static let longestSetLifetime = Duration.seconds(86_400)

    let storage: any ObjectStorage
    let externalClasses: (any ExternalClasses)?
    private let behaviours: (any BehaviourSource)?
    private let setLifetime: Duration
    let limits: Limits
    let policy: RowVisibility.Policy?
    let timeLimit: TimeLimit

    /// - Parameters:
    ///   - externalClasses: Without them, a subquery on a class in another database is refused.
    ///   - behaviours: Without one, `$did` and `$didNot` are refused.
    ///   - policy: Hides rows, from subqueries too. Without one, the search sees every row.
    ///   - isAwaited: Work that nobody waits on has no limit on its time.
    ///   - timeLimit: Takes the place of one that starts now.
    package init(
        _ storage: any ObjectStorage, externalClasses: (any ExternalClasses)?, behaviours: (any BehaviourSource)? = nil,
        limits: Limits,
        policy: RowVisibility.Policy? = nil, isAwaited: Bool = true, timeLimit: TimeLimit? = nil
    ) {
        self.storage = storage
        self.externalClasses = externalClasses
        self.behaviours = behaviours
        setLifetime = isAwaited ? .seconds(limits.querySeconds) + .seconds(60) : Self.longestSetLifetime
        self.limits = limits
        self.policy = policy
        self.timeLimit = timeLimit ?? TimeLimit(seconds: isAwaited ? limits.querySeconds : nil)
    }

    /// Finds who meets each behaviour. Any sets that it stores expire some time after the search.
    ///
    /// - Parameter answers: Those of the subqueries.
    package func behaviourAnswers(for constraints: Where, given answers: [[JSON]]) async throws -> BehaviourAnswers {
        guard !constraints.behaviours.isEmpty else { return .none }
        guard let behaviours else { throw ParseError.behaviourUnsupported(in: "this query") }
        // A push to one person must not read everyone's events.
        if let candidates = try await fewInstallations(matching: constraints.filter(answers: answers).withoutBehaviours)
        {
            var lists: [[JSON]] = []
            for behaviour in constraints.behaviours {
                try timeLimit.check()
                let keys = try await behaviours.keys(meeting: behaviour, among: candidates)
                lists.append(candidates.filter { keys.contains($0.key) }.map { .string($0.object.objectId) })
            }
            return .lists(lists, candidates: candidates.map { .string($0.object.objectId) })
        }
        var sets: [Int64] = []
        for behaviour in constraints.behaviours {
            sets.append(try await behaviours.storeSet(of: behaviour, lasting: setLifetime, timeLimit: timeLimit))
        }
        return .sets(sets)
    }

    /// Returns the constraints with the answers to their subqueries and behaviours filled in.
    package func filter(for constraints: Where) async throws -> Filter {
        let answers = try await answers(for: constraints)
        let behaviourAnswers = try await behaviourAnswers(for: constraints, given: answers)
        return constraints.filter(answers: answers).answeringBehaviours(with: behaviourAnswers)
    }

    package func count(_ parseClass: ParseClass, matching filter: Filter) async throws -> Int {
        if filter.conjuncts.isEmpty, try await visibility(of: parseClass, for: .count).includesAll {
            return try await storage.readObjects { try $0.objects(parseClass).count() }
        }
        var count = 0
        _ = try await scan(parseClass, matching: filter, for: .count) { count += $0.count }
        return count
    }

    /// Installations come in the order of their keys, and app data in any order.
    package func forEachObject(
        of parseClass: ParseClass, matching filter: Filter, _ visit: (StoredObject) throws -> Void
    ) async throws {
        _ = try await scan(parseClass, matching: filter, for: .find) { matches in
            for match in matches {
                if let object = match.object { try visit(StoredObject(key: match.key, object: object)) }
            }
        }
    }

    /// Visits what `load` reads for the keys of the matches. It gets a page of keys, in the transaction that found them.
    package func forEach<Value: Sendable>(
        of parseClass: ParseClass, matching filter: Filter,
        loading load: @escaping @Sendable ([Int64], any ObjectTables) throws -> [Value],
        _ visit: (Value) async throws -> Void
    ) async throws {
        let visibility = try await visibility(of: parseClass, for: .find)
        var scan = try await startScan(parseClass, matching: filter, visibility: visibility)
        while !scan.isFinished {
            let page = try await readPage(of: &scan) { scan, tables in
                try load(try scan.nextKeys(in: tables, limit: Self.keyPageSize), tables)
            }
            for value in page { try await visit(value) }
        }
    }

    /// Nil unless an index shows at once that only a few match.
    private func fewInstallations(matching filter: Filter) async throws -> [StoredObject]? {
        var scan = try await startScan(.installation, matching: filter, visibility: .all)
        guard scan.usesIndex else { return nil }
        let found = try await readPage(of: &scan) { try $0.nextObjects(in: $1, limit: 2 * Self.maxCandidates) }
        return scan.isFinished && found.count <= Self.maxCandidates ? found : nil
    }

    /// Visits all matches, a page at a time, and returns the scanner as it has ended.
    ///
    /// - Parameter action: For a count, the matches need not come with their rows.
    func scan(
        _ parseClass: ParseClass, matching filter: Filter, for action: Permissions.Action,
        _ visit: ([RowScanner.Match]) throws -> Void
    ) async throws -> RowScanner {
        let first = try await read { tables in
            var scanner = try makeScanner(of: parseClass, matching: filter, for: action, in: tables)
            var matches: [RowScanner.Match] = []
            while !scanner.isFinished, scanner.hasRoomInFirstTransaction {
                matches += try scanner.nextMatches(in: tables)
            }
            return (scanner: scanner, matches: matches)
        }
        var scanner = first.scanner
        try visit(first.matches)
        while !scanner.isFinished {
            let matches = try await readPage(of: &scanner) { scanner, tables in
                try scanner.resume(in: tables)
                return try scanner.nextMatches(in: tables)
            }
            try visit(matches)
        }
        return scanner
    }

    private func makeScanner(
        of parseClass: ParseClass, matching filter: Filter, for action: Permissions.Action, in tables: any ObjectTables
    ) throws -> RowScanner {
        let version = try tables.schemas.currentVersion(of: parseClass)
        let visibility = try policy?(action, version.schema) ?? .all
        let plan =
            try action == .count || parseClass.isAppData
            ? SearchPlan(version, matching: filter, ordering: nil, in: tables)
            : SearchPlan(only: KeyScan(parseClass, matching: filter, in: tables))
        return RowScanner(
            plan, of: parseClass, matching: filter, visibility: visibility, wanted: .max, needsRows: action != .count,
            timeLimit: timeLimit)
    }

    private func visibility(of parseClass: ParseClass, for action: Permissions.Action) async throws -> RowVisibility {
        guard let policy else { return .all }
        return try await storage.readObjects { try policy(action, try $0.schemas.schema(of: parseClass)) }
    }

    private func startScan(_ parseClass: ParseClass, matching filter: Filter, visibility: RowVisibility) async throws
        -> KeyScan
    {
        var scan = try await storage.readObjects {
            try KeyScan(parseClass, matching: filter, visibility: visibility, in: $0)
        }
        scan.timeLimit = timeLimit
        return scan
    }

    /// A transaction of the search's, which its time limit and a cancellation can end.
    package func read<Value: Sendable>(_ body: @escaping @Sendable (any ObjectTables) throws -> Value) async throws
        -> Value
    {
        try timeLimit.check()
        return try await timeLimit.forwardingCancellation { try await storage.readObjects(body) }
    }

    /// Advances a scan by one page, in a transaction of its own.
    func readPage<Scan: Sendable, Page: Sendable>(
        of scan: inout Scan, _ advance: @escaping @Sendable (inout Scan, any ObjectTables) throws -> Page
    ) async throws -> Page {
        let result = try await read { [scan] tables in
            var scan = scan  // The transaction may run twice, so it advances a copy.
            let page = try advance(&scan, tables)
            return (page: page, scan: scan)
        }
        scan = result.scan
        return result.page
    }
}
