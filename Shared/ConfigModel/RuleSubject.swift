import Cryptography
import ParseCore
import Storage

/// The device for which the config's rules are evaluated.
package struct RuleSubject: Sendable {
    /// The id is in lower case, as it is stored.
    package let installationId: String
    /// It is nil if none is stored, or if no rule needs it.
    package let installation: ParseObject?
    /// The key of the stored installation, if that has been looked up.
    package let key: Int64?
    /// The object ids of experiments that it takes part in, though it may no longer match their `where`.
    package private(set) var joinedExperiments: Set<String> = []

    package init(installationId: String, installation: ParseObject?, key: Int64? = nil) {
        self.installationId = installationId
        self.installation = installation
        self.key = key
    }

    /// - Parameter participants: What some experiments have stored of it, by their object ids.
    package mutating func join(_ participants: [String: Participant]) {
        joinedExperiments = Set(participants.filter { $0.value.firstReadAt != nil }.keys)
    }

    /// The subject's place in a rollout of `parameter`: at least 0, and under 100.
    ///
    /// This formula decides which devices are in every running rollout, so it must never change.
    package func percentile(for parameter: String) -> Double {
        let digest = Digest.sha256(Array("\(parameter).\(installationId)".utf8))
        return Double(digest.prefix(4).reduce(UInt32(0)) { $0 << 8 | UInt32($1) }) / 0x1p32 * 100
    }
}
