import ParseCore

/// What is kept of a row in order to sort it.
struct RowRank: Sendable {
    let key: Int64
    var createdAt = Timestamp.epoch
    var sortValues: [JSON] = []
}

/// The order of a find with its tie-breakers. No two rows tie in it, so pages agree whichever way has found each.
struct RowOrder: Sendable {
    let ordering: Ordering
    /// One for each key of the ordering, and then the tie-breakers.
    let fields: [SortField]
    /// The keys whose values the evaluator sorts. A last `createdAt` is compared as a number, which is quicker.
    private let evaluated: Ordering

    init(_ ordering: Ordering, in parseClass: ParseClass) {
        let named = ordering.keys.map { key in
            SortField(
                name: key.path.description, kind: key.origin == nil ? .scalar : .place, isDescending: key.isDescending)
        }
        self.ordering = ordering
        fields = named + SortField.tieBreakers(after: named, in: parseClass)
        let endsWithCreation = named.last.map { $0.name == "createdAt" && $0.keepsOrder } ?? false
        evaluated = endsWithCreation ? Ordering(keys: Array(ordering.keys.dropLast())) : ordering
    }

    /// Whether it is the order in which the rows were stored.
    var isByKey: Bool { fields.count == 1 }

    func rank(of stored: StoredObject) -> RowRank {
        RowRank(
            key: stored.key, createdAt: stored.object.createdAt, sortValues: evaluated.sortValues(of: stored.object))
    }

    func sorts(_ left: RowRank, before right: RowRank) -> Bool {
        if !evaluated.keys.isEmpty {
            if evaluated.sorts(left.sortValues, before: right.sortValues) { return true }
            if evaluated.sorts(right.sortValues, before: left.sortValues) { return false }
        }
        for field in fields[evaluated.keys.count...] {
            let first = field.kind == .rowKey ? left.key : left.createdAt.milliseconds
            let second = field.kind == .rowKey ? right.key : right.createdAt.milliseconds
            if first != second { return (first < second) != field.isDescending }
        }
        return false
    }

    /// For how many of its first fields entries with these fields are in this order, when read from one of their ends.
    func overlap(with indexFields: ArraySlice<SortField>) -> (fieldCount: Int, isReversed: Bool) {
        let isReversed = indexFields.first?.isDescending != fields[0].isDescending
        let shared = zip(fields, indexFields).prefix { wanted, given in
            wanted.name == given.name && wanted.keepsOrder && given.keepsOrder
                && (wanted.isDescending != given.isDescending) == isReversed
        }
        return (shared.count, isReversed && !shared.isEmpty)
    }

    /// What an entry for the row starts with, in an index that has the first `fieldCount` fields of this order.
    func indexKey(of rank: RowRank, fieldCount: Int) -> IndexKey {
        var joined = IndexKey()
        for (position, field) in fields.prefix(fieldCount).enumerated() {
            let key =
                if position < rank.sortValues.count {
                    IndexKey(rank.sortValues[position])
                } else if field.kind == .rowKey {
                    IndexKey(rowKey: rank.key)
                } else {
                    IndexKey(rank.createdAt)
                }
            joined += key.inverted(if: field.isDescending)
            // Entries whose strings are cut at the same text are in no useful order among themselves.
            if key.isCut { break }
        }
        return joined
    }
}
