import HTTP
import ParseCore
import Storage

/// What all the services and requests of one process share: the settings, the clock, and the clients of other servers.
package final class ServerContext: Sendable {
    package let settings: Settings
    package let clock: WallClock
    /// Nil unless the setting `upstream` names one.
    package let upstream: Upstream?
    /// Nil unless the setting `appData` is on.
    package let classStorages: ClassStorages?
    /// The databases that keep replies for idempotency keys.
    package let replyStorages: [any ReplyStorage]
    let runningTries = RunningTries()
    package let webhooks: Webhooks
    package let requestCounter = RequestCounter()
    /// For calls to other servers.
    package let client: WebClient

    package init(
        _ settings: Settings, clock: WallClock, classStorages: ClassStorages? = nil,
        replyStorages: [any ReplyStorage] = []
    ) {
        let client = WebClient()
        self.settings = settings
        self.clock = clock
        self.client = client
        self.classStorages = classStorages
        self.replyStorages = replyStorages
        webhooks = Webhooks(key: settings.webhookKey, client: client, limits: settings.limits)
        upstream = settings.upstream.map { address in
            let remote = Remote(
                address, name: "The upstream", metricLabel: "upstream", settings: settings, client: client)
            return Upstream(remote: remote, keys: settings.keys)
        }
    }

    /// What answers a subquery on a class in another database, if anything does.
    package var externalClasses: (any CheckableClasses)? { classStorages ?? upstream }

    /// Returns a client for one of Belfry's services that runs in another process.
    package func remoteService(named name: String, at address: RemoteAddress) -> Remote {
        Remote(address, name: "The \(name) service", metricLabel: name, settings: settings, client: client)
    }
}
