import COpenSSL

/// Cryptographic hashes, and the safe comparison of secrets.
package enum Digest {
    /// Looked up once: `EVP_sha256()` makes OpenSSL search its providers on every use. It is never changed.
    nonisolated(unsafe) private static let sha256Algorithm = EVP_MD_fetch(nil, "SHA256", nil)
    nonisolated(unsafe) private static let md5Algorithm = EVP_MD_fetch(nil, "MD5", nil)
    nonisolated(unsafe) private static let sha1Algorithm = EVP_MD_fetch(nil, "SHA1", nil)

    package static func sha256(_ bytes: [UInt8]) -> [UInt8] { digest(bytes, with: sha256Algorithm) }

    /// For Parse's `pushHash`, which identifies a text and protects nothing.
    package static func md5(_ bytes: [UInt8]) -> [UInt8] { digest(bytes, with: md5Algorithm) }

    /// For the WebSocket handshake, where it protects nothing.
    package static func sha1(_ bytes: [UInt8]) -> [UInt8] { digest(bytes, with: sha1Algorithm) }

    package static func hmacSHA256(_ message: [UInt8], key: [UInt8]) -> [UInt8] {
        var output = [UInt8](repeating: 0, count: Int(EVP_MD_get_size(sha256Algorithm)))
        HMAC(sha256Algorithm, key, Int32(clamping: key.count), message, message.count, &output, nil)
        return output
    }

    /// Compares secrets in a time that does not show how much of them matches.
    package static func areEqual(_ left: [UInt8], _ right: [UInt8]) -> Bool {
        left.count == right.count && CRYPTO_memcmp(left, right, left.count) == 0
    }

    private static func digest(_ bytes: [UInt8], with algorithm: OpaquePointer?) -> [UInt8] {
        var output = [UInt8](repeating: 0, count: Int(EVP_MD_get_size(algorithm)))
        EVP_Digest(bytes, bytes.count, &output, nil, algorithm, nil)
        return output
    }
}
