import ParseCore

/// A push that the simulator accepted.
package struct Delivery: Sendable {
    package enum Gateway: String, Sendable {
        case apns
        case fcm
        case web
        case expo
    }

    /// Counts accepted pushes from 1, across all gateways.
    package let sequence: Int
    package let receivedAt: Timestamp
    let push: AcceptedPush

    package var gateway: Gateway { push.gateway }
    package var token: String { push.token }

    /// The headers with the push's options. FCM and Expo have none: their options are in the payload.
    package var headers: JSONObject { push.headers.json.merging(push.webHeaders) }

    /// The request's body. For Web Push it is decrypted, and for Expo it is the one message.
    package var payload: JSON { (try? JSON(parsing: push.body)) ?? .null }

    package var json: JSON {
        [
            "sequence": JSON(sequence),
            "receivedAt": .string(receivedAt.iso),
            "gateway": .string(gateway.rawValue),
            "token": .string(token),
            "headers": .object(headers),
            "payload": payload,
        ]
    }
}
