import HTTP
import ParseModel
import Storage

/// Sends letters through FCM's HTTP v1 API.
final class FCMGateway: Sendable {
    /// Letters that agree in these have the same message, language and badge aside.
    private struct Destination: Hashable {
        let arm: Arm?
        let isApple: Bool
        let start: Timestamp
        let expiry: Timestamp?
    }

    private let settings: FCMSettings
    private let lanes: LanePool
    private let token: BearerToken

    init(_ settings: FCMSettings) throws {
        self.settings = settings
        lanes = try LanePool(settings.endpoint, connections: settings.connections)
        token = BearerToken(issue: try TokenExchange(settings).fetch)
    }

    func send(_ indices: [Int], of shipment: Shipment) async {
        do throws(Verdict) {
            if let verdict = shipment.consignment.knownRefusal(scope: settings.name) { throw verdict }
            let bearer = try await token.current()
            let letters = shipment.consignment.letters
            let groups = Dictionary(grouping: indices) {
                Destination(
                    arm: letters[$0].arm, isApple: letters[$0].recipient.deviceType.isApple, start: letters[$0].start,
                    expiry: letters[$0].expiry)
            }
            lanes.send(groups.flatMap { requests(for: $1, of: shipment, to: $0, bearer: bearer) }, on: shipment.track)
        } catch {
            for index in indices { shipment.record(error, forLetter: index) }
        }
    }

    private func requests(for indices: [Int], of shipment: Shipment, to destination: Destination, bearer: String)
        -> [OutboundRequest]
    {
        let brief = shipment.consignment.brief
        let builder = FCMPayload(
            message: brief.request.variant(destination.arm).message, pushId: brief.objectId,
            sendTime: destination.start,
            expiry: destination.expiry, now: .now)
        var messages = PayloadCache(message: builder.message) { translation, badge -> JSONObject? in
            let size =
                destination.isApple ? builder.appleSize(translation, badge: badge) : builder.androidSize(translation)
            guard size <= FCMPayload.largestData else { return nil }
            return destination.isApple ? builder.forApple(translation, badge: badge) : builder.forAndroid(translation)
        }
        let path = settings.sendPath
        let headers = HeaderList([("authorization", "Bearer \(bearer)"), ("content-type", "application/json")])
        return indices.compactMap { index in
            let letter = shipment.consignment.letters[index]
            guard var message = messages.payload(for: letter) else {
                shipment.record(.rejected("PayloadTooLarge"), forLetter: index)
                return nil
            }
            message["token"] = .string(letter.recipient.token)
            let body: JSON = ["message": .object(message)]
            return OutboundRequest(path: path, headers: headers, body: body.bytes, permit: shipment.permit) { [self] in
                shipment.record(verdict(on: $0, bearer: bearer, builder: builder), forLetter: index)
            }
        }
    }

    private func verdict(on result: TransferResult, bearer: String, builder: FCMPayload) -> Verdict {
        let verdict = result.verdict(credential: settings.name) { status, body, retryAfter in
            let answer = FCMAnswer(status: status, body: body, retryAfter: retryAfter)
            if answer.needsNewAccessToken, token.replace(bearer) { return .interrupted(answer.reason) }
            return answer.verdict(
                credential: settings.name, isPayloadKnownGood: builder.isKnownGood, sentAt: builder.now)
        }
        if verdict == .accepted { token.noteAccepted() }
        return verdict
    }
}
