import Cryptography
import ParseCore
import RegexMatching
import Runtime
import Storage

/// The rules for new passwords: those of the setting `passwordPolicy`, and those that always hold.
struct PasswordPolicy: Sendable {
    private static let maxPasswordBytes = 1024

    private var pattern: (any CompiledRegex)?
    private let patternMessage: String
    private let forbidsUsername: Bool
    /// How many of a user's latest passwords cannot be chosen again, counting the current one.
    private let historyLength: Int
    let maxAge: Duration?
    let resetLinkLifetime: Duration

    init(_ setting: Setting?, limits: Limits) throws {
        try setting?.requireKeys(among: [
            "validatorPattern", "validationError", "doNotAllowUsername", "maxPasswordHistory", "maxPasswordAge",
            "resetTokenValidityDuration",
        ])
        patternMessage =
            try setting?["validationError"]?.text() ?? "Password does not meet the Password Policy requirements."
        forbidsUsername = try setting?["doNotAllowUsername"]?.flag() ?? false
        historyLength = try setting?["maxPasswordHistory"]?.integer(in: 0...20) ?? 0
        let maxDays = try setting?["maxPasswordAge"]?.number(in: 0...36_500) ?? 0
        maxAge = maxDays > 0 ? .seconds(maxDays * 86_400) : nil
        let resetSeconds = try setting?["resetTokenValidityDuration"]?.integer(in: 1...7 * 86_400)
        resetLinkLifetime = resetSeconds.map { .seconds($0) } ?? MailPurpose.passwordReset.lifetime
        guard let source = setting?["validatorPattern"] else { return }
        let text = try source.text()
        do {
            pattern = try PCRE2Engine.pcre2.compile(text, options: [], stepLimit: limits.regexSteps)
        } catch {
            throw source.invalid(expected: "a regular expression (\(error.reason))")
        }
    }

    /// Checks all but the history, which takes hashing.
    func check(_ password: String, username: String?) throws(ParseError) {
        guard password.utf8.count <= Self.maxPasswordBytes else {
            throw ParseError(.requiredField, "The password is past the limit of \(Self.maxPasswordBytes) bytes.")
        }
        guard Bcrypt.canHash(password) else {
            throw ParseError(.requiredField, "A password cannot hold the character U+0000.")
        }
        if let pattern, pattern.search(in: password) != .found { throw ParseError(.requiredField, patternMessage) }
        if forbidsUsername, let username, password.containsBytes(of: username) {
            throw ParseError(.requiredField, "Password cannot contain your username.")
        }
    }

    /// The hashes of the passwords that the user may not choose again.
    func forbiddenHashes(in secrets: UserSecrets) -> [String] {
        Array((secrets.passwordHistory + [secrets.passwordHash].compactMap(\.self)).suffix(historyLength))
    }

    var reuseRefusal: ParseError {
        ParseError(.requiredField, "New password should not be the same as last \(historyLength) passwords.")
    }

    func replacePassword(in secrets: inout UserSecrets, withHash hash: String, at now: Timestamp) {
        secrets.passwordHistory = Array(forbiddenHashes(in: secrets).suffix(max(historyLength - 1, 0)))
        secrets.passwordHash = hash
        secrets.passwordChangedAt = now
    }
}
