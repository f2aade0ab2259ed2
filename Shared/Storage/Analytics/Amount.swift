import ParseCore

/// A decimal number from an event's dimension, such as a price, or a sum of those.
///
/// It is a whole number of trillionths, so 0.1 + 0.2 is 0.3, and a sum does not depend on the order of its terms.
package struct Amount: Sendable, Hashable, Comparable, CustomStringConvertible {
    package static let zero = Amount(units: 0)

    /// Further decimal places are rounded away.
    private static let decimalPlaces = 12
    private static let unitsInOne: Int128 = 1_000_000_000_000
    /// An event's value has at most so many digits before its point. Any 64-bit integer fits.
    private static let maxWholeDigits = 20
    /// A sum has at most so many.
    private static let maxWholeDigitsOfSum = 26
    private static let maxUnits: Int128 = 99_999_999_999_999_999_999_999_999_999_999_999_999

    private let units: Int128

    private init(units: Int128) { self.units = min(max(units, -Self.maxUnits), Self.maxUnits) }

    /// Reads a dimension's value, such as `19.99`, `-5`, `.5` or `1e-3`. Nil if it is anything else, such as `1,299`,
    /// `$5` or `NaN`, or if it has over 20 digits before its point.
    package init?(_ text: String) { self.init(text, maxWholeDigits: Self.maxWholeDigits) }

    /// Reads a sum back from its `description`.
    package init?(stored text: String) { self.init(text, maxWholeDigits: Self.maxWholeDigitsOfSum) }

    private init?(_ text: String, maxWholeDigits: Int) {
        guard let number = DecimalText(text) else { return nil }
        guard number.digits.isEmpty || number.wholeDigits <= maxWholeDigits else { return nil }
        let keptDigits = number.digits.isEmpty ? 0 : number.wholeDigits + Self.decimalPlaces
        var units: Int128 = 0
        for place in 0..<max(keptDigits, 0) {
            units = units * 10 + Int128(place < number.digits.count ? number.digits[place] : 0)
        }
        if number.digits.indices.contains(keptDigits), number.digits[keptDigits] >= 5 { units += 1 }
        self.init(units: number.isNegative ? -units : units)
    }

    /// The nearest `Double`.
    package var double: Double { Double(description) ?? 0 }

    /// A number that prints as this one does, if that has up to 15 digits or is a 64-bit integer.
    package var json: JSON { units % Self.unitsInOne == 0 ? JSON(units / Self.unitsInOne) : .number(double) }

    package var description: String {
        let (whole, fraction) = abs(units).quotientAndRemainder(dividingBy: Self.unitsInOne)
        // Adding one keeps the fraction's leading zeros.
        var places = String(fraction + Self.unitsInOne).dropFirst()
        while places.last == "0" { places.removeLast() }
        return (units < 0 ? "-" : "") + String(whole) + (places.isEmpty ? "" : "." + places)
    }

    /// Rounded to twelve places. Nil unless `count` is above zero.
    package func divided(by count: Int) -> Amount? {
        guard count > 0 else { return nil }
        return Amount(units: (units + units.signum() * Int128(count / 2)) / Int128(count))
    }

    /// Stops at 10²⁶ where it would overflow.
    package static func + (left: Amount, right: Amount) -> Amount {
        let (sum, overflows) = left.units.addingReportingOverflow(right.units)
        return Amount(units: overflows ? left.units.signum() * maxUnits : sum)
    }

    /// Stops at 10²⁶ where it would overflow.
    package static func * (amount: Amount, count: Int) -> Amount {
        let (product, overflows) = amount.units.multipliedReportingOverflow(by: Int128(count))
        return Amount(units: overflows ? amount.units.signum() * Int128(count.signum()) * maxUnits : product)
    }

    package static func += (sum: inout Amount, amount: Amount) { sum = sum + amount }
    package static func - (left: Amount, right: Amount) -> Amount { left + right * -1 }
    package static func < (left: Amount, right: Amount) -> Bool { left.units < right.units }
}

/// The parts of a number in decimal or scientific notation.
private struct DecimalText {
    let isNegative: Bool
    /// From the first that is not zero.
    private(set) var digits: [UInt8] = []
    /// How many of the digits stand before the point: 2 in 19.99, and -1 in 0.05.
    private(set) var wholeDigits = 0

    init?(_ text: String) {
        var rest = text.utf8[...]
        isNegative = rest.first == UInt8(ascii: "-")
        if isNegative || rest.first == UInt8(ascii: "+") { rest.removeFirst() }
        let whole = Self.takeDigits(from: &rest)
        var fraction = whole.prefix(0)
        if rest.first == UInt8(ascii: ".") {
            rest.removeFirst()
            fraction = Self.takeDigits(from: &rest)
        }
        guard !whole.isEmpty || !fraction.isEmpty else { return nil }
        var exponent: Int16 = 0
        if let letter = rest.popFirst() {
            guard letter == UInt8(ascii: "e") || letter == UInt8(ascii: "E") else { return nil }
            guard let given = Int16(Substring(rest)) else { return nil }
            exponent = given
        }
        for part in [whole, fraction] {
            for byte in part where !digits.isEmpty || byte != UInt8(ascii: "0") {
                digits.append(byte - UInt8(ascii: "0"))
            }
        }
        wholeDigits = digits.count - fraction.count + Int(exponent)
    }

    private static func takeDigits(from text: inout Substring.UTF8View) -> Substring.UTF8View {
        let digits = text.prefix { (UInt8(ascii: "0")...UInt8(ascii: "9")).contains($0) }
        text = text[digits.endIndex...]
        return digits
    }
}
