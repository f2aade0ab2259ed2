import ParseAPI
import ParseCore
import Storage

/// Checks the name and the password of a log-in.
///
/// An unknown name, a wrong password and an account that is locked or disabled all take the same steps, with one hash
/// and one write, and get the same reply.
struct PasswordCheck: Sendable {
    /// A user, with the hash against which the password is checked.
    struct Candidate: Sendable {
        let user: ParseObject
        let passwordHash: String?
    }

    private enum Outcome {
        case accepted(Candidate)
        case refused
        case expired
    }

    private let accounts: Accounts
    private let request: ParseRequest
    private let username: String?
    private let email: String?
    private let password: String
    private let throttle: GuessThrottle

    init(_ request: ParseRequest, accounts: Accounts) throws(ParseError) {
        func isGiven(_ name: String) -> Bool { request.text(name) != nil || request.body[name]?.nonNull ?? "" != "" }
        guard isGiven("username") || isGiven("email") else {
            throw ParseError(.usernameMissing, "username/email is required.")
        }
        guard isGiven("password") else { throw ParseError(.passwordMissing, "password is required.") }
        self.accounts = accounts
        self.request = request
        username = request.text("username")
        email = request.text("email")
        guard ["username", "email"].allSatisfy({ !isGiven($0) || request.text($0) != nil }),
            let password = request.text("password"), let name = username ?? email,
            name.utf8.count <= Limits.identifierBytes
        else { throw .loginFailed }
        self.password = password
        // A backend with a master key calls for many people from one address.
        throttle = GuessThrottle(name: name, client: request.isFromClient ? request.clientAddress : nil)
    }

    /// Returns the user whose password it is, or throws.
    func run() async throws -> Candidate {
        let candidate = try await accounts.storage.read { tables -> Candidate? in
            try throttle.check(in: tables)
            return try findCandidate(in: tables)
        }
        let isRight = try await accounts.hasher.isMatch(
            password, hash: candidate?.passwordHash, for: request.clientAddress)
        let outcome = try await accounts.storage.write { tables -> Outcome in
            // Guesses that are sent at once all pass the first check. This one decides which of them get an answer.
            try throttle.check(in: tables)
            let outcome = try candidate.map { try recordAttempt(on: $0, isRight: isRight, in: tables) } ?? .refused
            if case .refused = outcome {
                try throttle.recordFailure(in: tables)
            } else {
                try throttle.recordSuccess(in: tables)
            }
            return outcome
        }
        switch outcome {
        case .accepted(let candidate): return candidate
        case .refused: throw ParseError.loginFailed
        case .expired: throw ParseError(.objectNotFound, "Your password has expired. Please reset your password.")
        }
    }

    private func findCandidate(in tables: AppDataTables) throws -> Candidate? {
        let keys: [UserKey] = username.map { [.username($0), .email($0)] } ?? email.map { [.email($0)] } ?? []
        guard let userId = try keys.compactMap(tables.userKeys.user(with:)).first,
            let user = try tables.objects(.user).find(objectId: userId)?.object,
            email == nil || user.fields["email"] == email.map(JSON.string)
        else { return nil }
        return Candidate(user: user, passwordHash: try tables.secrets.find(userId: userId).passwordHash)
    }

    private func recordAttempt(on candidate: Candidate, isRight: Bool, in tables: AppDataTables) throws -> Outcome {
        let userId = candidate.user.objectId
        guard let user = try tables.lockedUser(userId)?.object else { return .refused }
        let stored = try tables.secrets.find(userId: userId)
        let lockout = accounts.settings.lockout
        let isLocked = lockout != nil && stored.lockedUntil ?? .epoch > tables.now
        guard stored.passwordHash == candidate.passwordHash, !isLocked, !user.isDisabledUser else { return .refused }

        var secrets = stored
        if isRight {
            secrets.failedLogins = 0
            secrets.lockedUntil = nil
            // An imported password may have no date, and its age then counts from now.
            secrets.passwordChangedAt = secrets.passwordChangedAt ?? tables.now
        } else if let lockout {
            let isLastTry = secrets.failedLogins >= lockout.threshold - 1
            secrets.failedLogins = isLastTry ? 0 : secrets.failedLogins + 1
            secrets.lockedUntil = isLastTry ? tables.now + lockout.duration : nil
        }
        if secrets != stored { try tables.secrets.save(secrets, for: userId) }
        guard isRight else { return .refused }
        if let maxAge = accounts.settings.passwordPolicy.maxAge, let changedAt = secrets.passwordChangedAt,
            changedAt + maxAge < tables.now
        {
            return .expired
        }
        return .accepted(Candidate(user: user, passwordHash: secrets.passwordHash))
    }
}

extension ParseError {
    static let loginFailed = ParseError(.objectNotFound, "Invalid username/password.")
}
