import ParseCore

/// The part of one ordered index that holds a filter's matches: listed values in its first fields, and then perhaps a
/// range or a region in the next.
struct IndexMatch: Sendable {
    /// The most ranges that a search merges, since it begins by reading from each.
    static let maxRanges = 10_000

    /// One end of a range: the keys that start with `key` are either all in it, or all outside.
    private struct Bound {
        let key: IndexKey
        let isInclusive: Bool
    }

    let index: OrderedIndex
    /// The values of each of the first fields.
    private var equalities: [[JSON]] = []
    private var limits: [Condition] = []
    private(set) var regions: [Region] = []
    /// The number of combinations of the values.
    private(set) var rangeCount = 1
    /// In how many fields of the order the walk gives its rows.
    private(set) var orderedFieldCount = 0
    /// The field of the index with which the order begins.
    private var orderStart = 0
    private var isReversed = false
    /// Set if the order begins with the distance of the place from here.
    private var origin: GeoPoint?

    /// Nil if the index neither narrows the search nor gives its order.
    init?(_ index: OrderedIndex, constraints: [String: FieldConstraint], order: RowOrder?) {
        self.index = index
        for field in index.fields {
            guard field.kind != .place, let values = constraints[field.name]?.values,
                values.count * rangeCount <= Self.maxRanges
            else { break }
            equalities.append(values)
            rangeCount *= values.count
        }
        if nextField.kind == .place {
            regions = index.canOverflow ? [] : constraints[nextField.name]?.regions ?? []
        } else if let given = constraints[nextField.name]?.limits {
            // An array can meet each end of a range with another element.
            limits = nextField.kind == .array ? Array(given.prefix(1)) : given
        }
        let skipsNulls = equalities.first.map { !$0.contains(.null) } ?? !regions.isEmpty
        guard skipsNulls || !index.isSparse else { return nil }
        if let order { follow(order) }
        guard !narrowingFields.isEmpty || orderedFieldCount > 0 else { return nil }
    }

    /// The first field for which no values are listed. The row's key is one, if there is no other.
    private var nextField: SortField { index.fields[equalities.count] }

    var narrowingFields: [String] {
        index.fields.prefix(equalities.count + (limits.isEmpty && regions.isEmpty ? 0 : 1)).map(\.name)
    }

    /// A guess at how few rows it holds, with no statistics to go by. Higher is fewer.
    var narrowness: Int {
        let ofValues = zip(index.fields, equalities).reduce(0) { sum, pair in
            sum + (pair.1.first?.bool != nil ? 1 : pair.0.kind == .pointer ? 4 : 3)
        }
        return ofValues + min(limits.count, 2) + (regions.allSatisfy(\.isWholeEarth) ? 0 : 3)
    }

    /// The order in which the walk gives rows at no cost. It is empty if no `order` could ask for that.
    ///
    /// It stops at a protected field that the filter does not name, since the order would tell of its values.
    func naturalOrder(in schema: Schema) throws -> [Ordering.Key] {
        if let region = regions.first { return [try Ordering.key(nextField.name, nearestTo: region.center)] }
        let fields = index.fields.prefix(index.declaredFieldCount).dropFirst(equalities.count).prefix { field in
            field.keepsOrder && (narrowingFields.contains(field.name) || !schema.mayHide(field.name))
        }
        return try fields.map { try Ordering.key($0.name, isDescending: $0.isDescending) }
    }

    /// Nil unless it has a region.
    func placeWalk() -> PlaceWalk? {
        guard let region = regions.first else { return nil }
        return PlaceWalk(
            index, prefixes: prefixes().map(\.key), origin: origin ?? region.center, regions: regions,
            givesOrder: origin != nil)
    }

    /// The ranges for a `RangeWalk`.
    func sources() -> [RangeWalk.Source] {
        func source(_ lower: IndexKey, _ upper: IndexKey, orderOffset: Int) -> RangeWalk.Source {
            RangeWalk.Source(
                range: IndexEntryStore.Range(indexId: index.id, lower: lower, upper: upper, isReversed: isReversed),
                orderOffset: orderOffset, isRowKeyInverted: index.isRowKeyInverted)
        }
        let (lower, upper) = rangeOfNextField()
        var sources = prefixes().map { source($0.key + lower, $0.key + upper, orderOffset: $0.orderOffset) }
        if index.canOverflow {
            let overflow = OrderedIndex.overflowPrefix
            sources.append(source(overflow, overflow.upperBound, orderOffset: .max))
        }
        return sources
    }

    private mutating func follow(_ order: RowOrder) {
        guard regions.isEmpty else {
            origin = order.fields[0].name == nextField.name ? order.ordering.keys.first?.origin : nil
            orderedFieldCount = origin == nil ? 0 : 1
            return
        }
        for start in 0...equalities.count {
            let overlap = order.overlap(with: index.fields[start...])
            guard overlap.fieldCount > orderedFieldCount else { continue }
            orderedFieldCount = overlap.fieldCount
            orderStart = start
            isReversed = overlap.isReversed
        }
    }

    /// The keys of each combination of the values, with the length of the part that comes before the order.
    private func prefixes() -> [(key: IndexKey, orderOffset: Int)] {
        var prefixes = [(key: IndexKey(), orderOffset: 0)]
        for (position, values) in equalities.enumerated() {
            let keys = Set(values.map { IndexKey($0).inverted(if: index.fields[position].isDescending) })
            prefixes = prefixes.flatMap { prefix in
                keys.map { key in
                    let joined = prefix.key + key
                    return (key: joined, orderOffset: position < orderStart ? joined.bytes.count : prefix.orderOffset)
                }
            }
        }
        return prefixes
    }

    /// The upper key is not in the range.
    private func rangeOfNextField() -> (lower: IndexKey, upper: IndexKey) {
        guard nextField.kind != .rowKey else { return (IndexKey(), IndexKey(bytes: Array(repeating: 0xFF, count: 9))) }
        var lower = OrderedIndex.overflowPrefix.upperBound
        var upper = IndexKey(bytes: [0xFF])
        for (low, high) in limits.compactMap(Self.bounds(of:)) {
            let first = nextField.isDescending ? high : low
            let last = nextField.isDescending ? low : high
            let firstKey = first.key.inverted(if: nextField.isDescending)
            let lastKey = last.key.inverted(if: nextField.isDescending)
            lower = max(lower, first.isInclusive ? firstKey : firstKey.upperBound)
            upper = min(upper, last.isInclusive ? lastKey.upperBound : lastKey)
        }
        return (lower, upper)
    }

    private static func bounds(of limit: Condition) -> (low: Bound, high: Bound)? {
        if case .matches(let pattern) = limit, let prefix = pattern.literalPrefix {
            let bound = Bound(key: IndexKey(stringsStartingWith: prefix), isInclusive: true)
            return (bound, bound)
        }
        guard case .compares(let comparison, let value) = limit else { return nil }
        let key = IndexKey(value)
        let isInclusive = comparison == .greaterOrEqual || comparison == .lessOrEqual || key.isCut
        let bound = Bound(key: key, isInclusive: isInclusive)
        // A comparison holds only for values of the same type, whose keys start with the same byte.
        let type = Bound(key: IndexKey(bytes: Array(key.bytes.prefix(1))), isInclusive: true)
        return comparison.setsLowerBound ? (bound, type) : (type, bound)
    }
}
