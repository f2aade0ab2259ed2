import ParseCore

/// Some amounts, added up.
package struct AmountTotal: Sendable {
    package private(set) var count: Int
    package private(set) var sum: Amount

    package init(count: Int = 0, sum: Amount = .zero) {
        self.count = count
        self.sum = sum
    }

    /// The total of `count` events that have this value of a dimension. Nil if the value is no number.
    package init?(value: String, count: Int) {
        guard let amount = Amount(value) else { return nil }
        self.init(count: count, sum: amount * count)
    }

    package static func += (total: inout AmountTotal, more: AmountTotal) {
        total.count += more.count
        total.sum = total.sum + more.sum
    }

    package static func - (whole: AmountTotal, part: AmountTotal) -> AmountTotal {
        AmountTotal(count: whole.count - part.count, sum: whole.sum - part.sum)
    }
}
