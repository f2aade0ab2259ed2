/// Whole numbers of up to 64 bits, signed or not, stay exact. Apps use them for ids, and a `Double` holds only 53.
extension JSON {
    /// One that is past 64 bits becomes the nearest `Double`.
    package init(_ integer: some BinaryInteger) {
        let nearest = Double(integer)
        guard abs(nearest) >= 0x1p53, let exact = ExactInteger(exactly: integer) else {
            self = .number(nearest)
            return
        }
        self.init(exact)
    }

    private init(_ integer: ExactInteger) {
        let nearest = integer.nearestDouble
        self = ExactInteger(exactly: nearest) == integer ? .number(nearest) : .largeInteger(integer)
    }

    /// The exact number, if it is whole and has up to 64 bits.
    package var integer: ExactInteger? {
        switch self {
        case .largeInteger(let value): value
        case .number(let value): ExactInteger(exactly: value)
        default: nil
        }
    }

    /// The sum of two numbers. Nil if it overflows, or if a 64-bit integer would be rounded.
    package func adding(_ other: JSON) -> JSON? {
        if let left = integer, let right = other.integer { return left.adding(right).map { JSON($0) } }
        guard case .number(let left) = self, case .number(let right) = other, (left + right).isFinite else {
            return nil
        }
        return .number(left + right)
    }

    /// Nil unless both are numbers.
    func numberOrder(against other: JSON) -> Order? {
        guard let left = number, let right = other.number else { return nil }
        guard left == right, self != other else { return Order(left, right) }
        // They differ, but round to the same `Double`. One that is no 64-bit integer then is 2⁶⁴, and so the greater.
        guard let exactLeft = integer else { return .after }
        guard let exactRight = other.integer else { return .before }
        return Order(exactLeft, exactRight)
    }
}
