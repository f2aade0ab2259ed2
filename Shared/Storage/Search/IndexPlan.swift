import ParseCore

/// The look-ups in indexes that, taken together, find every row that a filter can match.
struct IndexPlan: Sendable {
    /// An index of the rows by the value of one field.
    enum Index: Hashable, Sendable {
        /// That of the field's `IdentifierColumn`.
        case identifier(String)
        /// The field's part of the `FieldIndex`.
        case field(String)
    }

    /// One look-up in an index, which gives row keys in ascending order.
    enum Lookup: Hashable, Sendable {
        /// The rows that have the value, in the form in which the index stores it.
        case entry(in: Index, value: [UInt8])
        /// Keys that an index has given already.
        case keys([Int64])
        /// The installations in the behaviour set with that id.
        case set(Int64)
    }

    /// How many rows a plan is likely to find, from few to many. Of several constraints, the narrowest is used.
    enum Breadth: Comparable { case identifier, prefix, pointer, field, channel, set }

    private static let maxValuesForPrefix = 10_000

    let lookups: [Lookup]
    let breadth: Breadth
    /// The fields by which it looks rows up.
    let narrowingFields: Set<String>
    /// Whether every row that is found also matches, so that its JSON need not be read.
    var isExact: Bool

    /// The fields on whose entries in the `FieldIndex` the plan relies.
    var fields: Set<String> {
        lookups.reduce(into: []) { if case .entry(.field(let name), _) = $1 { $0.insert(name) } }
    }

    /// Nil if no index helps.
    static func best(for filter: Filter, in store: ObjectStore) throws -> IndexPlan? {
        switch filter {
        case .all:
            let parts = filter.conjuncts
            let plans = try parts.compactMap { try best(for: $0, in: store) }
            var narrowest = plans.min { ($0.breadth, $0.lookups.count) < ($1.breadth, $1.lookups.count) }
            if parts.count > 1 { narrowest?.isExact = false }
            return narrowest
        case .any(let branches, _):
            let plans = try branches.compactMap { try best(for: $0, in: store) }
            guard plans.count == branches.count, let breadth = plans.map(\.breadth).max() else { return nil }
            return IndexPlan(
                lookups: plans.flatMap(\.lookups), breadth: breadth,
                narrowingFields: Set(plans.flatMap(\.narrowingFields)), isExact: plans.allSatisfy(\.isExact))
        case .field(let path, let condition, _) where path.nested.isEmpty:
            guard let column = try store.table.identifierColumn(for: path.root) else {
                return try fieldPlan(path.root, condition, in: store)
            }
            return try identifierPlan(path.root, condition) ?? prefixPlan(path.root, column, condition, in: store)
        case .inSet(let set, _):
            return IndexPlan(lookups: [.set(set)], breadth: .set, narrowingFields: ["$did"], isExact: true)
        case .field, .none, .did:
            return nil
        }
    }

    private static func identifierPlan(_ field: String, _ condition: Condition) -> IndexPlan? {
        guard case .oneOf(let wanted) = condition else { return nil }
        // Null and the empty string match rows whose column is NULL.
        guard !wanted.values.contains(.null), !wanted.values.contains("") else { return nil }
        let lookups = wanted.values.compactMap(\.string).map {
            Lookup.entry(in: .identifier(field), value: Array($0.utf8))
        }
        return IndexPlan(lookups: lookups, breadth: .identifier, narrowingFields: [field], isExact: true)
    }

    /// A plan for the start of an identifier.
    ///
    /// That index does not give the keys in order, so they are all read at once. When they are too many for that, a
    /// plain scan soon meets them anyway.
    private static func prefixPlan(
        _ field: String, _ column: IdentifierColumn, _ condition: Condition, in store: ObjectStore
    ) throws
        -> IndexPlan?
    {
        guard case .matches(let pattern) = condition, let prefix = pattern.literalPrefix, !prefix.isEmpty else {
            return nil
        }
        let keys = try store.keys(whose: column, startsWith: prefix, limit: maxValuesForPrefix + 1)
        guard keys.count <= maxValuesForPrefix else { return nil }
        // The plan is not exact, because a row that was found may change before the scan comes to it.
        return IndexPlan(
            lookups: [.keys(keys.sorted())], breadth: .prefix, narrowingFields: [field], isExact: keys.isEmpty)
    }

    private static func fieldPlan(_ field: String, _ condition: Condition, in store: ObjectStore) throws -> IndexPlan? {
        guard let index = try store.table.fieldIndex else { return nil }
        let version = try store.schemas.currentVersion(of: store.parseClass)
        guard version.isSearchable(field), let values = try indexValues(field, condition, in: index) else { return nil }
        let breadth: Breadth =
            field == "channels" ? .channel : version.schema.columns[field]?.isPointer == true ? .pointer : .field
        let lookups = values.map { Lookup.entry(in: .field(field), value: $0.bytes) }
        return IndexPlan(lookups: lookups, breadth: breadth, narrowingFields: [field], isExact: true)
    }

    /// The values that meet the condition. Nil if the index cannot list them.
    private static func indexValues(_ field: String, _ condition: Condition, in index: FieldIndex) throws
        -> [IndexValue]?
    {
        switch condition {
        case .oneOf(let wanted):
            let values = wanted.values.compactMap(IndexValue.init(_:))
            return values.count == wanted.values.count ? values : nil
        case .matches(let pattern):
            return try pattern.literalPrefix.flatMap {
                try index.values(field: field, prefix: $0, limit: maxValuesForPrefix)
            }
        default:
            return nil
        }
    }
}
