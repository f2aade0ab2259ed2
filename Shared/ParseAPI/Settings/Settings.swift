import HTTP
import ParseCore
import Runtime
import Storage

/// The settings that every service has. A service reads its own from `sources`.
package struct Settings: Sendable {
    package let sources: SettingSources
    package let keys: Keys
    package let host: String
    package let port: Int
    /// The segments of the mount point.
    package let mount: [String]
    package let mountPath: String
    package let database: DataLocation
    package let limits: Limits
    package let upstream: RemoteAddress?
    /// Nil unless the setting `appData` is on.
    package let appData: AppDataOptions?
    /// The URL of the mount point as apps reach it, without a trailing slash. Only app data uses it.
    package let publicServerURL: String?
    let webhookKey: String?
    let network: NetworkPolicy
    /// The requests a second that one client address may send, or nil for no limit.
    let rateLimit: Double?
    let logLevel: Log.Level
    let logFormat: Log.Format
    let responseHeaders: [String]

    package init(_ sources: SettingSources, schema: APISchema) throws(UsageError) {
        self.sources = sources
        responseHeaders = schema.responseHeaders
        keys = try Keys(sources, knownScopes: schema.scopes)
        host = try sources["host"]?.text() ?? "127.0.0.1"
        port = try sources["port"]?.integer(in: 0...65_535) ?? 1337
        mount = try (sources["mountPath"]?.text() ?? "/parse").splitBytes(at: "/").filter { !$0.isEmpty }
        mountPath = mount.map { "/" + $0 }.joined()
        database = try Self.database(sources["database"])
        network = try NetworkPolicy(sources)
        rateLimit = try sources["rateLimit"]?.number(in: 0.01...1e9)
        logLevel = try Self.logLevel(sources["logLevel"])
        logFormat = try Self.logFormat(sources)
        limits = try Limits(sources, options: schema.limits)
        webhookKey = try sources["webhookKey"]?.text()
        guard HeaderList.isSafe(webhookKey ?? "") else {
            throw UsageError("webhookKey must not hold control characters.")
        }
        upstream = try sources["upstream"].map { setting throws(UsageError) in try RemoteAddress(setting) }
        appData = try AppDataOptions(sources)
        guard appData == nil || upstream == nil else {
            throw UsageError("appData and upstream cannot both be set: the app's classes are either here or there.")
        }
        let publicAddress = appData == nil ? nil : sources["publicServerURL"]
        publicServerURL = try publicAddress.map { setting throws(UsageError) in try RemoteAddress(setting).url }
    }

    /// Returns the segments after the mount point, or nil for a path outside it.
    package func pathUnderMount(_ segments: [String]) -> [String]? {
        isUnderMount(segments) ? Array(segments.dropFirst(mount.count)) : nil
    }

    func isUnderMount(_ segments: [String]) -> Bool {
        segments.starts(with: mount) { $0 == $1 || $0.lowercased() == $1.lowercased() }
    }

    /// The URL of the mount point: `publicServerURL`, or else one with the scheme and host that the caller used.
    package func serverURL(for request: Request) -> String {
        if let publicServerURL { return publicServerURL }
        let host = request.header("host").flatMap { $0.isEmpty ? nil : $0 } ?? "localhost"
        return "\(network.scheme(of: request))://\(host)\(mountPath)"
    }

    /// The caller's address, or nil if a proxy hides it.
    package func clientAddress(of request: Request) -> IPAddress? { network.clientAddress(of: request) }

    /// Where a caller on this machine reaches the server, without the mount point.
    package func origin(port: Int) -> String {
        let reachable = host == "0.0.0.0" || host == "::" ? "127.0.0.1" : host
        return "http://\(reachable.contains(":") ? "[\(reachable)]" : reachable):\(port)"
    }

    /// Reads a setting that names a database, and gives the default folder if it is not set.
    package static func database(_ setting: Setting?) throws(UsageError) -> DataLocation {
        guard let setting else { return .folder("belfry-data") }
        let text = try setting.text()
        if text.hasPrefix("postgres://") || text.hasPrefix("postgresql://") { return .postgres(url: text) }
        guard !text.containsBytes(of: "://") else { throw setting.invalid(expected: "a folder, or a postgres:// URL") }
        return .folder(try setting.path())
    }

    private static func logFormat(_ sources: SettingSources) throws(UsageError) -> Log.Format {
        guard let setting = sources["logFormat"] else { return try sources["jsonLogs"]?.flag() == true ? .json : .text }
        guard let format = Log.Format(rawValue: try setting.text().lowercased()) else {
            throw setting.invalid(expected: "text or json")
        }
        return format
    }

    private static func logLevel(_ setting: Setting?) throws(UsageError) -> Log.Level {
        guard let setting else { return .info }
        switch try setting.text().lowercased() {
        case "error": return .error
        case "warn": return .warn
        case "info": return .info
        case "debug", "verbose", "silly": return .debug  // The last two are Parse Server's.
        default: throw setting.invalid(expected: "error, warn, info or debug")
        }
    }
}

extension AppDataOptions {
    /// Returns nil unless the setting `appData` is on.
    package init?(_ sources: SettingSources) throws(UsageError) {
        guard try sources["appData"]?.flag() == true else { return nil }
        self.init()
        allowsClientClassCreation = try sources["allowClientClassCreation"]?.flag() ?? false
        if let liveQuery = sources["liveQuery"] { isLiveClass = try LiveClasses(liveQuery).contains }
    }
}
