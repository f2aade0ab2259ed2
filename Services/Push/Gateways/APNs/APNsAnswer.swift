import ParseModel

/// What APNs answered, and what to do about it.
struct APNsAnswer {
    /// What the reaction depends on besides the answer.
    struct Circumstances: Sendable {
        /// The name of the credential's setting.
        let credential: String
        let topic: String
        /// True if the topic is only what the installation claimed, which anyone can write.
        let isTopicFromDevice: Bool
        let hasNextCredential: Bool
    }

    private static let requestFaults: Set = [
        "BadCollapseId", "BadExpirationDate", "BadMessageId", "BadPriority", "InvalidPushType", "DuplicateHeaders",
        "PayloadEmpty",
    ]
    private static let topicFaults: Set = ["BadTopic", "MissingTopic", "TopicDisallowed"]
    private static let credentialAdvice = [
        "ExpiredProviderToken": "A token that was just signed is called expired, so check this machine's clock.",
        "InvalidProviderToken":
            "Check that the key file, keyId and teamId belong together, and that the key is not revoked.",
        "MissingProviderToken": "APNs saw neither a provider token nor a certificate.",
        "UnrelatedKeyIdInToken": "The key does not belong to the team that the connection serves.",
        "BadEnvironmentKeyIdInToken": "The key is for the other environment, so check production.",
        "BadCertificateEnvironment": "The certificate is for the other environment, so check production.",
        "BadCertificate": "The certificate has expired, is revoked or is not for APNs.",
        "Forbidden": "The credential may not send this.",
        "BadPath": "Check url.",
        "MethodNotAllowed": "Check url.",
    ]

    let status: Int
    let reason: String
    /// With a 410: when APNs found the token dead.
    private let timestamp: Timestamp?

    init(status: Int, body: [UInt8]) {
        let json = try? JSON(parsing: body)
        (self.status, reason) = (status, Verdict.reason(json?["reason"]?.string, status: status))
        timestamp = json?["timestamp"]?.int.map { Timestamp(milliseconds: Int64($0)) }
    }

    /// Whether later sends should go over a new connection.
    var endsConnection: Bool {
        ["IdleTimeout", "Shutdown", "TooManyProviderTokenUpdates"].contains(reason)
            || (status == 403 && reason != "ExpiredProviderToken")
    }

    /// - Parameter lastReason: What the device's previous try ran into.
    func verdict(in circumstances: Circumstances, lastReason: String?, sentAt: Timestamp) -> Verdict {
        let turnedDown: Verdict = circumstances.hasNextCredential ? .notForCredential(reason) : .rejected(reason)
        switch reason {
        case _ where status == 410:
            return .tokenDead(reason, since: timestamp ?? sentAt)
        case "BadDeviceToken", "DeviceTokenNotForTopic":
            return turnedDown
        case "IdleTimeout", "UnrelatedKeyIdInToken":
            guard lastReason == reason else { return .interrupted(reason) }
        case "BadTopic", "MissingTopic", "TopicDisallowed", "InvalidPushType":
            // One phone that names a wrong topic must not be able to stop the push for all.
            if circumstances.isTopicFromDevice { return turnedDown }
        default:
            break
        }
        if let refusal = refusal(in: circumstances) { return .refused(refusal) }
        if status == 503 || reason == "IdleTimeout" || reason == "TooManyProviderTokenUpdates" {
            return .unavailable(reason)
        }
        return status == 429 || status >= 500 ? .troubled(reason) : .rejected(reason)
    }

    private func refusal(in circumstances: Circumstances) -> Refusal? {
        let (credential, topic) = (circumstances.credential, circumstances.topic)
        if Self.topicFaults.contains(reason) {
            let message =
                "APNs refused the topic \(topic) for \(credential) (\(reason)). Check that it is a bundle id of that team."
            return Refusal(scope: "\(credential) \(topic)", reason: reason, message: message)
        }
        let advice =
            Self.requestFaults.contains(reason) ? "Check the push's headers and data." : Self.credentialAdvice[reason]
        return advice.map {
            Refusal(scope: credential, reason: reason, message: "APNs refused \(credential) (\(reason)). \($0)")
        }
    }
}
