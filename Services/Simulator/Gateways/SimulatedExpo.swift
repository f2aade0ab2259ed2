import ParseCore

/// Checks and answers requests as Expo's push service does. A dead token gets a ticket, and an error in its receipt.
struct SimulatedExpo {
    static let pathPrefix = "/--/api/v2/push/"

    private static let maxMessages = 100
    private static let tokenPrefix = "ExponentPushToken["
    /// A ticket's id says what its receipt will be, so nothing need be remembered.
    private static let deadTicketPrefix = "dead-"

    private var ticketCount = 0

    /// Returns the response, and the pushes that reach their devices.
    mutating func respond(to request: Request) -> (response: GatewayResponse, pushes: [AcceptedPush]) {
        let body = request.isOversized ? nil : try? JSON(parsing: request.body, maxDepth: 128)
        switch request.path?.after(Self.pathPrefix) {
        case "send" where request.method == "POST": return send(body?.array ?? [])
        case "getReceipts" where request.method == "POST": return (receipts(for: body?["ids"]?.array ?? []), [])
        default: return (Self.refusal(404, code: "NOT_FOUND"), [])
        }
    }

    private mutating func send(_ messages: [JSON]) -> (response: GatewayResponse, pushes: [AcceptedPush]) {
        let tokens = messages.compactMap { $0["to"]?.string }
        guard messages.count <= Self.maxMessages else {
            return (Self.refusal(400, code: "PUSH_TOO_MANY_NOTIFICATIONS"), [])
        }
        guard !tokens.isEmpty, tokens.count == messages.count else {
            return (Self.refusal(400, code: "VALIDATION_ERROR"), [])
        }
        var tickets: [JSON] = []
        var pushes: [AcceptedPush] = []
        for (token, message) in zip(tokens, messages) {
            let isDead = token.after(Self.tokenPrefix)?.isUnregisteredToken == true
            ticketCount += 1
            tickets.append(["status": "ok", "id": "\(isDead ? Self.deadTicketPrefix : "")\(ticketCount)"])
            if !isDead { pushes.append(AcceptedPush(gateway: .expo, token: token, body: message.bytes)) }
        }
        return (GatewayResponse(status: 200, body: ["data": .array(tickets)]), pushes)
    }

    private func receipts(for ids: [JSON]) -> GatewayResponse {
        let dead: JSON = ["status": "error", "details": ["error": "DeviceNotRegistered"]]
        let delivered: JSON = ["status": "ok"]
        let receipts = ids.compactMap(\.string).map { ($0, $0.hasPrefix(Self.deadTicketPrefix) ? dead : delivered) }
        return GatewayResponse(status: 200, body: ["data": .object(JSONObject(receipts))])
    }

    private static func refusal(_ status: Int, code: JSON) -> GatewayResponse {
        GatewayResponse(status: status, body: ["errors": [["code": code]]])
    }
}
