import ParseCore

/// The stores for users, sessions and roles.
extension AppDataTables {
    package var userKeys: UserKeyStore { UserKeyStore(connection: connection, admitsTwins: admitsTwins) }
    package var secrets: UserSecretStore { UserSecretStore(connection: connection) }
    package var sessions: SessionStore { SessionStore(tables: self) }
    package var mailTokens: MailTokenStore { MailTokenStore(connection: connection) }
    package var pendingMail: PendingMailStore { PendingMailStore(connection: connection) }
    package var throttles: ThrottleStore { ThrottleStore(connection: connection) }
    var roles: RoleStore { RoleStore(connection: connection) }

    /// Keeps those stores in step with a write to a row, and refuses one that would make a duplicate.
    ///
    /// - Parameters:
    ///   - old: Nil for a new row.
    ///   - new: Nil for a deletion.
    func accountRowChanged(in parseClass: ParseClass, from old: ParseObject?, to new: ParseObject?) throws {
        guard parseClass.name.utf8.first == UInt8(ascii: "_"), let objectId = (new ?? old)?.objectId else { return }
        switch parseClass {
        case .user:
            try new?.requireAbsent(["password", "sessionToken"], in: parseClass)
            try userChanged(objectId, from: old, to: new)
        case .session:
            try new?.requireAbsent(["sessionToken"], in: parseClass)
            try sessions.rowChanged(objectId, isNew: old == nil, to: new)
        case .role:
            try roles.rename(objectId, from: old?.text("name"), to: new?.text("name"))
        default:
            break
        }
    }

    private func userChanged(_ userId: String, from old: ParseObject?, to new: ParseObject?) throws {
        try userKeys.replace(old?.userKeys ?? [], with: new?.userKeys ?? [], for: userId)
        if new?.isDisabledUser ?? true { try sessions.endAll(ofUser: userId) }
        // A link that went to an earlier address must not act on the account any longer.
        if let old, new == nil || old.mailAddress.map(JSON.string) != new?.mailAddress.map(JSON.string) {
            for purpose in MailPurpose.allCases { try mailTokens.removeAll(for: purpose, userId: userId) }
            try pendingMail.removeAll(ofUser: userId)
        }
        if new == nil {
            try secrets.delete(userId: userId)
            try replies.removeAll(about: [.user(id: userId)])
        }
    }
}

/// What the fields of a row of `_User` mean.
extension ParseObject {
    /// A master disables an account by giving it an empty ACL.
    package var isDisabledUser: Bool { fields["ACL"]?.object?.isEmpty == true }

    /// Where the user's mail goes. Many apps have their users give an address as the username.
    package var mailAddress: String? { text("email") ?? text("username") }

    fileprivate var userKeys: [UserKey] {
        let identities = (fields["authData"]?.object ?? [:]).compactMap { provider, data in
            data["id"]?.string.map { UserKey.identity(provider: provider, id: $0) }
        }
        return [text("username").map(UserKey.username), text("email").map(UserKey.email)].compactMap(\.self)
            + identities
    }

    /// Secrets are stored hashed and apart, where no query, webhook or export can come upon them.
    fileprivate func requireAbsent(_ secrets: [String], in parseClass: ParseClass) throws(ParseError) {
        guard let field = secrets.first(where: { fields[$0]?.nonNull != nil }) else { return }
        throw ParseError(.invalidFieldName, "\(field) cannot be stored as a field of \(parseClass.name).")
    }
}
