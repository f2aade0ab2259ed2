/// Who a client is, as far as ACLs and permissions care.
package struct Caller: Sendable {
    /// The session by which a caller has been recognised.
    package struct Session: Sendable {
        /// The objectId of its row.
        package let id: String
        package let token: String
        /// Nil if it never expires.
        package let expiresAt: Timestamp?

        package init(id: String, token: String, expiresAt: Timestamp?) {
            self.id = id
            self.token = token
            self.expiresAt = expiresAt
        }
    }

    package static let anonymous = Caller(user: nil, roles: [])

    /// Nil without a session.
    package let userId: String?
    /// Nil without a session, and for one that is the upstream's.
    package let session: Session?
    /// The keys that stand for the caller in an ACL or a permission: `*` first, then the user's id and each `role:Name`.
    let permissionKeys: [String]
    private var readUser: @Sendable () -> JSONObject?

    package init(user: JSONObject?, roles: [String]) {
        self.init(userId: user?["objectId"]?.string, roles: roles, session: nil) { user }
    }

    package init(userId: String?, roles: [String], session: Session?, readUser: @escaping @Sendable () -> JSONObject?) {
        self.userId = userId
        self.session = session
        self.readUser = readUser
        permissionKeys = userId.map { ["*", $0] + roles.map { "role:" + $0 } } ?? ["*"]
    }

    /// The caller's row in `_User`; nil without a session. Each use may parse the row anew.
    package var user: JSONObject? { readUser() }

    /// The same rights, for whoever holds many callers at once: a user's row can be large.
    package var withoutUserRow: Caller {
        var caller = self
        caller.readUser = { nil }
        return caller
    }

    /// Whether the user is what Parse calls an anonymous user.
    package var isGuest: Bool { user?["authData"]?["anonymous"]?.nonNull != nil }

    /// Whether that field of `row` points at the caller's user, or is a list with such a pointer.
    func isNamed(by field: String, of row: ParseObject?) -> Bool {
        guard let userId, let value = row?.fields[field] else { return false }
        return (value.array ?? [value]).contains(JSON(pointerTo: userId, in: ParseClass.user.name))
    }
}
