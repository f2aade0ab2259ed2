/// One way to go through rows, which comes to every row that a filter can match. It can be continued in another
/// transaction. What it gives are only **candidates**, of which the filter decides, and it may give one several times.
protocol Walk: Sendable {
    var isFinished: Bool { get }
    /// Whether the candidates that it has just given are known to match.
    var isExact: Bool { get }

    /// The keys of up to `limit` further candidates. There may be none before the end.
    mutating func nextCandidates(in tables: any ObjectTables, limit: Int) throws -> [Int64]

    /// Whether every candidate that it has yet to give sorts after that row.
    func hasPassed(_ rank: RowRank, in order: RowOrder) -> Bool
}

extension Walk {
    var isExact: Bool { false }
}

/// The walks for the branches of an `$or`, one after the other.
struct UnionWalk: Walk {
    private var unfinished: ArraySlice<any Walk>

    init(_ walks: [any Walk]) { unfinished = walks.filter { !$0.isFinished }[...] }

    var isFinished: Bool { unfinished.isEmpty }

    mutating func nextCandidates(in tables: any ObjectTables, limit: Int) throws -> [Int64] {
        var keys: [Int64] = []
        while keys.count < limit, !isFinished {
            keys += try unfinished[unfinished.startIndex].nextCandidates(in: tables, limit: limit - keys.count)
            guard unfinished[unfinished.startIndex].isFinished else { break }
            unfinished.removeFirst()
        }
        return keys
    }

    func hasPassed(_ rank: RowRank, in order: RowOrder) -> Bool { false }
}
