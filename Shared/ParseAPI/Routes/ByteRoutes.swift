import HTTP
import ParseCore

/// Recognises the requests whose body is bytes for their route to read, and not JSON.
///
/// The JavaScript SDK puts its keys into the body, and so sends such a route JSON all the same.
struct ByteRoutes: Sendable {
    /// Nil if there are no such routes.
    private let router: Router?

    init(_ routes: [Route]) {
        let patterns = routes.filter(\.takesBytes).map { (method: $0.method, path: $0.pattern) }
        router = patterns.isEmpty ? nil : Router(patterns)
    }

    /// Whether the body is bytes, as far as the headers tell.
    func streamsBody(of head: Request, settings: Settings) -> Bool {
        guard router != nil, let target = try? Target(head.target) else { return false }
        return hasRoute(for: head, target: target, settings: settings) && head.namesInHeader(appId: settings.keys.appId)
    }

    /// Returns the request with a streamed body if that is bytes, and otherwise as it is.
    func adapting(_ request: Request, target: Target, settings: Settings) -> Request {
        guard hasRoute(for: request, target: target, settings: settings) else { return request }
        let isJSON = !request.namesInHeader(appId: settings.keys.appId) && request.body.first == UInt8(ascii: "{")
        return isJSON ? request : request.withStreamedBody
    }

    private func hasRoute(for request: Request, target: Target, settings: Settings) -> Bool {
        guard let router, request.method == "POST", let path = settings.pathUnderMount(target.segments) else {
            return false
        }
        return router.match(request.method, path) != nil
    }
}

extension Route {
    /// This POST route, whose handler reads the body through `ParseRequest.bodyReader`. It is called before the body
    /// has arrived, and `limits.bodyBytes` does not apply.
    ///
    /// - Parameter keys: What the route reads of a JSON body that holds the caller's keys.
    package func takingBytes(orBody keys: [AcceptedKey]) -> Route {
        var route = taking(body: keys).outsideBatches
        route.takesBytes = true
        return route
    }
}

extension Request {
    /// If a header names the app, Parse Server takes no keys from the body.
    func namesInHeader(appId: String) -> Bool {
        headers.filter { $0.name == "x-parse-application-id" }.map(\.value) == [appId]
            || !Credentials.basicAuthorization(self, appId: appId).isEmpty
    }
}

extension ParseRequest {
    /// Nil unless its route takes bytes, and it has not sent JSON in their place.
    package var bodyReader: RequestBodyReader? { received.bodyReader }

    /// The media type of the bytes that it brings, as its sender states it.
    package var contentType: String? {
        credentials.bodyKeys.isEmpty ? header("content-type") : credentials.bodyKeys["_ContentType"]?.string
    }
}
