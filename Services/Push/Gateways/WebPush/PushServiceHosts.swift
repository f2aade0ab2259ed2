import HTTP
import ParseCore

/// The hosts to which a subscription may lead. No other is ever contacted.
struct PushServiceHosts: Sendable {
    /// How the list covers a host.
    enum Listing {
        case byName
        /// Only `*.` covers it, so a stranger can have made its name up.
        case byWildcard
    }

    private struct Entry {
        /// For a wildcard, with its leading dot.
        let host: String
        let port: Int

        var isWildcard: Bool { host.hasPrefix(".") }
    }

    /// The push services of Chrome, Firefox, Safari and Edge.
    static let standardNames = [
        "fcm.googleapis.com", "android.googleapis.com", "jmt17.google.com", "updates.push.services.mozilla.com",
        "web.push.apple.com", "*.push.apple.com", "*.notify.windows.com",
    ]

    let names: [String]
    private var entries: [Entry] = []

    /// Fails unless each name is a host or `*.` and a domain, with or without a port.
    init?(_ names: [String]) {
        self.names = names
        for name in names {
            let domain = name.after("*.")
            guard !name.utf8.contains(where: "/?#".utf8.contains),
                let address = HTTPSAddress("https://\(domain ?? name)"), !address.host.hasPrefix(".")
            else { return nil }
            entries.append(Entry(host: domain == nil ? address.host : ".\(address.host)", port: address.port))
        }
    }

    /// Nil if the address is not to be contacted.
    func listing(of address: HTTPSAddress) -> Listing? {
        guard !address.host.hasPrefix(".") else { return nil }
        if entries.contains(where: { $0.port == address.port && $0.host == address.host }) { return .byName }
        let isCovered = entries.contains { $0.isWildcard && $0.port == address.port && address.host.hasSuffix($0.host) }
        return isCovered ? .byWildcard : nil
    }
}
