import HTTP
import ParseAPI
import ParseCore
import Storage

/// The requests for a mailed link. Their reply is the same whether or not a user has the address.
struct MailRoutes {
    let accounts: Accounts

    var routes: [Route] {
        [
            Route("POST", "requestPasswordReset", .anyone) { try await queue(.passwordReset, for: $0) },
            Route("POST", "verificationEmailRequest", .anyone) { try await queue(.verification, for: $0) },
        ].map { $0.taking(body: ["email"]) }
    }

    private func queue(_ purpose: MailPurpose, for request: ParseRequest) async throws -> Response {
        guard let given = request.body["email"]?.nonNull, given != "" else {
            throw ParseError(.emailMissing, "You must provide an email.")
        }
        guard let address = given.string else { throw ParseError(.invalidEmailAddress, "email must be a string.") }
        guard accounts.settings.mail != nil else {
            throw ParseError(.forbidden, "This server sends no mail. It needs the settings mail and publicServerURL.")
        }
        try await accounts.storage.write { tables in
            let throttle = try MailThrottle(for: request, in: tables)
            if let user = try Self.user(at: address, for: purpose, in: tables) {
                try throttle.queue(purpose, for: user)
            }
        }
        accounts.mailWakeup.signal()
        return Response([:])
    }

    private static func user(at address: String, for purpose: MailPurpose, in tables: AppDataTables) throws
        -> ParseObject?
    {
        let userIds = try [UserKey.email(address), .username(address)].compactMap(tables.userKeys.user(with:))
        // A username counts only for a user who has no address.
        guard let user = try userIds.first.flatMap(tables.lockedUser)?.object, user.mailAddress == address,
            !user.isDisabledUser, purpose == .passwordReset || user.awaitsVerificationMail
        else { return nil }
        return user
    }
}
