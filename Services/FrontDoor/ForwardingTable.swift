import ParseAPI

/// Tells which other server answers for a path: one of Belfry's services in another process, or the upstream.
struct ForwardingTable: Sendable {
    let upstream: Remote?
    let push: Remote?
    private let config: Remote?
    private let analytics: Remote?
    private let appData: Remote?
    private let hasAppData: Bool

    init(_ addresses: ServiceAddresses, server: ServerContext) {
        upstream = server.upstream?.remote
        push = addresses.push.map { server.remoteService(named: "push", at: $0) }
        config = addresses.config.map { server.remoteService(named: "config", at: $0) }
        analytics = addresses.analytics.map { server.remoteService(named: "analytics", at: $0) }
        appData = addresses.appData.map { server.remoteService(named: "data", at: $0) }
        hasAppData = server.settings.appData != nil
    }

    /// Whether every request is answered in this process.
    var isEmpty: Bool { upstream == nil && push == nil && config == nil && analytics == nil && appData == nil }

    /// Returns nil for a path that is answered in this process.
    ///
    /// - Parameter path: The segments after the mount point.
    func remote(for path: [String]) -> Remote? {
        guard !isEmpty else { return nil }
        switch APISection(path: path) {
        case .schemaList: return hasAppData ? appData : push
        case .installations, .push: return push
        case .config: return config
        case .analytics, .deviceEvents, .privacy: return analytics
        case .frontDoor: return nil
        case nil where hasAppData: return appData
        case nil:
            // Without an upstream, it is the push service that says which classes there are.
            return upstream ?? (["classes", "schemas"].contains(path.first?.lowercased()) ? push : nil)
        }
    }
}
