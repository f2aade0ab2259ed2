/// A whole number from `Int64.min` to `UInt64.max`. `Int128` would hold those too, but iOS 17 does not have it.
package enum ExactInteger: Hashable, Comparable, Sendable, CustomStringConvertible {
    case negative(Int64)
    case nonNegative(UInt64)

    init?(exactly integer: some BinaryInteger) {
        guard let exact = UInt64(exactly: integer).map(Self.nonNegative) ?? Int64(exactly: integer).map(Self.negative)
        else { return nil }
        self = exact
    }

    init?(exactly number: Double) {
        guard let exact = UInt64(exactly: number).map(Self.nonNegative) ?? Int64(exactly: number).map(Self.negative)
        else { return nil }
        self = exact
    }

    package var nearestDouble: Double {
        switch self {
        case .negative(let value): Double(value)
        case .nonNegative(let value): Double(value)
        }
    }

    package var description: String {
        switch self {
        case .negative(let value): value.description
        case .nonNegative(let value): value.description
        }
    }

    /// Nil if the sum is outside the range.
    func adding(_ other: ExactInteger) -> ExactInteger? {
        switch (self, other) {
        case (.negative(let left), .negative(let right)):
            let (sum, overflows) = left.addingReportingOverflow(right)
            return overflows ? nil : .negative(sum)
        case (.nonNegative(let left), .nonNegative(let right)):
            let (sum, overflows) = left.addingReportingOverflow(right)
            return overflows ? nil : .nonNegative(sum)
        case (.negative(let below), .nonNegative(let above)), (.nonNegative(let above), .negative(let below)):
            return above >= below.magnitude ? .nonNegative(above - below.magnitude) : .negative(below + Int64(above))
        }
    }
}
