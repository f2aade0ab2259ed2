import Foundation
internal import ParseCore

/// A connection to one Belfry app, with its local store and its queue of writes.
///
/// Make one at launch and pass it on. It sends queued writes for as long as it lives, and any task may call it.
public final class Belfry: Sendable {
    /// How to reach the server, and where to keep data.
    public struct Configuration: Sendable {
        /// The server's URL with its mount point, such as `https://api.example.com/parse`.
        public var serverURL: URL
        /// The server's `appId`.
        public var applicationID: String
        /// The server's `clientKey`, if it has one.
        public var clientKey: String?
        /// The folder of the local store, which is made if it is missing. Several processes can share one.
        public var folder: URL
        /// What carries requests.
        public var transport: any Transport = URLSessionTransport()
        /// Where the session token is kept. By default, it is a private file in `folder`.
        public var sessionStore: (any SessionStore)?
        /// The most bytes of cached query results. Pins do not count.
        public var maxCacheBytes = 10 << 20
        /// Tells the time of events, the age of cached results and the age of queued writes.
        public var now: @Sendable () -> Date = { Date() }
        /// The wait after so many failures in a row. By default it doubles from a second to a minute, with jitter.
        public var retryDelay: @Sendable (_ failures: Int) -> Duration = { failures in
            .seconds(min(pow(2, Double(failures - 1)), 60) * .random(in: 0.75...1.25))
        }

        /// Makes a configuration with the default for everything else.
        public init(serverURL: URL, applicationID: String, clientKey: String? = nil, folder: URL) {
            self.serverURL = serverURL
            self.applicationID = applicationID
            self.clientKey = clientKey
            self.folder = folder
        }
    }

    let configuration: Configuration
    let store: Store
    let server: Server
    let sessions: Sessions
    let sender: Sender
    private let background: Task<Void, Never>

    /// Opens the local store, and starts to send the writes that wait in it. It needs no network.
    public init(_ configuration: Configuration) throws {
        guard ["http", "https"].contains(configuration.serverURL.scheme), configuration.serverURL.host != nil else {
            throw BelfryError(.invalidInput, "serverURL must start with http:// or https://, and name a host.")
        }
        let store = try Store(configuration)
        let server = Server(configuration: configuration, installationID: store.installationID)
        let sessions = Sessions(server: server, store: store)
        let sender = Sender(store: store, server: server, sessions: sessions)
        self.configuration = configuration
        self.store = store
        self.server = server
        self.sessions = sessions
        self.sender = sender
        background = Task.detached {
            await withDiscardingTaskGroup { group in
                group.addTask { await store.maintain() }
                for lane in Lane.allCases { group.addTask { await sender.run(lane) } }
            }
        }
    }

    deinit {
        background.cancel()
        store.changes.finish()
    }

    /// Stops sending, and closes the local store. Queued writes stay on disk for the next client.
    public func close() async {
        background.cancel()
        await background.value
        await store.close()
    }

    /// Yields at once, and then whenever the pins, the queue, the config or the user may have changed, in any process.
    public var changes: AsyncStream<Void> { store.changes.stream() }
}
