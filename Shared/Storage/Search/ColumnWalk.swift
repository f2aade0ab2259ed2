import ParseCore

/// Walks rows by `createdAt` or `objectId`, by which every class's table is indexed itself.
struct ColumnWalk: Walk {
    /// The raw value is the field's name.
    enum Column: String, CaseIterable, Sendable {
        case creation = "createdAt"
        case objectId
    }

    private let parseClass: ParseClass
    let column: Column
    /// In how many fields of the order its rows are sorted.
    let orderedFieldCount: Int
    private let isDescending: Bool
    /// The value and the key of the next row, or something before them.
    private var start: (value: SQLValue, key: Int64)
    private let end: SQLValue
    /// The next row's place in the order; nil before the first page.
    private var next: IndexKey?
    private(set) var isFinished = false

    /// - Parameter limits: Conditions on the field, which all hold for every match.
    init(_ column: Column, of parseClass: ParseClass, limits: [Condition], order: RowOrder?) {
        let field = SortField(name: column.rawValue, kind: .scalar, isDescending: false)
        let overlap = order?.overlap(with: column == .creation ? [field, .rowKey(isDescending: false)] : [field])
        self.parseClass = parseClass
        self.column = column
        orderedFieldCount = overlap?.fieldCount ?? 0
        isDescending = overlap?.isReversed ?? false
        let (lowest, highest) = column == .creation ? Self.times(within: limits) : Self.ids(within: limits)
        start = isDescending ? (highest, .max) : (lowest, 0)
        end = isDescending ? lowest : highest
    }

    mutating func nextCandidates(in tables: any ObjectTables, limit: Int) throws -> [Int64] {
        let store = tables.objects(parseClass)
        var rows: [(value: SQLValue, key: Int64)] = []
        for query in queries(on: try store.table.name, dialect: store.connection.dialect) where rows.count <= limit {
            rows += try store.connection.rows("\(query) LIMIT \(limit + 1 - rows.count)") { [column] row in
                let value = column == .creation ? row.int64(at: 0).sqlValue : row.bytes(at: 0).sqlValue
                return (value: value, key: row.int64(at: 1))
            }
        }
        isFinished = rows.count <= limit
        if !isFinished {
            start = rows[limit]
            next = Self.indexKey(of: rows[limit].value, rowKey: rows[limit].key).inverted(if: isDescending)
        }
        return rows.prefix(limit).map(\.key)
    }

    func hasPassed(_ rank: RowRank, in order: RowOrder) -> Bool {
        guard orderedFieldCount > 0, let next else { return false }
        return next.isPast(order.indexKey(of: rank, fieldCount: orderedFieldCount))
    }

    /// Their results, one after the other, are the rows from `start` on.
    private func queries(on table: SQL, dialect: Dialect) -> [SQL] {
        let beyond: SQL = isDescending ? "<" : ">"
        let before: SQL = isDescending ? ">" : "<"
        let direction: SQL = isDescending ? "DESC" : "ASC"
        guard column == .creation else {
            let range: SQL = "object_id \(beyond)= \(start.value) AND object_id \(before)= \(end)"
            return ["SELECT object_id, id FROM \(table) WHERE \(range) ORDER BY object_id \(direction)"]
        }
        // SQLite would seek by the time alone, and so pass again over all rows of an import that share one.
        let starts: [SQL] =
            dialect.hasArrays || next == nil
            ? ["(created_at, id) \(beyond)= (\(start.value), \(start.key)) AND created_at \(before)= \(end)"]
            : [
                "created_at = \(start.value) AND id \(beyond)= \(start.key)",
                "created_at \(beyond) \(start.value) AND created_at \(before)= \(end)",
            ]
        return starts.map {
            "SELECT created_at, id FROM \(table) WHERE \($0) ORDER BY created_at \(direction), id \(direction)"
        }
    }

    private static func indexKey(of value: SQLValue, rowKey: Int64) -> IndexKey {
        switch value {
        case .integer(let time): IndexKey(Timestamp(milliseconds: time)) + IndexKey(rowKey: rowKey)
        case .bytes(let id): IndexKey(JSON.string(String(decoding: id, as: UTF8.self)))
        case .null, .array: IndexKey()
        }
    }

    private static func times(within limits: [Condition]) -> (lowest: SQLValue, highest: SQLValue) {
        var lowest = Int64.min
        var highest = Int64.max
        for case .compares(let comparison, let bound) in limits {
            guard let time = bound.date?.milliseconds else { continue }
            switch comparison {
            case .greater: lowest = max(lowest, time + 1)
            case .greaterOrEqual: lowest = max(lowest, time)
            case .less: highest = min(highest, time - 1)
            case .lessOrEqual: highest = min(highest, time)
            case .equal, .notEqual: break
            }
        }
        return (lowest.sqlValue, highest.sqlValue)
    }

    /// No byte of UTF-8 is 0xFF, so that closes a range.
    private static func ids(within limits: [Condition]) -> (lowest: SQLValue, highest: SQLValue) {
        var lowest = IndexKey()
        var highest = IndexKey(bytes: [0xFF])
        for limit in limits {
            if case .compares(let comparison, .string(let text)) = limit {
                let bound = IndexKey(bytes: Array(text.utf8))
                if comparison.setsLowerBound { lowest = max(lowest, bound) } else { highest = min(highest, bound) }
            } else if case .matches(let pattern) = limit, let prefix = pattern.literalPrefix {
                lowest = max(lowest, IndexKey(bytes: Array(prefix.utf8)))
                highest = min(highest, IndexKey(bytes: Array(prefix.utf8) + [0xFF]))
            }
        }
        return (lowest.sqlValue, highest.sqlValue)
    }
}
