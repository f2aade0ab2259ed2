import HTTP
import ParseModel
import ServiceKit
import Storage

extension [Service] {
    /// These services, and the routes that speak for them all together: `/batch` and `/serverInfo`.
    package func behindFrontDoor(settings: Settings, storage: PushStorage) -> [Service] {
        let info = Response(Self.serverInfo(features: reduce(Self.missingFeatures) { $0.merging($1.features) }))
        let infoRoute = Route("GET", "serverInfo", .master) { _ in info }
        let unbatchable =
            [("POST", "batch")] + flatMap(\.routes).filter { !$0.isBatchable }.map { ($0.method, $0.pattern) }
        let refusals = unbatchable.map { method, pattern in
            Route(method, pattern, .anyone, writes: false) { _ in
                throw ParseError(.invalidJSON, "\(method) /\(pattern) cannot be part of a batch.")
            }
        }
        let itemRoutes = RouteTable(refusals + flatMap(\.routes) + [infoRoute])
        let batch = Batch(routes: itemRoutes, settings: settings, storage: storage)
        // Each item is checked by itself, so the batch as such is open to the read-only key too.
        return self + [
            Service(routes: [infoRoute, Route("POST", "batch", .anyone, writes: false, respond: batch.respond)])
        ]
    }

    /// Parse Dashboard shows its pages by these flags, and by the version of Parse Server whose API is spoken.
    private static func serverInfo(features: JSONObject) -> JSON {
        ["parseServerVersion": "7.4.0", "belfryVersion": .string(Host.version), "features": .object(features)]
    }

    private static let missingFeatures: JSONObject = [
        "globalConfig": ["create": false, "read": false, "update": false, "delete": false],
        "hooks": ["create": false, "read": false, "update": false, "delete": false],
        "cloudCode": ["jobs": false],
        "logs": ["level": false, "size": false, "order": false, "until": false, "from": false],
        "settings": ["securityCheck": false],
    ]
}
