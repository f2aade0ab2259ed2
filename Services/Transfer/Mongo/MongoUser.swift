import ParseCore
import Storage

/// What Parse Server stores of a user besides the ordinary fields.
enum MongoUser {
    static let authDataPrefix = "_auth_data_"

    /// A user's document, with a key for each provider in place of `authData`.
    static func spreadingAuthData(in document: JSONObject) -> JSONObject {
        var document = document
        for (provider, data) in document.removeValue(forKey: "authData")?.object ?? [:] {
            document[authDataPrefix + provider] = data
        }
        return document
    }

    static func keys(for secrets: UserSecrets) -> JSONObject {
        var keys = JSONObject()
        keys["_hashed_password"] = secrets.passwordHash.map(JSON.string)
        if !secrets.passwordHistory.isEmpty {
            keys["_password_history"] = .array(secrets.passwordHistory.map(JSON.string))
        }
        keys["_password_changed_at"] = secrets.passwordChangedAt.map { JSON(date: $0).extendedJSON }
        if secrets.failedLogins > 0 { keys["_failed_login_count"] = JSON(secrets.failedLogins) }
        keys["_account_lockout_expires_at"] = secrets.lockedUntil.map { JSON(date: $0).extendedJSON }
        return keys
    }
}
