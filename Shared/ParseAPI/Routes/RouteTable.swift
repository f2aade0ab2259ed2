import HTTP
import ParseCore

/// Finds the route for a request's method and path. Of two routes with the same pattern, the first counts.
package struct RouteTable: Sendable {
    let all: [Route]
    let byteRoutes: ByteRoutes
    private let router: Router

    package init(_ routes: [Route]) {
        all = routes
        byteRoutes = ByteRoutes(routes)
        router = Router(routes.map { ($0.method, $0.pattern) })
    }

    /// Finds the request's route, and fills in what depends on it: the captures, and the rights of an API key.
    package func route(for request: inout ParseRequest) -> Route? { position(for: &request).map { all[$0] } }

    /// Does the same, and returns the route's position in `all`.
    func position(for request: inout ParseRequest) -> Int? {
        guard let (position, captures) = router.match(request.method, request.path) else { return nil }
        request.captures = captures
        if let key = request.apiKey { request.isMaster = key.covers(all[position].scopes?(captures) ?? []) }
        return position
    }

    /// The response to a refused request, which may have been too broken to be read.
    func response(refusing method: String, _ path: [String], with error: ParseError) -> Response {
        guard let (position, captures) = router.match(method, path), let present = all[position].presentError else {
            return Response(error)
        }
        return present(error, captures)
    }
}
