import Cryptography
import ParseCore
import Platform

/// APNs, FCM HTTP v1, a Web Push service and Expo on one port of 127.0.0.1, over real TLS and HTTP/2.
///
/// It checks each request as the real gateways do. A device token that starts with `dead0410` is unregistered. So is
/// a subscription or an Expo token whose name does.
package final class Simulator: Sendable {
    let url: String
    private let credentials: SimulatorCredentials
    private let activity: Locked<ActivityLog>
    /// One end of a socket pair. The server runs until it is closed.
    private let stopSignal: Locked<Socket?>
    private let serving: Task<Void, Never>

    /// Starts listening.
    ///
    /// - Parameters:
    ///   - credentials: The keys with which a sender must sign.
    ///   - port: Where to listen; 0 takes any free port.
    ///   - latency: How long each response is held back.
    ///   - countsRepeats: Whether to spend up to 64 MB on telling first pushes to a token from further ones.
    ///   - clock: Dates the deliveries, and decides whether access tokens have expired.
    ///   - onDelivery: Called for each accepted push, on the simulator's only thread, so it must be quick.
    package init(
        credentials: SimulatorCredentials, port: Int = 0, latency: Duration = .zero, countsRepeats: Bool = false,
        clock: WallClock = .system, onDelivery: (@Sendable (Delivery) -> Void)? = nil
    ) throws {
        let listener = try Self.listen(on: port)
        url = "https://127.0.0.1:\(listener.port)"
        self.credentials = credentials
        activity = Locked(ActivityLog(countsRepeats: countsRepeats))
        try credentials.writeServiceAccount(tokenURL: url + SimulatedOAuth.path)

        let (ownEnd, serverEnd) = try Socket.pair()
        stopSignal = Locked(ownEnd)
        let server = Server(
            listener: listener, stopSignal: serverEnd, latency: latency,
            tls: try TLSContext(certificatePath: credentials.certificatePath, keyPath: credentials.certificateKeyPath),
            router: try RequestRouter(
                credentials: credentials, url: url, activity: activity, clock: clock, onDelivery: onDelivery))
        // The thread takes the only reference, so every socket is closed by the time that it ends.
        let handover = Locked<Server?>(server)
        let thread = try BlockingThread { handover.withLock { $0.take() }?.run() }
        serving = Task { await thread.join() }
    }

    private static func listen(on port: Int) throws(SystemError) -> Listener {
        do {
            return try Listener(host: "127.0.0.1", port: port)
        } catch {
            throw SystemError("The simulator cannot listen on 127.0.0.1:\(port)", code: error.code)
        }
    }

    /// Closes the port and all connections. The inbox and the statistics stay readable.
    package func stop() async {
        stopSignal.withLock { $0 = nil }
        await serving.value
    }

    /// The value of Belfry's `push` setting that sends everything here.
    package var pushSettings: JSON {
        let ca = JSON.string(credentials.certificatePath)
        let token: JSON = [
            "key": .string(credentials.providerKeyPath),
            "keyId": .string(credentials.keyId),
            "teamId": .string(credentials.teamId),
        ]
        let anyApp: JSONObject = ["token": token, "production": true, "url": .string(url), "ca": ca]
        let ownApp = JSON.object(anyApp.merging(["topic": .string(credentials.topic)]))
        let vapidDetails: JSON = [
            "subject": "mailto:sender@belfry-simulator.example",
            "publicKey": .string(credentials.vapidKey.publicKey.base64URL),
            "privateKey": .string(credentials.vapidKey.privateKey.base64URL),
        ]
        return [
            "ios": credentials.coversEveryApp ? [ownApp, .object(anyApp)] : ownApp,
            "android": [
                "firebaseServiceAccount": .string(credentials.serviceAccountPath), "url": .string(url), "ca": ca,
            ],
            "web": ["vapidDetails": vapidDetails, "hosts": [.string(url.after("https://") ?? url)], "ca": ca],
            "expo": ["url": .string(url), "ca": ca],
        ]
    }

    /// A Web Push subscription whose pushes arrive here, with `name` as their token.
    package func webSubscription(named name: String) -> JSON {
        let keys: JSON = [
            "p256dh": .string(credentials.browserKey.publicKey.base64URL),
            "auth": .string(credentials.authSecret.base64URL),
        ]
        return ["endpoint": .string(url + SimulatedWebPush.pathPrefix + name), "keys": keys]
    }

    /// The newest 1,000 accepted pushes, newest first.
    package var inbox: [Delivery] { activity.withLock { $0.inbox } }

    /// Counts since the start, or since the last reset.
    package var statistics: JSON { activity.withLock { $0.statistics.json } }

    /// Zeroes every count, that of connections too, and forgets the tokens seen. The inbox stays.
    package func resetStatistics() { activity.withLock { $0.statistics.reset() } }
}
