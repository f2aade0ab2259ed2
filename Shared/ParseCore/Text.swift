// Parse compares text by its bytes. Swift's and Foundation's own searching and splitting go by whole characters, so a
// combining mark after a separator would hide the separator from them.
extension String {
    /// `==` takes "é" and "e" plus a combining accent for one text; this does not.
    package func hasSameBytes(as other: String) -> Bool {
        guard utf8.count == other.utf8.count, self == other else { return false }
        // ASCII has only one spelling. This shortcut is for the server, since iOS 17 does not have `utf8Span`.
        #if os(Linux)
            if utf8Span.isKnownASCII && other.utf8Span.isKnownASCII { return true }
        #endif
        return utf8.elementsEqual(other.utf8)
    }

    /// The standard library's `utf8.contains` does the same, but takes four times as long on a header's short text.
    package func containsBytes(of part: String) -> Bool {
        part.isEmpty || utf8.indices.contains { utf8[$0...].starts(with: part.utf8) }
    }

    /// What follows `start`; nil if the text does not begin with that.
    package func after(_ start: String) -> String? {
        utf8.starts(with: start.utf8) ? String(decoding: utf8.dropFirst(start.utf8.count), as: UTF8.self) : nil
    }

    package func sortsByBytes(before other: String) -> Bool { utf8.lexicographicallyPrecedes(other.utf8) }

    /// Splits at an ASCII character, even where a combining mark follows it.
    package func splitBytes(at separator: Unicode.Scalar, maxSplits: Int = .max) -> [String] {
        guard utf8.contains(UInt8(ascii: separator)) else { return [self] }
        return utf8.split(separator: UInt8(ascii: separator), maxSplits: maxSplits, omittingEmptySubsequences: false)
            .map { String(decoding: $0, as: UTF8.self) }
    }

    /// The text without white space at either end.
    package var trimmed: String {
        let rest = drop(while: \.isWhitespace)
        return String(rest[..<(rest.lastIndex { !$0.isWhitespace }.map(rest.index(after:)) ?? rest.startIndex)])
    }

    /// Escapes every byte that could have a meaning in some part of a URL.
    ///
    /// - Parameter kept: Further characters to leave as they are.
    package func percentEncoded(keeping kept: String = "") -> String {
        func isKept(_ byte: UInt8) -> Bool {
            byte.isLetter || byte.isDigit || "-._~".utf8.contains(byte) || kept.utf8.contains(byte)
        }
        func hexDigit(_ number: UInt8) -> UInt8 { number < 10 ? 0x30 + number : 0x37 + number }
        guard !utf8.allSatisfy(isKept) else { return self }
        var encoded: [UInt8] = []
        encoded.reserveCapacity(3 * utf8.count)
        for byte in utf8 {
            if isKept(byte) {
                encoded.append(byte)
            } else {
                encoded.append(UInt8(ascii: "%"))
                encoded.append(hexDigit(byte >> 4))
                encoded.append(hexDigit(byte & 0x0F))
            }
        }
        return String(decoding: encoded, as: UTF8.self)
    }

    /// The text in quotes and cut short, for an error message that repeats what a caller sent.
    package var quoted: String {
        let start = String(String.UnicodeScalarView(unicodeScalars.prefix(80)))
        return JSON.string(start.utf8.count < utf8.count ? start + "…" : start).text
    }
}

extension UInt8 {
    @inlinable package var isDigit: Bool { (0x30...0x39).contains(self) }
    @inlinable package var isLetter: Bool { (0x61...0x7A).contains(self | 0x20) }

    @inlinable package var hexValue: UInt8? {
        isDigit ? self - 0x30 : (0x61...0x66).contains(self | 0x20) ? (self | 0x20) - 0x57 : nil
    }
}
