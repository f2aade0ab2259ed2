import ParseAPI
import ParseCore
import Storage

extension Service {
    /// Live queries: apps subscribe to a query over a WebSocket, and are told of each write that concerns it.
    static func liveQuery(_ settings: LiveQuerySettings, storage: AppDataStorage, server: ServerContext) -> Service {
        let context = LiveQueryContext(settings, storage: storage, server: server)
        var service = Service(
            routes: [], workers: [ChangeFollower(context: context).run, ChangeCleanup(storage: storage).run],
            metrics: [{ context.metrics.read(subscriptions: context.subscriptions.count) }])
        service.keylessMiddleware = [HandshakeMiddleware(context: context)]
        return service
    }
}

/// What the sockets and the follower of one process share.
final class LiveQueryContext: Sendable {
    let settings: LiveQuerySettings
    let storage: AppDataStorage
    let server: ServerContext
    let subscriptions: SubscriptionRegistry
    let metrics = LiveQueryMetrics()
    let matchTimer = MatchTimer()

    init(_ settings: LiveQuerySettings, storage: AppDataStorage, server: ServerContext) {
        self.settings = settings
        self.storage = storage
        self.server = server
        subscriptions = SubscriptionRegistry(maxPerClient: settings.maxSubscriptions)
    }
}
