import Cryptography
import ParseAPI
import ParseCore
import Storage

/// A session that a request is about to start. The write must hold the lock on its user's row.
struct NewSession {
    /// How it comes about.
    enum Origin {
        case signUp
        case logIn(provider: String)
        /// A user makes it for another device.
        case create
        case upgrade

        fileprivate var json: JSON {
            switch self {
            case .signUp: ["action": "signup", "authProvider": "password"]
            case .logIn(let provider): ["action": "login", "authProvider": .string(provider)]
            case .create: ["action": "create"]
            case .upgrade: ["action": "upgrade"]
            }
        }
    }

    /// Ending all of a user's sessions is one write, so their number needs a bound.
    private static let maxPerUser = 1000

    private let origin: Origin
    private let request: ParseRequest
    private let length: Duration

    init(_ origin: Origin, for request: ParseRequest, accounts: Accounts) {
        self.origin = origin
        self.request = request
        length = accounts.settings.sessionLength
    }

    /// Starts it, and returns the reply to a log-in: the user's row with the token.
    func logIn(_ user: ParseObject, in tables: AppDataTables) throws -> JSONObject {
        let token = try start(for: user, in: tables).token
        return try tables.ownView(of: user, for: request).merging(["sessionToken": .string(token)])
    }

    /// Stores it, in place of the user's earlier session on the same installation.
    func start(for user: ParseObject, in tables: AppDataTables) throws -> (row: ParseObject, token: String) {
        try tables.schemas.prefetch(.session)
        var row = ParseObject(createdAt: tables.now, fields: fields(userId: user.objectId, now: tables.now))
        if let installationId = request.header("x-parse-installation-id") {
            guard installationId.utf8.count <= Limits.identifierBytes else {
                throw ParseError(
                    .pastLimit, "The installation id is past the limit of \(Limits.identifierBytes) bytes.")
            }
            try tables.sessions.end(ofUser: user.objectId, installationId: installationId)
            row.fields["installationId"] = .string(installationId)
        }
        try Self.makeRoom(userId: user.objectId, in: tables)
        try tables.objects(.session).insert(row)
        return (row, try Self.issueToken(for: row, in: tables))
    }

    /// The fields that every session has.
    func fields(userId: String, now: Timestamp) -> JSONObject {
        [
            "user": JSON(pointerTo: userId, in: ParseClass.user.name), "createdWith": origin.json,
            "expiresAt": JSON(date: now + length),
        ]
    }

    /// Makes room for one more of the user's sessions, by ending the oldest if there are too many.
    static func makeRoom(userId: String, in tables: AppDataTables) throws {
        try tables.sessions.endOldest(ofUser: userId, keeping: maxPerUser - 1)
    }

    /// Gives a stored row its token, which can never be read again.
    static func issueToken(for row: ParseObject, in tables: AppDataTables) throws -> String {
        let token = "r:" + [UInt8](randomCount: 16).hex
        try tables.sessions.setToken(token, of: row)
        return token
    }
}
