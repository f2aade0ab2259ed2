import HTTP
import ParseCore
import Storage

/// What a link in a mail does. Its token alone says whose it is, so the link outlasts a change of username.
struct MailedLink: Sendable {
    let token: String
    let accounts: Accounts

    /// Returns nil if the token is unknown, spent or expired.
    func user(for purpose: MailPurpose) async throws -> ParseObject? {
        try await accounts.storage.read { try lockedUser(for: purpose, in: $0)?.object }
    }

    /// Returns false if the link does not work.
    func verifyEmail() async throws -> Bool {
        // Anyone can send a token, so only one that exists gets as far as the writer.
        guard try await user(for: .verification) != nil else { return false }
        return try await accounts.storage.write { tables in
            guard let stored = try lockedUser(for: .verification, in: tables) else { return false }
            try tables.objects(.user).edit(key: stored.key, at: tables.now) { $0["emailVerified"] = true }
            try tables.mailTokens.removeAll(for: .verification, userId: stored.object.objectId)
            return true
        }
    }

    /// Returns false if the link does not work. If it throws because the password is refused, the link still works.
    func resetPassword(to password: String, client: IPAddress?) async throws -> Bool {
        guard let user = try await user(for: .passwordReset) else { return false }
        guard !password.isEmpty else { throw ParseError(.passwordMissing, "Enter a new password.") }
        try accounts.settings.passwordPolicy.check(password, username: user.text("username"))
        let hash = try await accounts.hash(newPassword: password, userId: user.objectId, client: client)
        return try await accounts.storage.write { tables in
            guard let stored = try lockedUser(for: .passwordReset, in: tables) else { return false }
            try accounts.setPassword(hash: hash, userId: user.objectId, in: tables)
            try tables.objects(.user).edit(key: stored.key, at: tables.now) { _ in }
            try forgetFailures(of: stored.object, client: client, in: tables)
            return true
        }
    }

    /// Someone who has forgotten a password has often just guessed at it.
    private func forgetFailures(of user: ParseObject, client: IPAddress?, in tables: AppDataTables) throws {
        for name in ["username", "email"].compactMap(user.text) {
            try GuessThrottle(name: name, client: client).recordSuccess(in: tables)
        }
        var secrets = try tables.secrets.find(userId: user.objectId)
        secrets.failedLogins = 0
        if accounts.settings.lockout?.endsOnPasswordReset ?? true { secrets.lockedUntil = nil }
        try tables.secrets.save(secrets, for: user.objectId)
    }

    /// It looks for the token again once it has the lock, since a racing request may have spent it.
    private func lockedUser(for purpose: MailPurpose, in tables: AppDataTables) throws -> StoredObject? {
        guard let userId = try tables.mailTokens.user(withToken: token, for: purpose),
            let stored = try tables.lockedUser(userId), !stored.object.isDisabledUser,
            try tables.mailTokens.user(withToken: token, for: purpose) != nil
        else { return nil }
        return stored
    }
}
