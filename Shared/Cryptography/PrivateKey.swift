import COpenSSL

/// A P-256 or RSA key that makes and checks the signatures of JSON Web Tokens.
package final class PrivateKey: @unchecked Sendable {  // OpenSSL lets threads share a key that none of them changes.
    package enum Algorithm: String, Sendable {
        case es256 = "ES256"
        case rs256 = "RS256"
    }

    private static let coordinateSize = 32

    let handle: OpaquePointer

    init(taking handle: OpaquePointer) { self.handle = handle }

    package convenience init(pem: [UInt8], passphrase: String = "") throws(CryptographyError) {
        // Given a passphrase, even an empty one, OpenSSL never stops to prompt on the terminal.
        let handle = passphrase.withCString { passphrase in
            MemoryStream.reading(pem) { PEM_read_bio_PrivateKey($0, nil, nil, .init(mutating: passphrase)) }
        }
        guard let handle else { throw CryptographyError("it holds no PEM private key, or the passphrase is wrong") }
        self.init(taking: handle)
    }

    package convenience init(generating algorithm: Algorithm) throws(CryptographyError) {
        guard let handle = algorithm == .es256 ? EVP_PKEY_generate_p256() : EVP_PKEY_generate_rsa(2048) else {
            throw CryptographyError("OpenSSL could not make an \(algorithm.rawValue) key")
        }
        self.init(taking: handle)
    }

    deinit { EVP_PKEY_free(handle) }

    /// What the key can sign, or nil for a kind of key that no gateway takes.
    package var algorithm: Algorithm? {
        if EVP_PKEY_is_a(handle, "RSA") == 1 { return .rs256 }
        var curve = [CChar](repeating: 0, count: 64)
        EVP_PKEY_get_group_name(handle, &curve, curve.count, nil)
        return OBJ_sn2nid(curve) == NID_X9_62_prime256v1 ? .es256 : nil
    }

    /// Unencrypted PKCS#8, the form of Apple's `.p8` files.
    package var pem: [UInt8] { MemoryStream.writing { PEM_write_bio_PrivateKey($0, handle, nil, nil, 0, nil, nil) } }

    package func sign(_ message: [UInt8]) throws(CryptographyError) -> [UInt8] {
        let context = EVP_MD_CTX_new()
        defer { EVP_MD_CTX_free(context) }
        var count = Int(EVP_PKEY_get_size(handle))
        var signature = [UInt8](repeating: 0, count: count)
        guard EVP_DigestSignInit(context, nil, EVP_sha256(), nil, handle) == 1,
            EVP_DigestSign(context, &signature, &count, message, message.count) == 1
        else { throw CryptographyError("OpenSSL could not sign with the key") }
        signature.removeLast(signature.count - count)
        return algorithm == .es256 ? Self.coordinates(fromDER: signature) : signature
    }

    package func hasSigned(_ message: [UInt8], signature: [UInt8]) -> Bool {
        guard let signature = algorithm == .es256 ? Self.der(fromCoordinates: signature) : signature else {
            return false
        }
        return isValidSignature(signature, of: message, key: handle)
    }

    /// OpenSSL writes an ECDSA signature as DER; a token holds r and s side by side, each padded to 32 bytes.
    private static func coordinates(fromDER der: [UInt8]) -> [UInt8] {
        let signature = der.withUnsafeBufferPointer { buffer in
            var cursor = buffer.baseAddress
            return d2i_ECDSA_SIG(nil, &cursor, buffer.count)
        }
        defer { ECDSA_SIG_free(signature) }
        return [ECDSA_SIG_get0_r(signature), ECDSA_SIG_get0_s(signature)].flatMap { number in
            var padded = [UInt8](repeating: 0, count: coordinateSize)
            BN_bn2binpad(number, &padded, Int32(coordinateSize))
            return padded
        }
    }

    private static func der(fromCoordinates bytes: [UInt8]) -> [UInt8]? {
        guard bytes.count == 2 * coordinateSize else { return nil }
        let signature = ECDSA_SIG_new()
        defer { ECDSA_SIG_free(signature) }
        let r = BN_bin2bn(Array(bytes[..<coordinateSize]), Int32(coordinateSize), nil)
        let s = BN_bin2bn(Array(bytes[coordinateSize...]), Int32(coordinateSize), nil)
        ECDSA_SIG_set0(signature, r, s)
        var der = [UInt8](repeating: 0, count: Int(i2d_ECDSA_SIG(signature, nil)))
        der.withUnsafeMutableBufferPointer { buffer in
            var cursor = buffer.baseAddress
            i2d_ECDSA_SIG(signature, &cursor)
        }
        return der
    }
}
