/// A parsed `where`. Finds, push targeting and "why was this device left out" all decide through `failure(on:)`.
package indirect enum Filter: Sendable {
    case all([Filter])
    case any([Filter], source: JSON)
    case none([Filter], source: JSON)
    case field(FieldPath, Condition, source: JSON)

    package func matches(_ object: ParseObject) throws(ParseError) -> Bool { try failure(on: object) == nil }

    /// The clause, as it was written, that `object` does not meet; nil if it meets them all.
    package func failure(on object: ParseObject) throws(ParseError) -> JSON? {
        switch self {
        case .all(let filters):
            for filter in filters {
                if let clause = try filter.failure(on: object) { return clause }
            }
            return nil
        case .any(let filters, let source):
            return try Self.anyMatches(filters, object) ? nil : source
        case .none(let filters, let source):
            return try Self.anyMatches(filters, object) ? source : nil
        case .field(let path, let condition, let source):
            return try condition.holds(for: path.values(in: object)) ? nil : source
        }
    }

    private static func anyMatches(_ filters: [Filter], _ object: ParseObject) throws(ParseError) -> Bool {
        for filter in filters where try filter.matches(object) { return true }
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
        case .none, .field: false
        }
    }

    func mapConditions(_ transform: (Condition) -> Condition) -> Filter {
        switch self {
        case .all(let filters): .all(filters.map { $0.mapConditions(transform) })
        case .any(let filters, let source): .any(filters.map { $0.mapConditions(transform) }, source: source)
        case .none(let filters, let source): .none(filters.map { $0.mapConditions(transform) }, source: source)
        case .field(let path, let condition, let source): .field(path, transform(condition), source: source)
        }
    }
}

/// A `where` as it was parsed: it becomes a `Filter` once its subqueries have their answers.
package struct Where: Sendable {
    package struct Subquery: Sendable {
        package let parseClass: ParseClass
        package let constraints: Where
        /// The field whose values are the answer; nil for pointers to the rows themselves.
        let key: FieldPath?

        /// What one of the subquery's rows adds to its answer.
        package func values(in object: ParseObject) -> [JSON] {
            guard let key else { return [JSON(pointerTo: object.objectId, in: parseClass.rawValue)] }
            return key.values(in: object).flatMap { $0.array ?? [$0] }
        }
    }

    let tree: Filter
    package let subqueries: [Subquery]

    /// - Parameter answers: The values that each of `subqueries` selects, in their order.
    package func filter(answers: [[JSON]]) -> Filter {
        precondition(answers.count == subqueries.count, "Half an answer would widen a $dontSelect.")
        func answered(_ condition: Condition) -> Condition {
            switch condition {
            case .inSubquery(let number): .oneOf(ValueSet(answers[number]))
            case .not(let inner): .not(answered(inner))
            default: condition
            }
        }
        return subqueries.isEmpty ? tree : tree.mapConditions(answered)
    }
}
