import COpenSSL
import ParseCore

/// An RSA key with which another party's signatures are checked.
package final class RSAPublicKey: @unchecked Sendable {  // OpenSSL lets threads share a key that none of them changes.
    private static let minBits: Int32 = 2048

    private let handle: OpaquePointer

    /// Reads a JSON Web Key. Returns nil unless it is an RSA key that is long enough to be trusted.
    package init?(webKey: JSON) {
        guard webKey["kty"] == "RSA", let modulus = webKey["n"]?.string.flatMap([UInt8].init(base64:)),
            let exponent = webKey["e"]?.string.flatMap([UInt8].init(base64:)),
            let handle = EVP_PKEY_rsa_public(
                modulus, Int32(clamping: modulus.count), exponent, Int32(clamping: exponent.count))
        else {
            ERR_clear_error()
            return nil
        }
        self.handle = handle
        guard EVP_PKEY_get_bits(handle) >= Self.minBits else { return nil }
    }

    deinit { EVP_PKEY_free(handle) }

    func hasSigned(_ message: [UInt8], signature: [UInt8]) -> Bool {
        isValidSignature(signature, of: message, key: handle)
    }
}

/// Checks a signature over the message's SHA-256.
func isValidSignature(_ signature: [UInt8], of message: [UInt8], key: OpaquePointer) -> Bool {
    let context = EVP_MD_CTX_new()
    defer {
        EVP_MD_CTX_free(context)
        ERR_clear_error()
    }
    return EVP_DigestVerifyInit(context, nil, EVP_sha256(), nil, key) == 1
        && EVP_DigestVerify(context, signature, signature.count, message, message.count) == 1
}
