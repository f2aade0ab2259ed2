import AppData
import HTTP
import ParseAPI
import ParseCore
import Platform
import Push
import Simulator

/// The latest mail that `belfry dev` would have sent.
struct SimulatedMailbox: Sendable {
    private static let capacity = 200

    private let mails = Locked<[Mail]>([])

    var newestFirst: [Mail] { mails.current }

    func add(_ mail: Mail) { mails.withLock { $0 = [mail] + $0.prefix(Self.capacity - 1) } }
}

extension Service {
    /// `GET /simulator/inbox`: the pushes that the simulator has taken, and the mail, each newest first. With
    /// a name appended to its endpoint, `webSubscription` is the token of a simulated browser.
    static func inbox(of simulator: Simulator, mailbox: SimulatedMailbox) -> Service {
        let route = Route("GET", "simulator/inbox", .master) { request in
            let limit = try request.parameters.wholeNumber("limit") ?? .max
            return Response([
                "results": .array(simulator.inbox.prefix(limit).map(\.entry)),
                "mail": .array(mailbox.newestFirst.prefix(limit).map(\.json)),
                "webSubscription": simulator.webSubscription(named: ""),
            ])
        }
        return Service(routes: [route.taking(parameters: ["limit"])])
    }
}

extension Delivery {
    /// Its entry in the inbox, with the hash that the device's SDK would report when the push is opened.
    fileprivate var entry: JSON {
        let hash =
            switch gateway {
            case .apns: PushHash.ofApple(payload: payload)
            case .fcm: PushHash.ofFCM(message: payload["message"])
            case .web: PushHash.ofData(payload)
            case .expo: PushHash.ofData(payload["data"])
            }
        return .object((json.object ?? [:]).merging(["pushHash": hash.map(JSON.string) ?? .null]))
    }
}
