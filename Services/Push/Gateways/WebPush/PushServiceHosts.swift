import HTTP
import ParseCore

/// The hosts to which a subscription may lead. No other is ever contacted.
struct PushServiceHosts: Sendable {
    /// How the list covers a host.
    struct Listing: Equatable {
        /// The list's name for the push service, which all of its hosts share.
        let service: String
        /// Whether only `*.` covers it, so that a stranger can have made its name up.
        var isByWildcard = false
        /// Whether the service's browsers normally use it. Another may have only strangers' subscriptions.
        var isMainHost = false
    }

    private struct Entry {
        let name: String
        /// For a wildcard, with its leading dot.
        let host: String
        let port: Int

        var isWildcard: Bool { host.hasPrefix(".") }
    }

    static let windows = "*.notify.windows.com"
    private static let google = "fcm.googleapis.com"
    private static let otherGoogleHosts = ["android.googleapis.com", "jmt17.google.com"]

    /// The push services of Chrome, Firefox, Safari and Edge.
    static let standardNames =
        [google] + otherGoogleHosts + [
            "updates.push.services.mozilla.com", "web.push.apple.com", "*.push.apple.com", windows,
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
            entries.append(
                Entry(name: name, host: domain == nil ? address.host : ".\(address.host)", port: address.port))
        }
    }

    /// Nil if the address is not to be contacted.
    func listing(of address: HTTPSAddress) -> Listing? {
        guard !address.host.hasPrefix(".") else { return nil }
        if let entry = entries.first(where: { $0.port == address.port && $0.host == address.host }) {
            let isMainHost = !Self.otherGoogleHosts.contains(entry.host)
            return Listing(service: isMainHost ? entry.name : Self.google, isMainHost: isMainHost)
        }
        let wildcard = entries.first { $0.isWildcard && $0.port == address.port && address.host.hasSuffix($0.host) }
        return wildcard.map { Listing(service: $0.name, isByWildcard: true) }
    }
}
