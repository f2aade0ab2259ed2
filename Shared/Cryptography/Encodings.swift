import FoundationEssentials

extension [UInt8] {
    package var hex: String { map { ($0 < 0x10 ? "0" : "") + String($0, radix: 16) }.joined() }

    /// Unpadded base64url, as in a JSON Web Token.
    package var base64URL: String {
        Data(self).base64EncodedString().replacing("+", with: "-").replacing("/", with: "_").replacing("=", with: "")
    }

    /// Reads base64 in either alphabet, padded or not.
    package init?(base64 text: String) {
        let standard = text.replacing("-", with: "+").replacing("_", with: "/")
        let padding = String(repeating: "=", count: (4 - standard.utf8.count % 4) % 4)
        guard let data = Data(base64Encoded: standard + padding) else { return nil }
        self.init(data)
    }
}
