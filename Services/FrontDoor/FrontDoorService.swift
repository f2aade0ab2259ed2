import HTTP
import ParseAPI
import ParseCore
import Storage

extension Service {
    /// Joins services into one, and adds what spans them all: `/batch`, `/serverInfo`, webhooks, forwarding, and the
    /// counts of API calls.
    ///
    /// - Parameter remoteServices: The services that run in other processes, to which their requests are forwarded.
    package static func frontDoor(
        for services: [Service], remoteServices: ServiceAddresses = ServiceAddresses(), server: ServerContext,
        stores: Stores
    ) -> Service {
        let settings = server.settings
        let forwarding = ForwardingTable(remoteServices, server: server)
        let info = ServerInfo(services: services, pushService: forwarding.push)
        var routes = services.flatMap(\.routes).map(\.countedUnderParseClass)
        routes.append(Route("GET", "serverInfo", .master, respond: info.respond))
        routes += HookRoutes(storage: stores.push, appData: stores.appData, webhooks: server.webhooks).routes
        if let upstream = forwarding.upstream { routes = routes.map(UpstreamReplyMerger(upstream: upstream).merging) }
        routes.append(Batch(routes: routes, forwarding: forwarding, settings: settings, storage: stores.push).route)

        let requestEvents = RequestEventWriter(server: server, storage: stores.analytics)
        let joined = Service(joining: services)
        var service = Service(routes: routes, workers: joined.workers + [requestEvents.run], metrics: joined.metrics)
        service.shutdownSteps = joined.shutdownSteps + [{ try? await requestEvents.flush() }]
        service.wakeups = joined.wakeups
        service.middleware = joined.middleware
        service.keylessMiddleware = joined.keylessMiddleware
        service.files = joined.files
        service.files[settings.mount + ["openapi.json"]] = Response(openAPIDocument(for: settings))
        if !forwarding.isEmpty { service.remoteForPath = forwarding.remote }
        return service
    }

    private static func openAPIDocument(for settings: Settings) -> JSON {
        let document = APIDescription.document(hasAppData: settings.appData != nil)
        let mountPath = settings.mountPath
        return .object(document.merging(["servers": [["url": .string(mountPath.isEmpty ? "/" : mountPath)]]]))
    }
}

extension Route {
    /// Parse has a second path for some of its classes. Calls to either path are counted under the class's name.
    fileprivate var countedUnderParseClass: Route {
        var route = self
        let classes: [String?: ParseClass] = [
            "installations": .installation, "push_audiences": .audience, "users": .user, "sessions": .session,
            "roles": .role,
        ]
        route.countedClass = classes[countedClass]?.name ?? countedClass
        return route
    }
}
