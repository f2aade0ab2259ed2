import FoundationEssentials

extension [UInt8] {
    /// Bytes from the system's secure generator.
    package init(randomCount count: Int) { self = (0..<count).map { _ in UInt8.random(in: 0...255) } }

    /// Padded base64, in the standard alphabet.
    package var standardBase64: String { Data(self).base64EncodedString() }

    /// Two lower-case hexadecimal digits for each byte.
    package var hex: String { map { ($0 < 0x10 ? "0" : "") + String($0, radix: 16) }.joined() }

    package var base64: String { Data(self).base64EncodedString() }

    /// Unpadded base64url, as in a JSON Web Token.
    package var base64URL: String {
        let digits = Data(self).base64EncodedData().prefix { $0 != UInt8(ascii: "=") }.map {
            $0 == UInt8(ascii: "+") ? UInt8(ascii: "-") : $0 == UInt8(ascii: "/") ? UInt8(ascii: "_") : $0
        }
        return String(decoding: digits, as: UTF8.self)
    }

    /// Reads base64 in either alphabet, padded or not. Foundation reads only the padded standard form.
    package init?(base64 text: String) {
        let padding = UInt8(ascii: "=")
        var digits = text.utf8.map {
            $0 == UInt8(ascii: "-") ? UInt8(ascii: "+") : $0 == UInt8(ascii: "_") ? UInt8(ascii: "/") : $0
        }
        while digits.last == padding { digits.removeLast() }
        guard !digits.contains(padding) else { return nil }
        digits += repeatElement(padding, count: (4 - digits.count % 4) % 4)
        guard let data = Data(base64Encoded: Data(digits)) else { return nil }
        self.init(data)
    }
}
