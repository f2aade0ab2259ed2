import CCurl
import ParseCore

/// An https URL without a user name, taken apart by curl, so that the host that is checked is the one that it calls.
package struct HTTPSAddress: Sendable {
    package static let defaultPort = 443

    /// In lower case.
    package let host: String
    package let port: Int
    /// The path and the query, as they were written.
    package let target: String

    /// The scheme and the host, with the port unless that is the default.
    package var origin: String { port == Self.defaultPort ? "https://\(host)" : "https://\(host):\(port)" }

    package init?(_ text: String) {
        guard text.utf8.allSatisfy({ $0 > 0x20 && $0 < 0x7F }), let url = curl_url() else { return nil }
        defer { curl_url_cleanup(url) }
        func part(_ name: CURLUPart, flags: Int32 = 0) -> String? {
            var value: UnsafeMutablePointer<CChar>?
            guard curl_url_get(url, name, &value, UInt32(flags)) == CURLUE_OK, let value else { return nil }
            defer { curl_free(value) }
            return String(cString: value)
        }
        guard curl_url_set(url, CURLUPART_URL, text, UInt32(CURLU_PATH_AS_IS | CURLU_DISALLOW_USER)) == CURLUE_OK,
            part(CURLUPART_SCHEME) == "https", let host = part(CURLUPART_HOST), Self.isPlain(host),
            let port = part(CURLUPART_PORT, flags: CURLU_DEFAULT_PORT).flatMap({ Int($0) }),
            let path = part(CURLUPART_PATH), path.utf8.first == UInt8(ascii: "/")
        else { return nil }
        self.host = host.lowercased()
        self.port = port
        target = part(CURLUPART_QUERY).map { "\(path)?\($0)" } ?? path
    }

    /// curl decodes a host's escapes. What comes of that must mean the same when it is read again as a part of `origin`.
    private static func isPlain(_ host: String) -> Bool {
        let punctuation = host.utf8.first == UInt8(ascii: "[") ? "[:.]" : ".-_"
        return host.utf8.allSatisfy { $0.isLetter || $0.isDigit || punctuation.utf8.contains($0) }
    }
}
