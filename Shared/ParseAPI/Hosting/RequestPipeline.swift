import HTTP
import ParseCore
import Runtime
import Storage

/// Takes an HTTP request through the list of middleware, turns errors into responses, and counts and logs the result.
final class RequestPipeline: Responder {
    let commonHeaders: [Header]
    private let settings: Settings
    private let routes: RouteTable
    private let middleware: [any Middleware]
    private let forwarding: ForwardingMiddleware?
    private let requestMetrics: RequestMetrics

    init(services: [Service], server: ServerContext, stores: Stores) {
        settings = server.settings
        commonHeaders = CORS.headers(exposing: settings.responseHeaders)
        routes = RouteTable(services.flatMap(\.routes))
        requestMetrics = RequestMetrics(routes: routes.all)
        forwarding = services.compactMap(\.remoteForPath).first.map {
            ForwardingMiddleware(server: server, remoteForPath: $0)
        }
        let metrics: [Metric.Source] = services.flatMap(\.metrics) + [requestMetrics.read]

        // The order matters: pages, preflights and probes are answered even to an address that is past the rate limit.
        var middleware = services.flatMap(\.middleware)
        middleware.append(PreflightMiddleware(forwarding: forwarding))
        middleware.append(HealthMiddleware(settings: settings, stores: stores))
        if let rate = settings.rateLimit {
            middleware.append(RateLimitMiddleware(limiter: RateLimiter(perSecond: rate), network: settings.network))
        }
        middleware.append(MetricsMiddleware(sources: metrics, settings: settings, stores: stores))
        if let forwarding { middleware.append(forwarding) }
        middleware.append(StaticFileMiddleware(services: services))
        middleware += services.flatMap(\.keylessMiddleware)
        middleware.append(RoutingMiddleware(routes: routes, server: server, stores: stores))
        self.middleware = middleware
    }

    func streamsBody(of head: Request) -> Bool {
        forwarding?.streamsBody(of: head) == true || routes.byteRoutes.streamsBody(of: head, settings: settings)
    }

    func answer(_ request: Request) -> Answer {
        var record = RequestRecord(request)
        return TraceId.$current.withValue(record.traceId) {
            do throws(ParseError) {
                let target = try Target(request.target)
                for step in middleware {
                    switch try step.handle(request, target: target, label: &record.label) {
                    case .next: continue
                    case .respond(let response): return .ready(finish(record, with: response))
                    case .respondLater(let work): return .later { [self, record] in await finish(record, after: work) }
                    }
                }
                throw ParseError.noRoute(request.method, target)
            } catch {
                return .ready(finish(record, with: errorResponse(to: record, error)))
            }
        }
    }

    private func finish(_ record: RequestRecord, after work: MiddlewareResult.Work) async -> Response {
        await TraceId.$current.withValue(record.traceId) {
            do {
                return finish(record, with: try await work())
            } catch {
                return finish(record, with: errorResponse(to: record, ParseError(presenting: error)))
            }
        }
    }

    private func finish(_ record: RequestRecord, with response: consuming Response) -> Response {
        let status = response.status
        requestMetrics.record(
            record.label, method: record.method, status: status, duration: record.start.duration(to: .now))
        Log.debug("\(record.method) \(record.path) \(status)")
        if status >= 400 { record.traceId.stamp(&response.headers) }
        return response
    }

    private func errorResponse(to record: RequestRecord, _ error: ParseError) -> Response {
        let path = (try? Target(record.target)).flatMap { settings.pathUnderMount($0.segments) }
        return routes.response(refusing: record.method, path ?? [], with: error)
    }
}

/// What is kept of a request, to count and log it once it is answered.
private struct RequestRecord: Sendable {
    let traceId: TraceId
    let method: String
    let target: [UInt8]
    let start = ContinuousClock.now
    var label = RequestLabel.unrouted

    init(_ request: Request) {
        traceId = TraceId(of: request)
        method = request.method
        target = request.target
    }

    /// The query string is left out, since it may hold a device token.
    var path: String { String(decoding: target.prefix(200).prefix { $0 != UInt8(ascii: "?") }, as: UTF8.self) }
}
