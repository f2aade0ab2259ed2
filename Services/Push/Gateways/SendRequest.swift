import HTTP
import ParseCore
import Storage

/// What a gateway is asked to send: the same campaign to some devices.
struct SendRequest: Sendable {
    /// The campaign's public id.
    let pushId: String
    /// Whether these should overtake broadcasts that are already under way.
    let isExpress: Bool
    /// The window of their send queue, which all the pushes that wait for an answer there share.
    let window: Int
    /// Whether the push has been sent to other devices of the same chunk, by any process.
    let hasReachedOthers: Bool
    /// While this is valid, queued pushes may still go out. One that is held back gets `SendResult.withdrawn`.
    let permit: RevocableSendPermit
    /// Which pushes to send. Each push is read, and its result is recorded, under its index.
    private(set) var indices: [Int]
    private let pushes: [OutgoingPush]
    private let messageForArm: @Sendable (Arm?) -> Message
    private let knownErrors: JSONObject

    /// - Parameter knownErrors: The messages of the configuration errors that the campaign has met, by their scope.
    init(
        pushId: String, pushes: [OutgoingPush], isExpress: Bool, window: Int, hasReachedOthers: Bool,
        permit: RevocableSendPermit, knownErrors: JSONObject, message: @escaping @Sendable (Arm?) -> Message
    ) {
        self.pushId = pushId
        self.pushes = pushes
        self.isExpress = isExpress
        self.window = window
        self.hasReachedOthers = hasReachedOthers
        self.permit = permit
        self.knownErrors = knownErrors
        indices = Array(pushes.indices)
        messageForArm = message
    }

    subscript(index: Int) -> OutgoingPush { pushes[index] }

    func message(for arm: Arm?) -> Message { messageForArm(arm) }

    /// The result for pushes in a scope where the campaign has already met an error, so that they need not be sent.
    func knownError(scope: String) -> SendResult? {
        knownErrors[scope]?.string.map {
            .configurationError(ConfigurationError(scope: scope, reason: "CredentialsRefused", message: $0))
        }
    }

    /// Divides the request into parts whose pushes have equal keys. The parts share the pushes, which are not copied.
    func grouped<Key: Equatable>(by key: (OutgoingPush) -> Key) -> [(key: Key, request: SendRequest)] {
        var keys: [Key] = []
        var groups: [[Int]] = []
        for index in indices {
            // There is seldom more than one group, so a search is quicker than hashing.
            let key = key(pushes[index])
            if let group = keys.firstIndex(of: key) {
                groups[group].append(index)
            } else {
                keys.append(key)
                groups.append([index])
            }
        }
        return zip(keys, groups).map { key, indices in
            var part = self
            part.indices = indices
            return (key, part)
        }
    }
}
