/// What one operator asks of one field.
package indirect enum Condition: Sendable {
    case oneOf(ValueSet)
    case not(Condition)
    case compares(Comparison, to: JSON)
    case exists
    case containedBy(ValueSet)
    case matches(Pattern)
    case containsText(TextSearch)
    case version(Comparison, Version)
    case near(GeoPoint, radians: Double, sorts: Bool)
    case inBox(GeoPoint, GeoPoint)
    case inPolygon(Polygon)
    case covers(GeoPoint)
    /// A placeholder that `Where.filter(answers:)` replaces.
    case inSubquery(Int)

    /// - Parameter values: What the field's path leads to; empty if the field is missing.
    func holds(for values: [JSON], within deadline: inout RowDeadline) throws(ParseError) -> Bool {
        switch self {
        case .not(let condition):
            return try !condition.holds(for: values, within: &deadline)
        case .exists:
            return !values.isEmpty
        case .containsText(let search):
            return search.score(of: values) != nil
        case .containedBy(let allowed):
            return values.allSatisfy { $0.isNull || ($0.array ?? [$0]).allSatisfy(allowed.contains) }
        case .oneOf(let wanted) where values.isEmpty:
            return wanted.contains(.null)
        default:
            for value in values where try isMetByValueOrElement(value, within: &deadline) { return true }
            return false
        }
    }

    private func isMetByValueOrElement(_ value: JSON, within deadline: inout RowDeadline) throws(ParseError) -> Bool {
        let step = step
        for element in value.array ?? [] {
            try deadline.check(before: step)
            if try isMet(by: element) { return true }
        }
        try deadline.check(before: step)
        return try isMet(by: value)
    }

    private var step: RowDeadline.Step {
        switch self {
        case .oneOf, .compares, .near, .inBox: .comparison
        default: .search
        }
    }

    private func isMet(by value: JSON) throws(ParseError) -> Bool {
        switch self {
        case .oneOf(let wanted): wanted.contains(value)
        case .compares(let comparison, let bound): value.rangeOrder(against: bound).map(comparison.accepts) ?? false
        case .matches(let pattern): try value.string.map(pattern.isFound) ?? false
        case .version(let comparison, let bound):
            Version(value).map { comparison.accepts($0.order(against: bound)) } ?? false
        case .near(let center, let radians, _): GeoPoint(value).map { $0.lies(within: radians, of: center) } ?? false
        case .inBox(let corner, let opposite): GeoPoint(value)?.liesInBox(corner, opposite) ?? false
        case .inPolygon(let polygon): GeoPoint(value).map(polygon.contains) ?? false
        case .covers(let point): Polygon(value)?.contains(point) ?? false
        case .not, .exists, .containedBy, .containsText, .inSubquery: false
        }
    }
}

/// An operator that compares a value with a bound.
package enum Comparison: String, Sendable {
    case equal = "$eq"
    case notEqual = "$ne"
    case less = "$lt"
    case lessOrEqual = "$lte"
    case greater = "$gt"
    case greaterOrEqual = "$gte"

    func accepts(_ order: Order) -> Bool {
        switch self {
        case .equal: order == .same
        case .notEqual: order != .same
        case .less: order == .before
        case .lessOrEqual: order != .after
        case .greater: order == .after
        case .greaterOrEqual: order != .before
        }
    }
}
