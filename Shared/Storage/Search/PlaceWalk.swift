import ParseCore

/// Walks an index of places outwards from one point.
///
/// It always takes the nearest of the cells and rows that it knows. A cell with few places is replaced by their rows,
/// and any other by its parts. So the work grows only with the logarithm of the number of places.
struct PlaceWalk: Walk {
    /// The entries of a cell that have yet to be read.
    private struct Area: Sendable {
        let cell: Cell
        /// The keys of the index's fields before the place.
        let prefix: IndexKey
        var range: IndexEntryStore.Range
    }

    private enum Item: Sendable {
        case area(Area)
        case row(Int64)
    }

    private static let entriesPerCell = 32
    private static let maxRoundsPerPage = 64
    /// In PostgreSQL, reading a few cells in vain costs less than a round trip for each.
    private static let cellsPerRoundTrip = 4

    private let index: OrderedIndex
    private let origin: Cell.Position
    private let regions: [Region]
    private let givesOrder: Bool
    /// By the lowest haversine that a place in each can have.
    private var queue = PriorityQueue<Double, Item>()

    /// - Parameter givesOrder: Whether the find's order begins with the distance from `origin`.
    init(_ index: OrderedIndex, prefixes: [IndexKey], origin: GeoPoint, regions: [Region], givesOrder: Bool) {
        self.index = index
        self.origin = origin.position
        self.regions = regions
        self.givesOrder = givesOrder
        for prefix in prefixes { enqueue(.world, prefix: prefix) }
    }

    var isFinished: Bool { queue.lowest == nil }

    mutating func nextCandidates(in tables: any ObjectTables, limit: Int) throws -> [Int64] {
        let store = IndexEntryStore(connection: tables.schemas.connection)
        var keys: [Int64] = []
        var rounds = 0
        while keys.count < limit, rounds < Self.maxRoundsPerPage, let nearest = queue.lowest?.value {
            if case .row(let key) = nearest {
                keys.append(key)
                queue.removeLowest()
            } else {
                try readNearestAreas(from: store)
                rounds += 1
            }
        }
        return keys
    }

    func hasPassed(_ rank: RowRank, in order: RowOrder) -> Bool {
        guard givesOrder, let haversine = rank.sortValues.first?.number, let next = queue.lowest else { return false }
        return next.priority > haversine
    }

    private mutating func readNearestAreas(from store: IndexEntryStore) throws {
        let maxCount = store.connection.dialect.hasArrays ? Self.cellsPerRoundTrip : 1
        var areas: [Area] = []
        while areas.count < maxCount, case .area(let area)? = queue.lowest?.value {
            areas.append(area)
            queue.removeLowest()
        }
        let found = try store.entries(in: areas.map(\.range), limit: Self.entriesPerCell)
        for (area, entries) in zip(areas, found) { replace(area, given: entries) }
    }

    /// - Parameter entries: The first of the area's.
    private mutating func replace(_ area: Area, given entries: [IndexKey]) {
        let mayHaveMore = entries.count == Self.entriesPerCell
        if mayHaveMore, !area.cell.isSmallest {
            for cell in area.cell.children { enqueue(cell, prefix: area.prefix) }
            return
        }
        for entry in entries {
            let cell = Cell(code: entry.placeCode(after: area.prefix.bytes.count))
            guard regions.allSatisfy({ $0.mayMeet(cell) }) else { continue }
            let key = entry.rowKey(isInverted: index.isRowKeyInverted)
            queue.insert(.row(key), priority: cell.minHaversine(from: origin))
        }
        guard mayHaveMore, let last = entries.last else { return }
        var rest = area
        rest.range.advance(past: last)
        // The rows that have just been read come first, so that the queue stays short however many share a place.
        queue.insert(.area(rest), priority: area.cell.minHaversine(from: origin).nextUp)
    }

    private mutating func enqueue(_ cell: Cell, prefix: IndexKey) {
        guard regions.allSatisfy({ $0.mayMeet(cell) }) else { return }
        let range = IndexEntryStore.Range(
            indexId: index.id, lower: prefix + IndexKey(place: cell.firstCode),
            upper: (prefix + IndexKey(place: cell.lastCode)).upperBound)
        queue.insert(.area(Area(cell: cell, prefix: prefix, range: range)), priority: cell.minHaversine(from: origin))
    }
}
