import ParseModel

/// The look-ups in indexes that, taken together, find every row that a filter can match.
struct IndexPlan: Sendable {
    /// One look-up, which gives row keys in order.
    enum Probe: Hashable, Sendable {
        case objectId(String)
        case installationId([UInt8])
        case token([UInt8])
        case field(String, IndexValue)
    }

    /// How few rows a plan is likely to find; of several constraints, the narrowest is used.
    enum Breadth: Comparable { case identifier, pointer, field, channel }

    private static let mostValuesForPrefix = 10_000

    let probes: [Probe]
    let breadth: Breadth
    /// Whether every row that is found also matches, so that its JSON need not be read.
    var isExact: Bool

    /// The fields on whose index entries the plan relies.
    var fields: Set<String> { Set(probes.compactMap { if case .field(let name, _) = $0 { name } else { nil } }) }

    /// Nil if no index helps.
    static func narrowing(_ filter: Filter, in store: ObjectStore) throws -> IndexPlan? {
        switch filter {
        case .all:
            let parts = filter.conjuncts
            let plans = try parts.compactMap { try narrowing($0, in: store) }
            var narrowest = plans.min { ($0.breadth, $0.probes.count) < ($1.breadth, $1.probes.count) }
            if parts.count > 1 { narrowest?.isExact = false }
            return narrowest
        case .any(let branches, _):
            let plans = try branches.compactMap { try narrowing($0, in: store) }
            guard plans.count == branches.count, let breadth = plans.map(\.breadth).max() else { return nil }
            return IndexPlan(probes: plans.flatMap(\.probes), breadth: breadth, isExact: plans.allSatisfy(\.isExact))
        case .field(let path, let condition, _) where path.nested.isEmpty:
            return try identifierPlan(path.root, condition, in: store) ?? fieldPlan(path.root, condition, in: store)
        case .field, .none:
            return nil
        }
    }

    private static func identifierPlan(_ field: String, _ condition: Condition, in store: ObjectStore) -> IndexPlan? {
        guard case .oneOf(let wanted) = condition else { return nil }
        let probe: (String) -> Probe
        switch (field, store.parseClass) {
        case ("objectId", _): probe = Probe.objectId
        case ("installationId", .installation): probe = { .installationId(Array($0.utf8)) }
        case ("deviceToken", .installation): probe = { .token(Array($0.utf8)) }
        default: return nil
        }
        // Null and the empty string match rows whose column is NULL.
        guard !wanted.values.contains(.null), !wanted.values.contains("") else { return nil }
        return IndexPlan(probes: wanted.values.compactMap(\.string).map(probe), breadth: .identifier, isExact: true)
    }

    private static func fieldPlan(_ field: String, _ condition: Condition, in store: ObjectStore) throws -> IndexPlan? {
        guard store.parseClass == .installation, case let version = try store.tables.schemas.current(),
            version.isSearchable(field), let values = try indexValues(field, condition, in: store)
        else { return nil }
        let breadth: Breadth =
            field == "channels" ? .channel : version.schema.columns[field]?.isPointer == true ? .pointer : .field
        return IndexPlan(probes: values.map { .field(field, $0) }, breadth: breadth, isExact: true)
    }

    private static func indexValues(_ field: String, _ condition: Condition, in store: ObjectStore) throws
        -> [IndexValue]?
    {
        switch condition {
        case .oneOf(let wanted):
            let values = wanted.values.compactMap(IndexValue.init(_:))
            return values.count == wanted.values.count ? values : nil
        case .matches(let pattern):
            let index = InstallationIndex(connection: store.tables.connection)
            return try pattern.literalPrefix.flatMap {
                try index.values(field: field, prefix: $0, limit: mostValuesForPrefix)
            }
        default:
            return nil
        }
    }
}

extension ObjectStore {
    /// The keys that `probe` finds after `key`, up to `lastKey`, in order.
    func keys(_ probe: IndexPlan.Probe?, after key: Int64, through lastKey: Int64, limit: Int) throws -> [Int64] {
        let (column, source): (SQL, SQL) =
            switch probe {
            case nil: ("id", "\(table) WHERE")
            case .objectId(let id): ("id", "\(table) WHERE object_id = \(id) AND")
            case .installationId(let id): ("id", "installation WHERE installation_id = \(id) AND")
            // "+ 0" keeps the database from walking the rows by id when the token's index is the short way.
            case .token(let token): ("id + 0", "installation WHERE token = \(token) AND")
            case .field(let field, let value):
                ("installation", "installation_index WHERE field = \(field) AND value = \(value.bytes) AND")
            }
        return try tables.connection.integers(
            "SELECT \(column) FROM \(source) \(column) > \(key) AND \(column) <= \(lastKey) ORDER BY 1 LIMIT \(limit)")
    }
}
