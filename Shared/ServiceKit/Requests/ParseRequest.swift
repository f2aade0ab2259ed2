import HTTP
import ParseModel
import Storage

/// An authenticated call, the same whichever SDK sent it and whether or not it is an item of a batch.
package struct ParseRequest: Sendable {
    package let role: Role
    package private(set) var method: String
    /// The segments after the mount point.
    package private(set) var path: [String]
    /// What the route's `:name` segments matched.
    package internal(set) var captures: [String] = []
    package private(set) var body: JSONObject
    /// The `X-Parse-Request-Id`, if this request is to be deduplicated by it.
    package var requestId: String?
    private var query: [(name: String, value: String)]
    private var isBatchItem = false
    private let credentials: Credentials
    private let limits: Limits
    private let scheme: String
    private let mountPath: String
    private let counter: RequestCounter

    init(_ request: Request, target: Target, settings: Settings, counter: RequestCounter) throws(ParseError) {
        var body = try Self.body(of: request, limits: settings.limits)
        body["_noBody"] = nil
        let override = request.method == "POST" ? body.removeValue(forKey: "_method")?.string?.uppercased() : nil
        method = override ?? (request.method == "HEAD" ? "GET" : request.method)
        credentials = Credentials(request, body: &body, appId: settings.keys.appId)
        role = try settings.keys.role(of: credentials)
        (self.body, path) = (body, Array(target.segments.dropFirst(settings.mount.count)))
        (query, limits, self.counter) = (target.query, settings.limits, counter)
        let isSecure = settings.network.isTrustedProxy(request.peer) && request.header("x-forwarded-proto") == "https"
        (scheme, mountPath) = (isSecure ? "https" : "http", settings.mountPath)
        requestId = (method == "POST" || method == "PUT") && !isFromObjectiveCSDK ? header("x-parse-request-id") : nil
        if let context = header("x-parse-cloud-context"), (try? JSON(parsing: context))?.object == nil {
            throw ParseError(.invalidJSON, "The cloud context must be a JSON object.")
        }
    }

    /// An item of a batch, which has the rights and the installation id of its caller.
    package func batchItem(method: String, path: [String], body: JSONObject) -> ParseRequest {
        var item = self
        (item.method, item.path, item.body, item.query, item.requestId, item.isBatchItem) = (
            method, path, body, [], nil, true
        )
        return item
    }

    /// A find's parameters can be in the body and in the URL, which wins.
    package var parameters: JSONObject {
        body.merging(
            JSONObject(query.map { ($0, (try? limits.json(from: Array($1.utf8), subject: "")) ?? .string($1)) }))
    }

    /// A parameter that is text, even where it would also read as JSON. An empty one counts as absent.
    package func text(_ name: String) -> String? {
        (query.last { $0.name == name }?.value ?? body[name]?.string).flatMap { $0.isEmpty ? nil : $0 }
    }

    /// The route's last `:name` segment, which is the id of what it addresses.
    package var id: String { captures.last ?? "" }

    package var isMaster: Bool { role != .client }

    /// The key that makes a repeat of this request harmless. A batch's header is not meant for each of its items.
    package var idempotencyKey: String? { isBatchItem ? nil : header("idempotency-key") }

    /// - Parameter name: In lower case. An empty header counts as absent.
    package func header(_ name: String) -> String? { credentials[name].flatMap { $0.isEmpty ? nil : $0 } }

    /// The address of an object, as the caller would spell it.
    package func location(of objectId: String, in parseClass: ParseClass) -> String {
        "\(scheme)://\(header("host") ?? "localhost")\(mountPath)/classes/\(parseClass.rawValue)/\(objectId)"
    }

    /// What its SDK tells of the caller.
    package var deviceType: DeviceType? {
        switch header("x-parse-client-version")?.prefix(while: { !$0.isNumber }) {
        case "i": .ios
        case "osx": .osx
        case "apple-tv": .tvos
        case "apple-watch": .watchos
        case "a": .android
        case "js": .web
        default: header("user-agent")?.hasPrefix("Parse Android SDK") == true ? .android : nil
        }
    }

    /// Adds it to the built-in event `$request`.
    package func count(asCallOf route: Route) {
        guard let subject = route.countedClass else { return }
        counter.add(.init(subject: subject, verb: route.method, deviceType: deviceType))
    }

    /// That SDK makes one request id at launch and sends it with every request.
    private var isFromObjectiveCSDK: Bool { deviceType?.isApple == true }

    private static func body(of request: Request, limits: Limits) throws(ParseError) -> JSONObject {
        let bytes = try unpackedBody(of: request, limits: limits)
        guard let first = bytes.first(where: { $0 > 0x20 }) else { return [:] }
        // `curl -d` labels JSON as a form, and no field of a form starts with a brace.
        if request.header("content-type")?.hasPrefix("application/x-www-form-urlencoded") == true,
            first != UInt8(ascii: "{")
        {
            return JSONObject(try Target.formFields(bytes[...]).map { ($0.name, .string($0.value)) })
        }
        let json: JSON
        do {
            json = try limits.json(from: bytes, subject: "The body")
        } catch {
            throw error.code == .pastLimit ? error : ParseError(uncoded: error.message, status: 400)
        }
        guard let object = json.objectOrEmptyList else {
            throw ParseError(uncoded: "The body must be a JSON object.", status: 400)
        }
        return object
    }

    private static func unpackedBody(of request: Request, limits: Limits) throws(ParseError) -> [UInt8] {
        switch request.body.isEmpty ? nil : request.header("content-encoding")?.lowercased() {
        case nil, "identity": request.body
        case "gzip", "deflate": try Gzip.inflate(request.body, limit: limits.bodyBytes)
        case let other?:
            throw ParseError(uncoded: "The content encoding \(other.quoted) is not supported.", status: 415)
        }
    }
}
