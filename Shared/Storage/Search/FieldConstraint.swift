import ParseCore

/// What a filter asks of one field in every row that it matches, as far as an index can use that.
struct FieldConstraint: Sendable {
    /// More than the two ends of a range narrow little, and a query can have a thousand.
    private static let maxConditions = 4

    /// The field, or an element of it, has one of these.
    private(set) var values: [JSON]?
    /// Comparisons and prefixes.
    private(set) var limits: [Condition] = []
    private(set) var regions: [Region] = []

    /// By field. Those that the clauses do not constrain are left out.
    static func all(in clauses: [Filter]) -> [String: FieldConstraint] {
        var constraints: [String: FieldConstraint] = [:]
        for case .field(let path, let condition, _) in clauses where path.nested.isEmpty {
            guard let constraint = FieldConstraint(condition) else { continue }
            constraints[path.root] = constraints[path.root]?.joined(with: constraint) ?? constraint
        }
        return constraints
    }

    private init?(_ condition: Condition) {
        switch condition {
        case .oneOf(let wanted) where wanted.values.allSatisfy(IndexKey.isSearchable):
            values = wanted.values
        case .compares(_, let bound) where bound.number != nil || bound.string != nil || bound.dateText != nil:
            limits = [condition]
        case .matches(let pattern) where pattern.literalPrefix != nil:
            limits = [condition]
        default:
            guard let region = Region(condition) else { return nil }
            regions = [region]
        }
    }

    /// Of two lists of values it keeps the shorter, since an array can meet each with another element.
    func joined(with other: FieldConstraint) -> FieldConstraint {
        var joined = self
        joined.values = [values, other.values].compactMap(\.self).min { $0.count < $1.count }
        joined.limits = Array((limits + other.limits).prefix(Self.maxConditions))
        joined.regions = Array((regions + other.regions).prefix(Self.maxConditions))
        return joined
    }
}

extension Comparison {
    var setsLowerBound: Bool { self == .greater || self == .greaterOrEqual }
}
