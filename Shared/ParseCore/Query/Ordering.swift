/// Where one value sorts relative to another.
enum Order {
    case before, same, after

    init<Value: Comparable>(_ left: Value, _ right: Value) {
        self = left < right ? .before : left == right ? .same : .after
    }

    init(bytesOf left: String, _ right: String) {
        self = left.hasSameBytes(as: right) ? .same : left.sortsByBytes(before: right) ? .before : .after
    }
}

extension JSON {
    /// The order of two numbers, strings or dates; nil for any other pair, which is never in a range.
    func rangeOrder(against other: JSON) -> Order? {
        if let order = numberOrder(against: other) { return order }
        if let left = string, let right = other.string { return Order(bytesOf: left, right) }
        if let left = dateText, let right = other.dateText { return Order(bytesOf: left, right) }
        return nil
    }

    /// An order over all values, for sorting. As in Parse Server's database, types have ranks, and the order of an
    /// object's keys counts.
    func sortOrder(against other: JSON) -> Order {
        guard typeRank == other.typeRank else { return Order(typeRank, other.typeRank) }
        return rangeOrder(against: other) ?? Order(bytesOf: text, other.text)
    }

    private var typeRank: Int {
        switch self {
        case .null: 0
        case .number, .largeInteger: 1
        case .string: 2
        case .object: dateText == nil ? 3 : 6
        case .array: 4
        case .bool: 5
        }
    }
}

/// The order of a find's results.
package struct Ordering: Sendable {
    /// One field to sort by.
    package struct Key: Sendable {
        package let path: FieldPath
        package let isDescending: Bool
        /// If set, rows sort by their distance from here.
        package fileprivate(set) var origin: GeoPoint?
        /// If set, rows sort by this, and `path` names no field.
        fileprivate var score: TextScore?
    }

    package let keys: [Key]

    /// - Parameters:
    ///   - names: Fields, each with a leading `-` for descending.
    ///   - filter: With it, `$score` puts the best matches of its text searches first, whatever its sign.
    init(names: [String], scoringBy filter: Filter? = nil) throws(ParseError) {
        keys = try names.map { name throws(ParseError) in
            let isDescending = name.utf8.first == UInt8(ascii: "-")
            let field = isDescending ? String(name.unicodeScalars.dropFirst()) : name
            if let filter, field == TextScore.name {
                return Key(
                    path: try FieldPath(field) { _ in true }, isDescending: true, score: try TextScore(of: filter))
            }
            return Key(path: try FieldPath(field), isDescending: isDescending)
        }
    }

    /// Nearest first if the filter has a `$nearSphere`; otherwise no order.
    init(impliedBy filter: Filter) {
        keys = filter.conjuncts.compactMap { conjunct in
            guard case .field(let path, .near(let origin, _, sorts: true), _) = conjunct else { return nil }
            return Key(path: path, isDescending: false, origin: origin)
        }
    }

    /// All that sorting needs to keep of a row.
    package func sortValues(of object: ParseObject) -> [JSON] {
        keys.map { key in
            if let score = key.score { return score.value(for: object) }
            var values = key.path.values(in: object).flatMap { $0.array ?? [$0] }
            if let origin = key.origin {
                values = values.compactMap(GeoPoint.init(_:)).map { .number(origin.haversine(to: $0)) }
            }
            // An array sorts by whichever element would come first.
            return values.min { $0.sortOrder(against: $1) == (key.isDescending ? .after : .before) } ?? .null
        }
    }

    package func sorts(_ left: [JSON], before right: [JSON]) -> Bool {
        for (key, (left, right)) in zip(keys, zip(left, right)) {
            let order = left.sortOrder(against: right)
            if order != .same { return order == (key.isDescending ? .after : .before) }
        }
        return false
    }
}

/// A search makes orderings of its own, for a find that has asked for none.
extension Ordering {
    package init(keys: [Key]) { self.keys = keys }

    package static func key(_ field: String, isDescending: Bool) throws(ParseError) -> Key {
        Key(path: try FieldPath(field), isDescending: isDescending)
    }

    package static func key(_ field: String, nearestTo origin: GeoPoint) throws(ParseError) -> Key {
        Key(path: try FieldPath(field), isDescending: false, origin: origin)
    }
}
