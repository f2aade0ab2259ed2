import ParseCore
import Platform

/// Hands each request to the gateway that its path names, and records the outcome.
final class RequestRouter {
    private var apns: SimulatedAPNs
    private var fcm: SimulatedFCM
    private var web: SimulatedWebPush
    private var expo = SimulatedExpo()
    private let activity: Locked<ActivityLog>
    private let clock: WallClock
    private let onDelivery: (@Sendable (Delivery) -> Void)?

    init(
        credentials: SimulatorCredentials, url: String, activity: Locked<ActivityLog>, clock: WallClock,
        onDelivery: (@Sendable (Delivery) -> Void)?
    ) throws {
        apns = SimulatedAPNs(credentials: credentials)
        fcm = SimulatedFCM(credentials: credentials, tokenURL: url + SimulatedOAuth.path)
        web = try SimulatedWebPush(credentials: credentials, origin: url)
        self.activity = activity
        self.clock = clock
        self.onDelivery = onDelivery
    }

    func countConnection() { activity.withLock { $0.statistics.connections += 1 } }

    func respond(to request: Request) -> GatewayResponse {
        let now = clock.now
        if request.path == SimulatedOAuth.path { return fcm.oauth.respond(to: request, at: now) }
        if request.isForExpo {
            let (response, pushes) = expo.respond(to: request)
            if response.status != 200 { record(response, at: now) }
            for push in pushes { record(GatewayResponse(status: 200, push: push), at: now) }
            return response
        }
        let response =
            if request.path?.hasPrefix("/v1/") == true {
                fcm.respond(to: request, at: now)
            } else if request.path?.hasPrefix(SimulatedWebPush.pathPrefix) == true {
                web.respond(to: request, at: now)
            } else {
                apns.respond(to: request, at: now)
            }
        record(response, at: now)
        return response
    }

    private func record(_ response: GatewayResponse, at now: Timestamp) {
        if let delivery = activity.withLock({ $0.record(response, at: now) }) { onDelivery?(delivery) }
    }
}
