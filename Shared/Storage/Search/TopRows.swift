/// Finds the first `limit` rows in an order, among all that a scanner gives.
///
/// A row's place is settled once the scanner has passed it, and then only its key is kept. Of the others it keeps the
/// sort values of those that can still be among the first. So its memory does not grow with the table.
struct TopRows: Sendable {
    /// Sorting in order to drop fewer ranks than this would cost more than it saves.
    private static let minRanksToDrop = 1024
    /// Each page pays for sorting at least so many ranks, so that sorting takes a bounded share of the time.
    private static let ranksSortedPerPage = 256
    /// Past this, the ranks that cannot be among the first are dropped however few they are.
    private static let maxBytesBeforeDrop = 4 << 20

    let order: RowOrder
    private let limit: Int
    private(set) var keys = KeyList()
    private var unsettled: [RowRank] = []
    private var sortingCredit = 0
    /// The size of the sort values that it holds.
    private(set) var heldBytes = 0

    init(order: RowOrder, limit: Int) {
        self.order = order
        self.limit = limit
    }

    var isFull: Bool { keys.count == limit }

    /// - Parameter scanner: As it is after giving these rows.
    mutating func add(_ ranks: [RowRank], from scanner: RowScanner) {
        unsettled += ranks
        heldBytes += Self.size(of: ranks)
        sortingCredit += max(Self.ranksSortedPerPage, 4 * ranks.count)
        let maySettle = scanner.isFinished || (scanner.followsOrder && sortingCredit >= unsettled.count)
        let minRanksToDrop = heldBytes > Self.maxBytesBeforeDrop ? 0 : Self.minRanksToDrop
        guard maySettle || unsettled.count / 2 > max(limit, minRanksToDrop) else { return }
        sortingCredit = 0
        unsettled.sort(by: order.sorts)
        unsettled.removeLast(max(unsettled.count - (limit - keys.count), 0))
        let settled = scanner.isFinished ? unsettled.count : countPassed(by: scanner)
        keys.append(unsettled.prefix(settled).map(\.key), upTo: limit)
        unsettled.removeFirst(settled)
        heldBytes = Self.size(of: unsettled)
    }

    private static func size(of ranks: [RowRank]) -> Int {
        ranks.reduce(0) { total, rank in rank.sortValues.reduce(total) { $0 + $1.variableSize } }
    }

    /// A binary search that begins at the end, since a scanner has mostly passed all that it has given.
    private func countPassed(by scanner: RowScanner) -> Int {
        var low = 0
        var high = unsettled.count
        var probe = high - 1
        while low < high {
            if scanner.hasPassed(unsettled[probe], in: order) { low = probe + 1 } else { high = probe }
            probe = (low + high) / 2
        }
        return low
    }
}
