internal import ParseCore

/// Why a call failed, or why a queued write was set aside.
public struct BelfryError: Error, Hashable, Codable, Sendable, CustomStringConvertible {
    /// What happened. Later releases may add kinds.
    public struct Kind: RawRepresentable, Hashable, Codable, Sendable {
        /// The kind's name, such as `refused`.
        public let rawValue: String

        /// Makes the kind with this name.
        public init(rawValue: String) { self.rawValue = rawValue }

        /// The server said no, and would say so again.
        public static let refused = Kind(rawValue: "refused")
        /// There was no usable answer: the network, a 5xx or 429, a captive portal, or a wrong URL or key.
        public static let unavailable = Kind(rawValue: "unavailable")
        /// The server could not be reached, but the write is on disk and will be retried. From a log-in or log-out,
        /// it means that the guest has writes left.
        public static let stillQueued = Kind(rawValue: "stillQueued")
        /// There is no session, or it has ended. The user's queued writes wait for the next log-in.
        public static let notLoggedIn = Kind(rawValue: "notLoggedIn")
        /// A try went unanswered, and the server can no longer tell if it has applied the write: 30 days have passed, or
        /// the write deletes the user and the session has ended.
        public static let expired = Kind(rawValue: "expired")
        /// The app has taken the write out of the queue.
        public static let discarded = Kind(rawValue: "discarded")
        /// The write needs an object or a file that could not be saved.
        public static let dependencyFailed = Kind(rawValue: "dependencyFailed")
        /// A value, a name or a query is not valid. Nothing was stored or sent.
        public static let invalidInput = Kind(rawValue: "invalidInput")
        /// A value does not fit the type that was asked for.
        public static let decoding = Kind(rawValue: "decoding")
        /// The transport cannot do this.
        public static let unsupported = Kind(rawValue: "unsupported")
        /// The cache has no result for the query, or only one that is too old.
        public static let notCached = Kind(rawValue: "notCached")
        /// The client has been closed.
        public static let closed = Kind(rawValue: "closed")
        /// The local store cannot be read. It has been left as it is.
        public static let damagedStore = Kind(rawValue: "damagedStore")
        /// A later release wrote the local store. It has been left as it is.
        public static let newerStore = Kind(rawValue: "newerStore")
        /// There is no room on the disk. The call changed nothing, and earlier writes are safe.
        public static let diskFull = Kind(rawValue: "diskFull")
        /// The local store failed in another way, as when its folder cannot be written.
        public static let storage = Kind(rawValue: "storage")
    }

    /// What happened.
    public let kind: Kind
    /// The error code of the Parse protocol, such as 101 for an object that was not found.
    public let code: Int?
    /// The cause, in English.
    public let message: String
    /// How many seconds the server has asked the client to wait.
    var retryAfter: Int?

    /// Makes an error, as a custom ``Transport`` or ``SessionStore`` may need to.
    public init(_ kind: Kind, _ message: String, code: Int? = nil) {
        self.kind = kind
        self.message = message
        self.code = code
    }

    /// The message, with the code.
    public var description: String { code.map { "\(message) (code \($0))" } ?? message }

    /// - Parameter kind: The kind for an error that is not one of ours.
    init(_ error: any Error, otherwise kind: Kind) {
        switch error {
        case let error as BelfryError: self = error
        case let error as ParseError: self.init(.invalidInput, error.message, code: error.code?.rawValue)
        default: self.init(kind, String(describing: error))
        }
    }

    /// Whether it is the local store that has failed.
    var isFromStore: Bool { [.damagedStore, .diskFull, .storage].contains(kind) }

    static let notFound = BelfryError(.refused, "Object not found.", code: 101)
    static let closed = BelfryError(.closed, "The client has been closed.")
    static let notLoggedIn = BelfryError(.notLoggedIn, "The user is not logged in.")
    static let sessionEnded = BelfryError(.notLoggedIn, "The session has ended. Log in again, or log out.", code: 209)
    static let discarded = BelfryError(.discarded, "The write has been discarded.")
}
