import ParseAPI
import Runtime

/// The settings for users, their sessions, their passwords and their mail.
struct AccountSettings: Sendable {
    /// The setting `accountLockout`.
    struct Lockout: Sendable {
        let threshold: Int
        let duration: Duration
        let endsOnPasswordReset: Bool

        init(_ setting: Setting) throws(UsageError) {
            try setting.requireKeys(among: ["threshold", "duration", "unlockOnPasswordReset"])
            threshold = try setting.required("threshold").integer(in: 1...999)
            duration = .seconds(60 * (try setting.required("duration").number(in: 0.001...99_999)))
            endsOnPasswordReset = try setting["unlockOnPasswordReset"]?.flag() ?? false
        }
    }

    let appName: String
    let sessionLength: Duration
    let providers: ProviderSettings
    /// Nil if no mail can be sent.
    let mail: MailSettings?
    let verifiesEmails: Bool
    let requiresVerifiedEmail: Bool
    let lockout: Lockout?
    let passwordPolicy: PasswordPolicy

    /// - Parameter inbox: Takes the mail in place of a mail server.
    init(_ settings: Settings, inbox: MailInbox?) throws {
        let sources = settings.sources
        appName = try sources["appName"]?.text() ?? settings.keys.appId
        sessionLength = .seconds(try sources["sessionLength"]?.integer(in: 1...100 * 31_536_000) ?? 31_536_000)
        providers = try ProviderSettings(sources)
        mail = try MailSettings(settings, inbox: inbox)
        verifiesEmails = try sources["verifyUserEmails"]?.flag() ?? false
        requiresVerifiedEmail = try sources["preventLoginWithUnverifiedEmail"]?.flag() ?? false
        lockout = try sources["accountLockout"].map { try Lockout($0) }
        passwordPolicy = try PasswordPolicy(sources["passwordPolicy"], limits: settings.limits)
        guard mail != nil || !verifiesEmails else {
            throw UsageError("verifyUserEmails needs mail, as {url, from}, to send its links.")
        }
        guard verifiesEmails || !requiresVerifiedEmail else {
            throw UsageError("preventLoginWithUnverifiedEmail needs verifyUserEmails, or no new user could log in.")
        }
    }
}
