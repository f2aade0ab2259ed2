import ParseCore

/// What a `Range` header selects of a resource, by RFC 9110, section 14.
package enum ByteRange: Equatable, Sendable {
    /// The header is ignored, as it may be if it is malformed or lists several ranges.
    case whole
    case part(Range<Int>)
    case unsatisfiable

    package init(header: String, size: Int) {
        let bounds = header.lowercased().after("bytes=")?.trimmed.splitBytes(at: "-") ?? []
        guard bounds.count == 2, bounds.allSatisfy({ $0.utf8.allSatisfy(\.isDigit) }) else {
            self = .whole
            return
        }
        // A number that is too large for an `Int` lies past the end like any other.
        let numbers = bounds.map { $0.isEmpty ? nil : Int($0) ?? .max }
        self = Self.selecting(first: numbers[0], last: numbers[1], size: size)
    }

    private static func selecting(first: Int?, last: Int?, size: Int) -> ByteRange {
        guard let first else {
            guard let suffixLength = last, size > 0 else { return .whole }
            return suffixLength == 0 ? .unsatisfiable : .part(max(size - suffixLength, 0)..<size)
        }
        guard first <= last ?? .max else { return .whole }
        guard first < size else { return .unsatisfiable }
        return .part(first..<min(last ?? .max, size - 1) + 1)
    }
}
