/// Merges ranges of ordered indexes, such as one for each author of a timeline, into the order of a find.
///
/// It begins with a few entries of each range, and then reads on only in those whose entries come next.
struct RangeWalk: Walk {
    /// One range, with what is needed to compare its entries with those of others.
    struct Source: Sendable {
        var range: IndexEntryStore.Range
        /// How many bytes of each entry come before the fields of the order. With `Int.max`, it is read first.
        let orderOffset: Int
        let isRowKeyInverted: Bool
    }

    private struct Cursor: Sendable {
        var source: Source
        /// Read, but not given out yet.
        var entries: ArraySlice<IndexKey> = []
        var lastLimit = 0
        var hasMore = true
    }

    /// In how many fields of the order the entries are sorted.
    private let orderedFieldCount: Int
    private var cursors: [Cursor]
    /// The cursors that have an entry, by the part of it that follows the order.
    private var queue = PriorityQueue<IndexKey, Int>()
    private var hasBegun = false

    init(_ sources: [Source], orderedFieldCount: Int) {
        self.orderedFieldCount = orderedFieldCount
        cursors = sources.map { Cursor(source: $0) }
    }

    var isFinished: Bool { cursors.isEmpty || (hasBegun && queue.lowest == nil) }

    mutating func nextCandidates(in tables: any ObjectTables, limit: Int) throws -> [Int64] {
        let store = IndexEntryStore(connection: tables.schemas.connection)
        // One entry more than is given out shows where a range goes on.
        if !hasBegun, !cursors.isEmpty {
            try read(Array(cursors.indices), limit: limit / cursors.count + 2, from: store)
            for cursor in cursors.indices { enqueue(cursor) }
            hasBegun = true
        }
        var keys: [Int64] = []
        while keys.count < limit, let cursor = queue.lowest?.value {
            queue.removeLowest()
            let entry = cursors[cursor].entries.removeFirst()
            keys.append(entry.rowKey(isInverted: cursors[cursor].source.isRowKeyInverted))
            if cursors[cursor].entries.isEmpty, cursors[cursor].hasMore {
                try read([cursor], limit: min(limit - keys.count + 2, 4 * cursors[cursor].lastLimit), from: store)
            }
            enqueue(cursor)
        }
        return keys
    }

    func hasPassed(_ rank: RowRank, in order: RowOrder) -> Bool {
        guard orderedFieldCount > 0, let next = queue.lowest?.priority else { return false }
        return next.isPast(order.indexKey(of: rank, fieldCount: orderedFieldCount))
    }

    private mutating func read(_ wanted: [Int], limit: Int, from store: IndexEntryStore) throws {
        let found = try store.entries(in: wanted.map { cursors[$0].source.range }, limit: limit)
        for (cursor, entries) in zip(wanted, found) {
            cursors[cursor].entries = entries[...]
            cursors[cursor].lastLimit = limit
            cursors[cursor].hasMore = entries.count == limit
            if let last = entries.last { cursors[cursor].source.range.advance(past: last) }
        }
    }

    private mutating func enqueue(_ cursor: Int) {
        guard let entry = cursors[cursor].entries.first else { return }
        let source = cursors[cursor].source
        queue.insert(cursor, priority: entry.droppingFirst(source.orderOffset).inverted(if: source.range.isReversed))
    }
}
