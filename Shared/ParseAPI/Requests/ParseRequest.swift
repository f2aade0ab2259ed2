import HTTP
import ParseCore
import Storage

/// An authenticated call, the same whichever SDK sent it and whether or not it is an item of a batch.
package struct ParseRequest: Sendable {
    /// What never changes, and is the same for all items of a batch. As one object, it is cheap to pass along.
    private final class Origin: Sendable {
        let received: Request
        let credentials: Credentials
        let principal: Principal
        let deviceType: DeviceType?
        let server: ServerContext

        init(_ received: Request, credentials: Credentials, principal: Principal, server: ServerContext) {
            self.received = received
            self.credentials = credentials
            self.principal = principal
            self.server = server
            deviceType = credentials.deviceType
        }
    }

    /// Whether the caller may see what a master sees. For an API key it depends on the route's scopes.
    package internal(set) var isMaster: Bool
    package private(set) var method: String
    /// The segments after the mount point.
    package private(set) var path: [String]
    /// What the route's `:name` segments matched.
    package internal(set) var captures: [String] = []
    package private(set) var body: JSONObject
    /// The `X-Parse-Request-Id`, if this request is to be deduplicated by it.
    package var requestId: String?
    /// Set if its reply is to be stored, because it or its batch has an `Idempotency-Key`.
    package var keyedWrite: KeyedWrite?
    /// The result of looking up its session token. It is nil until that is done.
    var session: Result<Caller, ParseError>?
    private(set) var query: [(name: String, value: String)]
    package private(set) var isBatchItem = false
    private let origin: Origin

    init(_ request: Request, target: Target, server: ServerContext) throws(ParseError) {
        var body = try request.bodyObject(limits: server.settings.limits)
        body["_noBody"] = nil
        let override = request.method == "POST" ? body.removeValue(forKey: "_method")?.string?.uppercased() : nil
        method = override ?? (request.method == "HEAD" ? "GET" : request.method)
        let credentials = Credentials(request, body: &body, appId: server.settings.keys.appId)
        let principal = try server.settings.keys.principal(of: credentials)
        isMaster = principal.isAlwaysMaster
        self.body = body
        path = Array(target.segments.dropFirst(server.settings.mount.count))
        query = target.query
        origin = Origin(request, credentials: credentials, principal: principal, server: server)
        requestId = (method == "POST" || method == "PUT") && !isFromObjectiveCSDK ? header("x-parse-request-id") : nil
        if let text = header("x-parse-cloud-context"),
            try limits.jsonIfWellFormed(text, subject: "The cloud context")?.object == nil
        {
            throw ParseError(.invalidJSON, "The cloud context must be a JSON object.")
        }
    }

    package var now: Timestamp { server.clock.now }
    package var server: ServerContext { origin.server }
    package var principal: Principal { origin.principal }
    package var deviceType: DeviceType? { origin.deviceType }
    /// The HTTP request that it came in. For an item of a batch, this is the batch's request.
    var received: Request { origin.received }
    var credentials: Credentials { origin.credentials }
    package var limits: Limits { server.settings.limits }

    /// An item of a batch, which has the rights and the installation id of its caller.
    package func batchItem(method: String, path: [String], body: JSONObject) -> ParseRequest {
        var item = self
        item.method = method
        item.path = path
        item.body = body
        item.query = []
        item.requestId = nil
        item.keyedWrite = nil
        item.isBatchItem = true
        return item
    }

    /// The HTTP request that it came in, with the trace id added for the next server.
    var original: Request { received.withTraceId }

    /// Charges memory to the server's budget from now until the response is sent.
    package func reserveMemory(_ bytes: Int) throws(ParseError) { try received.reserveMemory(bytes) }

    package var upstream: Upstream? { server.upstream }
    package var externalClasses: (any ExternalClasses)? { server.externalClasses }

    /// The caller's address, or nil if a proxy hides it.
    package var clientAddress: IPAddress? { server.settings.network.clientAddress(of: received) }

    /// Refuses to pass on any master key from an address that may not use one. A key that is wrong here might be right
    /// on the other server.
    func requireNoKeyFromWrongAddress() throws(ParseError) {
        let settings = server.settings
        guard
            Credentials.presentsMasterKey(
                received, body: body.merging(credentials.bodyKeys), appId: settings.keys.appId)
        else { return }
        try settings.network.requireMasterKeyAddress(of: received)
    }

    /// The URL's parameters, as text.
    package var queryFields: JSONObject { JSONObject(query.map { ($0, .string($1)) }) }

    /// The parameters from both the body and the URL. A value in the URL is read as JSON if it can be.
    package var parameters: JSONObject {
        body.merging(
            JSONObject(query.map { ($0, (try? limits.json(from: Array($1.utf8), subject: "")) ?? .string($1)) }))
    }

    /// A parameter that is text, even where it would also read as JSON. An empty one counts as absent.
    package func text(_ name: String) -> String? {
        (query.last { $0.name == name }?.value ?? body[name]?.string).flatMap { $0.isEmpty ? nil : $0 }
    }

    /// The route's last `:name` segment: the id or name of what the request addresses.
    package var pathParameter: String { captures.last ?? "" }

    package var apiKey: APIKey? { if case .apiKey(let key) = principal { key } else { nil } }

    /// Whether the caller has only the keys that ship in the app. The holder of an API key has more, even outside its scopes.
    package var isFromClient: Bool { if case .client = principal { true } else { false } }

    package var hasReadOnlyKey: Bool { if case .readOnlyMaster = principal { true } else { false } }

    /// Whether the caller may write as a master on this route, and not only read.
    package var hasFullMasterRights: Bool { isMaster && !hasReadOnlyKey }

    /// Whether it, or the batch that it is an item of, has an `Idempotency-Key`.
    package var hasIdempotencyKey: Bool { header(KeyedWrite.header) != nil }

    /// The key that makes a repeat of this request harmless. Each item of a batch has one of its own, made from the batch's.
    package var idempotencyKey: String? {
        guard let key = header(KeyedWrite.header) else { return nil }
        return isBatchItem ? keyedWrite.map { "\(key) \($0.id.item)" } : key
    }

    /// - Parameter name: In lower case. An empty header counts as absent.
    package func header(_ name: String) -> String? { credentials[name].flatMap { $0.isEmpty ? nil : $0 } }

    /// The URL of the mount point: `publicServerURL`, or else one with the scheme and host that the caller used.
    package var serverURL: String { server.settings.serverURL(for: received) }

    package func location(of objectId: String, in parseClass: ParseClass) -> String {
        "\(serverURL)/classes/\(parseClass.name)/\(objectId)"
    }

    /// Counts it as an API call. The console's calls are left out, since its polling would drown a small app's.
    package func count(asCallOf route: Route) {
        let isConsole = isMaster && header("x-parse-client-version") == "belfry-console"
        guard let className = route.countedClass, !isConsole else { return }
        let named = route.countsCapturedClass ? captures.first.flatMap { try? ParseClass(name: $0) } : nil
        server.requestCounter.add(
            RequestCounter.Key(
                className: named?.name ?? className, method: route.method, deviceType: deviceType,
                isChosenByCaller: named != nil))
    }

    /// That SDK makes one request id at launch and sends it with every request, so its id cannot mark a repeat.
    private var isFromObjectiveCSDK: Bool { deviceType?.isApple == true }
}
