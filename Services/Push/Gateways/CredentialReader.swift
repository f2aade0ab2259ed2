import Cryptography
import HTTP
import ParseCore
import Platform
import Runtime

/// Reads what all gateways' credentials have in common: files, addresses and timeouts. Its errors name the setting.
struct CredentialReader {
    private static let commonKeys: Set = ["url", "ca", "connections", "proxy", "requestTimeout"]
    /// Longer text may be a key in Base64 that was taken for a path, and must not appear in an error.
    private static let maxShownPathLength = 128

    let timeout: Duration
    /// A hash of all the files that have been read.
    private(set) var fingerprint: [UInt8] = []
    private(set) var unusedKeys: [String] = []

    init(timeout: Duration) { self.timeout = timeout }

    /// Adds to `unusedKeys` those of the entry's keys that neither this reader nor the gateway knows.
    ///
    /// - Parameter ignored: The keys that other gateways read, but this one does not.
    mutating func noteKeys(of entry: Setting, besides known: Set<String>, ignoring ignored: Set<String> = []) {
        let used = known.union(Self.commonKeys).subtracting(ignored)
        let unused = (entry.json.object?.keys ?? []).filter { !used.contains($0) }
        unusedKeys += unused.map { "\(entry.name).\($0)" }
    }

    /// Parses a file, or PEM text that stands in the setting itself.
    mutating func load<Value>(_ setting: Setting, _ parse: ([UInt8]) throws -> Value) throws -> Value {
        let text = try setting.text()
        let isInline = text.containsBytes(of: "-----BEGIN")
        let source = isInline ? "the text given" : try Self.path(in: setting)
        var bytes = Array(text.utf8)
        do {
            if !isInline { bytes = try Files.read(source) }
            fingerprint = Digest.sha256(fingerprint + bytes)
            return try parse(bytes)
        } catch let error as SystemError {
            throw Command.Failure("\(setting.name): \(error)")
        } catch {
            let cause = bytes.isUTF16 ? "it is in UTF-16. Save it as UTF-8" : "\(error)"
            throw Command.Failure("\(setting.name): Cannot use \(source): \(cause).")
        }
    }

    /// A relative path starts at the settings file or else, as Parse Server's do, at the working directory.
    private static func path(in setting: Setting) throws -> String {
        let text = try setting.text()
        let path = try setting.path()
        if let found = [path, text].first(where: Files.exists) { return found }
        guard text.utf8.count <= maxShownPathLength || Files.exists(Files.folder(of: path)) && text.contains(".") else {
            throw Command.Failure("\(setting.name) is neither the path of a file nor PEM text with its BEGIN line.")
        }
        return path
    }

    mutating func endpoint(of entry: Setting, origin: String) throws -> Endpoint {
        let ownTimeout = try entry["requestTimeout"].map { Duration.milliseconds(try $0.integer(in: 10...600_000)) }
        var endpoint = Endpoint(origin: origin, timeout: ownTimeout ?? timeout)
        endpoint.proxy = try entry["proxy"].map { proxy in
            if let url = proxy.json.string, Self.isURL(url) { return url }
            return "http://\(try proxy.required("host").text()):\(try proxy.required("port").integer(in: 1...65_535))"
        }
        let authorities = try (entry.nonEmpty("ca")?.items ?? []).map { setting in
            try load(setting) { bytes in
                guard String(decoding: bytes, as: UTF8.self).containsBytes(of: "BEGIN CERTIFICATE") else {
                    throw CryptographyError("it holds no PEM certificate")
                }
                return bytes
            }
        }
        if !authorities.isEmpty { endpoint.trustedCertificates = Array(authorities.joined(separator: "\n".utf8)) }
        return endpoint
    }

    func connections(of entry: Setting) throws -> Int { try entry["connections"]?.integer(in: 1...64) ?? 3 }

    static func origin(_ url: Setting) throws -> String {
        var origin = try url.text()
        while origin.hasSuffix("/") { origin.removeLast() }
        guard isURL(origin) else { throw url.invalid(expected: "an https:// address") }
        return origin
    }

    static func isURL(_ text: String) -> Bool {
        (text.hasPrefix("https://") || text.hasPrefix("http://")) && text.utf8.allSatisfy { $0 > 0x20 }
    }
}

extension Setting {
    /// Parse Server's guide shows an entry with every key, and the unused ones as empty strings.
    func nonEmpty(_ key: String) -> Setting? { json[key] == "" ? nil : self[key] }
}

extension PrivateKey {
    /// PEM text that has come through an environment variable often has a backslash and an `n` for each line break.
    static func reading(pem bytes: [UInt8], passphrase: String = "") throws(CryptographyError) -> PrivateKey {
        let lines = String(decoding: bytes, as: UTF8.self).splitBytes(at: "\\").map { $0.after("n") ?? $0 }
        return try PrivateKey(pem: Array(lines.joined(separator: "\n").utf8), passphrase: passphrase)
    }
}
