import ParseCore

/// A JSON Web Token in its compact form.
package struct WebToken: Sendable {
    package let header: JSON
    package let claims: JSON
    private let signedPart: [UInt8]
    private let signature: [UInt8]

    package static func sign(_ claims: JSON, with key: PrivateKey, keyId: String?, type: String? = nil)
        throws(CryptographyError) -> String
    {
        guard let algorithm = key.algorithm else { throw CryptographyError("the key is neither P-256 nor RSA") }
        var header: JSONObject = ["alg": .string(algorithm.rawValue)]
        header["kid"] = keyId.map(JSON.string)
        header["typ"] = type.map(JSON.string)
        let signedPart = "\(JSON.object(header).bytes.base64URL).\(claims.bytes.base64URL)"
        return "\(signedPart).\(try key.sign(Array(signedPart.utf8)).base64URL)"
    }

    /// Takes a token apart without checking its signature.
    package init?(parsing text: String) {
        let texts = text.splitBytes(at: ".")
        let parts = texts.compactMap { [UInt8](base64: $0) }
        guard parts.count == 3, parts.map(\.base64URL) == texts,
            let header = try? JSON(parsing: parts[0]), let claims = try? JSON(parsing: parts[1])
        else { return nil }
        self.header = header
        self.claims = claims
        signedPart = Array("\(texts[0]).\(texts[1])".utf8)
        signature = parts[2]
    }

    /// Only RS256 counts, so a token cannot choose a weaker way to be checked.
    package func isSigned(by key: RSAPublicKey) -> Bool {
        header["alg"] == "RS256" && key.hasSigned(signedPart, signature: signature)
    }

    package func isSigned(by key: PrivateKey) -> Bool {
        header["alg"]?.string == key.algorithm?.rawValue && key.hasSigned(signedPart, signature: signature)
    }
}
