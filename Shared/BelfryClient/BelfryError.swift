internal import ParseCore

/// Why a call failed, or why a queued write was set aside.
public struct BelfryError: Error, Hashable, Codable, Sendable, CustomStringConvertible {
    /// What happened. Later releases may add kinds.
    public enum Kind: String, Codable, Sendable {
        /// The server said no, and would say so again.
        case refused
        /// There was no usable answer: the network, a 5xx or 429, a captive portal, or a wrong URL or key.
        case unavailable
        /// The server could not be reached, but the write is on disk and will be retried.
        case stillQueued
        /// There is no session, or it has ended. The user's queued writes wait for the next log-in.
        case notLoggedIn
        /// The write's first try went unanswered over 30 days ago. The server may or may not have applied it.
        case expired
        /// The write needs an object or a file that could not be saved.
        case dependencyFailed
        /// A value, a name or a query is not valid. Nothing was stored or sent.
        case invalidInput
        /// A value does not fit the type that was asked for.
        case decoding
        /// The transport cannot do this.
        case unsupported
        /// The cache has no result for the query, or only one that is too old.
        case notCached
        /// The client has been closed.
        case closed
        /// The local store cannot be read. It has been left as it is.
        case damagedStore
        /// A later release wrote the local store. It has been left as it is.
        case newerStore
        /// There is no room on the disk. The call changed nothing, and earlier writes are safe.
        case diskFull
        /// The local store failed in another way, as when its folder cannot be written.
        case storage
    }

    /// What happened.
    public let kind: Kind
    /// The error code of the Parse protocol, such as 101 for an object that was not found.
    public let code: Int?
    /// The cause, in English.
    public let message: String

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

    static let notFound = BelfryError(.refused, "Object not found.", code: 101)
    static let closed = BelfryError(.closed, "The client has been closed.")
    static let notLoggedIn = BelfryError(.notLoggedIn, "The user is not logged in.")
}
