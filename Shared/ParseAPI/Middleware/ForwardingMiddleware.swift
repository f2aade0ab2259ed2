import HTTP
import ParseCore

/// Passes requests on to the upstream, or to a service that runs in another process.
///
/// It also keeps a master key from reaching that server from an address that may not use one.
final class ForwardingMiddleware: Middleware {
    private let server: ServerContext
    private let remoteForPath: Service.RemoteForPath

    init(server: ServerContext, remoteForPath: @escaping Service.RemoteForPath) {
        self.server = server
        self.remoteForPath = remoteForPath
    }

    private var settings: Settings { server.settings }

    func handle(_ request: Request, target: Target, label: inout RequestLabel) throws(ParseError) -> MiddlewareResult {
        guard let (remote, path) = destination(of: request, target: target) else { return .next }
        label = .forwarded(to: remote.metricLabel)
        try requireNoKeyFromWrongAddress(in: request)
        var request = request
        if request.isWebSocketUpgrade, server.upstream == nil, !mayUseMasterKey(request) {
            request.headers.append((Settings.masterKeyBanHeader, "1"))
        }
        return .respondLater { [request] in try await remote.forward(request.withTraceId, path: path) }
    }

    /// Returns nil for a request that is answered in this process.
    func destination(of request: Request, target: Target) -> (remote: Remote, path: [String])? {
        guard let path = settings.pathUnderMount(target.segments) else {
            // LiveQuery takes a socket at any path, and apps give it the server's root too.
            return request.isWebSocketUpgrade ? remoteForPath([]).map { ($0, []) } : nil
        }
        return remoteForPath(path).map { ($0, path) }
    }

    /// A forwarded body is streamed as it arrives, unless it must first be searched for a master key.
    func streamsBody(of head: Request) -> Bool {
        guard let target = try? Target(head.target), destination(of: head, target: target) != nil else { return false }
        return namesAppInHeader(head) || mayUseMasterKey(head)
    }

    /// The other server cannot check this itself: unless it trusts Belfry's header, every caller has Belfry's address.
    private func requireNoKeyFromWrongAddress(in request: Request) throws(ParseError) {
        guard !mayUseMasterKey(request) else { return }
        var body = namesAppInHeader(request) ? [:] : try request.bodyObject(limits: settings.limits)
        if request.isLabelledAsForm, !namesAppInHeader(request) {
            let fields = try Target.formFields(try request.unpackedBody(limits: settings.limits)[...])
            body = body.merging(JSONObject(fields.map { ($0.name, .string($0.value)) }))
        }
        if Credentials.presentsMasterKey(request, body: body, appId: settings.keys.appId) {
            try settings.network.requireMasterKeyAddress(of: request)
        }
    }

    private func mayUseMasterKey(_ request: Request) -> Bool {
        settings.network.allowsMasterKey(from: settings.network.clientAddress(of: request))
    }

    private func namesAppInHeader(_ request: Request) -> Bool { request.namesInHeader(appId: settings.keys.appId) }
}
