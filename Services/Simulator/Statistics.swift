import ParseCore

/// Counts of connections and push requests. An exchange for an access token is not a push request.
struct Statistics {
    var connections = 0
    private var requests = 0
    private var accepted = 0
    private var refused = 0
    private var firstAt: Timestamp?
    private var lastAt: Timestamp?
    private var seenTokens: SeenTokens?

    init(seenTokens: SeenTokens?) { self.seenTokens = seenTokens }

    mutating func count(_ response: GatewayResponse, at now: Timestamp) {
        requests += 1
        firstAt = firstAt ?? now
        lastAt = now
        if response.status >= 300 { refused += 1 }
        guard let push = response.push else { return }
        accepted += 1
        seenTokens?.add(push.token)
    }

    mutating func reset() { self = Statistics(seenTokens: seenTokens == nil ? nil : SeenTokens()) }

    var json: JSON {
        var counts: JSONObject = [
            "requests": JSON(requests),
            "accepted": JSON(accepted),
            "refused": JSON(refused),
            "connections": JSON(connections),
            "firstAt": firstAt.map { JSON($0.milliseconds) } ?? .null,
            "lastAt": lastAt.map { JSON($0.milliseconds) } ?? .null,
        ]
        if let seenTokens {
            counts["uniqueTokens"] = JSON(seenTokens.unique)
            counts["duplicates"] = JSON(seenTokens.duplicates)
            counts["untracked"] = JSON(seenTokens.untracked)
        }
        return .object(counts)
    }
}
