import HTTP
import ParseModel
import ServiceKit
import Storage

extension [Service] {
    /// These services, and the routes that speak for them all together: `/batch`, `/serverInfo` and the webhooks.
    package func behindFrontDoor(settings: Settings, storage: PushStorage) -> [Service] {
        let info = Response(Self.serverInfo(features: reduce(Self.ownFeatures) { $0.merging($1.features) }))
        var routes =
            flatMap(\.routes) + [Route("GET", "serverInfo", .master) { _ in info }]
            + HookRoutes(storage: storage, webhooks: settings.webhooks).routes
        if let upstream = settings.upstream { routes = routes.map(MergedRoutes(upstream: upstream.remote).merging) }
        let batch = Batch(routes: routes, settings: settings, storage: storage)
        // Each item is checked by itself, so the batch as such is open to the read-only key too.
        routes.append(Route("POST", "batch", .anyone, writes: false, respond: batch.respond))
        var service = Service(routes: routes, workers: flatMap(\.workers), metrics: flatMap(\.metrics))
        service.files[settings.mount + ["openapi.json"]] = Response(Self.openAPI(mountPath: settings.mountPath))
        return [service]
    }

    private static func openAPI(mountPath: String) -> JSON {
        let document = embeddedFiles["openapi.json"].flatMap { try? JSON(parsing: $0.description) }?.object ?? [:]
        return .object(document.merging(["servers": [["url": .string(mountPath.isEmpty ? "/" : mountPath)]]]))
    }

    /// Parse Dashboard shows its pages by these flags, and by the version of Parse Server whose API is spoken.
    private static func serverInfo(features: JSONObject) -> JSON {
        ["parseServerVersion": "7.4.0", "belfryVersion": .string(Host.version), "features": .object(features)]
    }

    private static let ownFeatures: JSONObject = [
        "globalConfig": ["create": false, "read": false, "update": false, "delete": false],
        "hooks": ["create": true, "read": true, "update": true, "delete": true],
        "cloudCode": ["jobs": false],
        "logs": ["level": false, "size": false, "order": false, "until": false, "from": false],
        "settings": ["securityCheck": false],
    ]
}
