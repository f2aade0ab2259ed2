/// A parsed `where`. Finds, push targeting and "why was this device left out" all decide through `failure(on:)`.
package indirect enum Filter: Sendable {
    case all([Filter])
    case any([Filter], source: JSON)
    case none([Filter], source: JSON)
    case field(FieldPath, Condition, source: JSON)
    /// A placeholder for the `Where`'s behaviour with that number. It must be replaced before the filter is used.
    case did(Int, source: JSON)
    /// The row is in the stored set of installations with that id.
    case inSet(Int64, source: JSON)

    package func matches(_ object: ParseObject) throws(ParseError) -> Bool { try failure(on: object) == nil }

    /// The clause, as it was written, that `object` does not meet; nil if it meets them all.
    ///
    /// - Parameter isInSet: Tells whether the row is in one of `sets`. Without it, asking about one is an error.
    package func failure(on object: ParseObject, isInSet: (Int64) -> Bool? = { _ in nil }) throws(ParseError) -> JSON? {
        var deadline = RowDeadline()
        return try failure(on: object, isInSet, &deadline)
    }

    private func failure(on object: ParseObject, _ isInSet: (Int64) -> Bool?, _ deadline: inout RowDeadline)
        throws(ParseError) -> JSON?
    {
        switch self {
        case .all(let filters):
            for filter in filters {
                if let clause = try filter.failure(on: object, isInSet, &deadline) { return clause }
            }
            return nil
        case .any(let filters, let source):
            return try Self.anyMatches(filters, object, isInSet, &deadline) ? nil : source
        case .none(let filters, let source):
            return try Self.anyMatches(filters, object, isInSet, &deadline) ? source : nil
        case .field(let path, let condition, let source):
            try deadline.check(before: .clause)
            return try condition.holds(for: path.values(in: object), within: &deadline) ? nil : source
        case .inSet(let set, let source):
            guard let isMember = isInSet(set) else { throw .behaviourUnsupported(in: "this query") }
            return isMember ? nil : source
        case .did:
            throw .behaviourUnsupported(in: "this query")
        }
    }

    private static func anyMatches(
        _ filters: [Filter], _ object: ParseObject, _ isInSet: (Int64) -> Bool?, _ deadline: inout RowDeadline
    ) throws(ParseError) -> Bool {
        for filter in filters where try filter.failure(on: object, isInSet, &deadline) == nil { return true }
        return false
    }

    /// The parts that must each hold.
    package var conjuncts: [Filter] {
        guard case .all(let filters) = self else { return [self] }
        return filters.flatMap(\.conjuncts)
    }

    /// Whether it fits every row by its very form, as `{}` and `{"$or":[{}]}` do.
    package var isEmpty: Bool {
        switch self {
        case .all(let filters): filters.allSatisfy(\.isEmpty)
        case .any(let filters, _): filters.contains(where: \.isEmpty)
        case .none, .field, .did, .inSet: false
        }
    }

    /// The ids of the stored sets that it asks about.
    package var sets: [Int64] {
        switch self {
        case .all(let filters), .any(let filters, _), .none(let filters, _): filters.flatMap(\.sets)
        case .inSet(let set, _): [set]
        case .field, .did: []
        }
    }

    func mapConditions(_ transform: (Condition) -> Condition) -> Filter {
        mapLeaves { leaf in
            guard case .field(let path, let condition, let source) = leaf else { return leaf }
            return .field(path, transform(condition), source: source)
        }
    }

    func mapLeaves(_ transform: (Filter) throws -> Filter) rethrows -> Filter {
        switch self {
        case .all(let filters): .all(try filters.map { try $0.mapLeaves(transform) })
        case .any(let filters, let source): .any(try filters.map { try $0.mapLeaves(transform) }, source: source)
        case .none(let filters, let source): .none(try filters.map { try $0.mapLeaves(transform) }, source: source)
        case .field, .did, .inSet: try transform(self)
        }
    }
}
