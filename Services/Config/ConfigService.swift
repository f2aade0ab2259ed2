import ParseModel
import ServiceKit
import Storage

extension Service {
    /// Parse's config, with immutable versions, rules and OpenFeature.
    package static func config(stores: Stores, limits: Limits) async throws -> Service {
        let config = try await LiveConfig(stores: stores, limits: limits)
        let routes =
            ConfigRoutes(config: config, limits: limits).routes
            + HistoryRoutes(config: config, storage: stores.config, limits: limits).routes
            + OpenFeatureRoutes(config: config, limits: limits).routes
        return Service(
            routes: routes, workers: [config.followOtherWriters, config.streams.sendHeartbeats],
            features: ["globalConfig": ["create": true, "read": true, "update": true, "delete": true]])
    }
}
