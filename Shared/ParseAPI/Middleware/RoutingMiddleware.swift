import HTTP
import ParseCore
import Storage

/// Finds out who is calling, finds the route, checks its permission, and runs it.
final class RoutingMiddleware: Middleware {
    private let routes: RouteTable
    private let server: ServerContext
    private let stores: Stores

    init(routes: RouteTable, server: ServerContext, stores: Stores) {
        self.routes = routes
        self.server = server
        self.stores = stores
    }

    func handle(_ request: Request, target: Target, label: inout RequestLabel) throws(ParseError) -> MiddlewareResult {
        guard server.settings.isUnderMount(target.segments) else { return .next }
        let request = routes.byteRoutes.adapting(request, target: target, settings: server.settings)
        var call = try ParseRequest(request, target: target, server: server)
        if !call.isFromClient { try server.settings.network.requireMasterKeyAddress(of: request) }
        guard let position = routes.position(for: &call) else { throw .noRoute(call.method, target) }
        label = .route(position)
        let route = routes.all[position]
        call.count(asCallOf: route)
        if call.needsAuthentication, route.readsSession {
            return .respondLater { [call] in try await Self.run(route, authenticating: call) }
        }
        try route.authorize(call)
        if Self.isPrivilegedDeletion(call, on: route) { stores.disk?.makeRoomForDeletion() }
        let caching = CachePolicy(request, on: route)
        if let response = route.respondAtOnce?(call) { return .respond(caching.applied(to: response)) }
        return .respondLater { [call] in caching.applied(to: try await Self.run(route, for: call)) }
    }

    private static func run(_ route: Route, authenticating unauthenticated: ParseRequest) async throws -> Response {
        let call = try await unauthenticated.authenticated()
        try route.authorize(call)
        let caching = CachePolicy(call.received, on: route)
        if let response = route.respondAtOnce?(call) { return caching.applied(to: response) }
        return caching.applied(to: try await route.respond(call))
    }

    /// A master's search or report can take seconds, so it is cancelled when its client hangs up. A write never is.
    private static func run(_ route: Route, for call: ParseRequest) async throws -> Response {
        guard route.allowsReadOnlyKey, route.permission != .anyone else { return try await route.respond(call) }
        do {
            return try await call.received.whileClientWaits { try await route.respond(call) }
        } catch is CancellationError {
            throw ParseError(uncoded: "The client has hung up.", status: 499)  // This is the status that nginx logs.
        }
    }

    /// Whether a master or an API key removes data, by this request or by an item of it if it is a batch. Such a
    /// request may use the disk's spare space, since it is the way out of a full disk.
    private static func isPrivilegedDeletion(_ call: ParseRequest, on route: Route) -> Bool {
        guard call.hasFullMasterRights || call.apiKey != nil else { return false }
        let items = call.body["requests"]?.array ?? []
        return route.deletesData || items.contains { $0["method"]?.string?.uppercased() == "DELETE" }
    }
}

/// Sets what a route's response tells the caller's cache, and turns it into a 304 if the caller has it already.
private struct CachePolicy: Sendable {
    /// A GET that writes, as a log-in does, counts as a write.
    private let isRead: Bool
    private let knownTags: String?

    init(_ request: Request, on route: Route) {
        isRead = request.method == "GET" && route.allowsReadOnlyKey
        knownTags = request.header("if-none-match")
    }

    func applied(to response: consuming Response) -> Response {
        guard !isRead else { return response.tagged.unlessKnown(as: knownTags) }
        // On Linux, Parse-Swift would otherwise keep a write's reply, and take it for that of the next GET.
        if response.headers["Cache-Control"] == nil { response.headers.append(("Cache-Control", "no-store")) }
        return response.unlessKnown(as: knownTags)
    }
}

extension ParseError {
    /// The code must not be 101 (object not found), on which an SDK drops its installation's id and registers again.
    static func noRoute(_ method: String, _ target: Target) -> ParseError {
        let call = "\(method) /\(target.segments.joined(separator: "/"))"
        return ParseError(.invalidJSON, "There is no route for \(call.quoted).", status: 404)
    }
}
