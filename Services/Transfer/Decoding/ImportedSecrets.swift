import Cryptography
import ParseCore
import Storage

/// What a user's or a session's row holds that is never served. No message here repeats a value.
struct ImportedSecrets: Sendable {
    /// A token from a link that Parse Server has mailed.
    struct MailedToken: Sendable {
        let text: String
        let purpose: MailPurpose
        let expiresAt: Timestamp?
    }

    /// The name of a password's hash in the exports of Parse.com and Parse Dashboard.
    static let hashField = "bcryptPassword"
    /// `belfry export` has the SHA-256 of a session's token under this key, in base64.
    static let tokenDigestKey = "_session_token_sha256"

    private static let fieldsByFolding = [
        "password": "password", "passwd": "password", "pwd": "password", "bcryptpassword": hashField,
        "hashedpassword": hashField, "passwordhash": hashField,
    ]

    /// Nil once it has been hashed.
    var password: String?
    /// Whether the hash is made from `password`, and so is another in each run.
    private(set) var wasInClear = false
    var user = UserSecrets()
    private(set) var mailedTokens: [MailedToken] = []
    private(set) var sessionTokenDigest: [UInt8]?

    /// The secret that a column of users holds, however its heading is spelled.
    static func field(forHeading heading: String) -> String? { fieldsByFolding[heading.folded] }

    init(takenFrom row: inout JSONObject, of parseClass: ParseClass, warn: (String) -> Void) throws(ParseError) {
        guard parseClass.hasSecrets else { return }
        let token = try Self.text("_session_token", takenFrom: &row)
        let restToken = try Self.text("sessionToken", takenFrom: &row)
        guard parseClass == .user else {
            let digest = try Self.text(Self.tokenDigestKey, takenFrom: &row).flatMap([UInt8].init(base64:))
            sessionTokenDigest =
                (token ?? restToken).map { Digest.sha256(Array($0.utf8)) } ?? (digest?.count == 32 ? digest : nil)
            return
        }
        if token != nil || restToken != nil {
            warn("A user's own session token is left out. Sessions come from _Session.")
        }
        try takePassword(from: &row, warn: warn)
        try takeLockout(from: &row)
        try takeMailedTokens(from: &row)
        try Self.gatherAuthData(in: &row)
    }

    private mutating func takePassword(from row: inout JSONObject, warn: (String) -> Void) throws(ParseError) {
        // A database's export has exact names, and any others are the app's own fields.
        let isExported = row["_id"] != nil || (row["objectId"] != nil && row["updatedAt"] != nil)
        for key in row.keys where !isExported || ["password", "_hashed_password", Self.hashField].contains(key) {
            guard let field = Self.field(forHeading: key), let text = try Self.text(key, takenFrom: &row) else {
                continue
            }
            if field == Self.hashField {
                user.passwordHash = try Self.checkedHash(.string(text), key: key)
            } else {
                password = text
            }
        }
        if user.passwordHash != nil, password.take() != nil {
            warn("A row has both a password and a hash. The hash is kept.")
        }
        if password.map(Self.isHash) == true {
            throw .badRow("password holds a bcrypt hash. Name that column \(Self.hashField).")
        }
        wasInClear = password != nil
        let history = row.removeValue(forKey: "_password_history")?.array ?? []
        user.passwordHistory = try history.map { hash throws(ParseError) in
            try Self.checkedHash(hash, key: "_password_history")
        }
        user.passwordChangedAt = try Self.time("_password_changed_at", takenFrom: &row)
    }

    private mutating func takeLockout(from row: inout JSONObject) throws(ParseError) {
        user.failedLogins = max(try row.removeValue(forKey: "_failed_login_count")?.fromExtendedJSON().int ?? 0, 0)
        user.lockedUntil = try Self.time("_account_lockout_expires_at", takenFrom: &row)
    }

    private mutating func takeMailedTokens(from row: inout JSONObject) throws(ParseError) {
        for (key, purpose) in [
            ("_email_verify_token", MailPurpose.verification), ("_perishable_token", .passwordReset),
        ] {
            let expiresAt = try Self.time(key + "_expires_at", takenFrom: &row)
            guard let text = try Self.text(key, takenFrom: &row) else { continue }
            if purpose == .verification, row["emailVerified"] == true { continue }
            mailedTokens.append(MailedToken(text: text, purpose: purpose, expiresAt: expiresAt))
        }
    }

    /// MongoDB has a key for each provider. One that was unlinked is null.
    private static func gatherAuthData(in row: inout JSONObject) throws(ParseError) {
        let given = row.removeValue(forKey: "authData")?.nonNull ?? [:]
        guard var providers = given.object else { throw .badRow("authData must be an object.") }
        for key in row.keys {
            if let provider = key.after(MongoUser.authDataPrefix) { providers[provider] = row.removeValue(forKey: key) }
        }
        providers = providers.filter { !$0.value.isNull }
        if !providers.isEmpty { row["authData"] = .object(providers) }
    }

    private static func isHash(_ text: String) -> Bool {
        text.utf8.count == 60 && ["$2a$", "$2b$", "$2y$"].contains(where: text.hasPrefix)
    }

    private static func checkedHash(_ value: JSON, key: String) throws(ParseError) -> String {
        guard let text = value.string?.trimmed, isHash(text) else {
            throw .badRow("\(key) must be a bcrypt hash: 60 characters that start with $2a$, $2b$ or $2y$.")
        }
        return text
    }

    private static func text(_ key: String, takenFrom row: inout JSONObject) throws(ParseError) -> String? {
        guard let value = row.removeValue(forKey: key)?.nonNull, value != "" else { return nil }
        guard let text = value.string else { throw .badRow("\(key) must be text.") }
        return text
    }

    private static func time(_ key: String, takenFrom row: inout JSONObject) throws(ParseError) -> Timestamp? {
        guard let value = try row.removeValue(forKey: key)?.fromExtendedJSON().nonNull else { return nil }
        guard let time = value.date ?? value.string.flatMap(Timestamp.init(iso:)) else {
            throw .badRow("\(key) must be a date.")
        }
        return time
    }
}

extension ParseClass {
    /// Whether its rows come with passwords or tokens.
    var hasSecrets: Bool { self == .user || self == .session }
}
