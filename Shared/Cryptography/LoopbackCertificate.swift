import COpenSSL

/// A self-signed TLS certificate for 127.0.0.1 and localhost. A client trusts it by naming it as its CA file.
package struct LoopbackCertificate: Sendable {
    private static let day = 86_400
    private static let extensions = [
        (NID_basic_constraints, "critical,CA:FALSE"),  // Trusting it must not let its key vouch for other hosts.
        (NID_key_usage, "critical,digitalSignature"),
        (NID_ext_key_usage, "serverAuth"),
        (NID_subject_alt_name, "IP:127.0.0.1,DNS:localhost"),
    ]

    package let pem: [UInt8]

    package init(name: String, key: PrivateKey) throws(CryptographyError) {
        guard let certificate = X509_new() else { throw CryptographyError("OpenSSL could not start a certificate") }
        defer { X509_free(certificate) }
        let subject = X509_get_subject_name(certificate)
        guard X509_set_version(certificate, Int(X509_VERSION_3)) == 1,
            ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), .random(in: 1 ... .max)) == 1,
            X509_NAME_add_entry_by_NID(subject, NID_commonName, MBSTRING_UTF8, name, -1, -1, 0) == 1,
            X509_set_issuer_name(certificate, subject) == 1,
            X509_gmtime_adj(X509_getm_notBefore(certificate), -Self.day) != nil,
            X509_gmtime_adj(X509_getm_notAfter(certificate), 365 * Self.day) != nil,
            X509_set_pubkey(certificate, key.handle) == 1,
            Self.extensions.allSatisfy({ Self.addExtension($0, value: $1, to: certificate) }),
            X509_sign(certificate, key.handle, EVP_sha256()) > 0
        else { throw CryptographyError("OpenSSL could not make a certificate") }
        pem = MemoryStream.writing { PEM_write_bio_X509($0, certificate) }
    }

    private static func addExtension(_ id: Int32, value: String, to certificate: OpaquePointer) -> Bool {
        guard let item = X509V3_EXT_nconf_nid(nil, nil, id, value) else { return false }
        defer { X509_EXTENSION_free(item) }
        return X509_add_ext(certificate, item, -1) == 1
    }
}
