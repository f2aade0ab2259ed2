import HTTP
import ParseAPI
import ParseCore
import Storage

/// Answers under `/apps`, where the links in mail lead. A browser opens them, so they take no keys.
struct LinkMiddleware: Middleware {
    private static let maxFormBytes = 16 << 10

    let accounts: Accounts
    let settings: Settings

    private var pages: LinkPages { LinkPages(appName: accounts.settings.appName) }

    func handle(_ request: Request, target: Target, label: inout RequestLabel) throws(ParseError) -> MiddlewareResult {
        guard target.segments.count == settings.mount.count + 3, target.segments[settings.mount.count] == "apps",
            let path = settings.pathUnderMount(target.segments), path[1] == settings.keys.appId
        else { return .next }
        let link = MailedLink(token: target.query.first { $0.name == "token" }?.value ?? "", accounts: accounts)
        let result: MiddlewareResult
        switch (request.method, path[2]) {
        case ("GET", MailPurpose.verification.pathSegment):
            result = .respondLater { pages.redirect(to: try await link.verifyEmail() ? .verified : .invalidLink) }
        case ("GET", MailPurpose.passwordReset.pathSegment):
            result = .respondLater { try await form(for: link) }
        case ("POST", MailPurpose.passwordReset.pathSegment):
            result = .respondLater { try await resetPassword(request) }
        default:
            guard request.isRead, let outcome = LinkPages.Outcome(rawValue: path[2]) else { return .next }
            result = .respond(pages.page(for: outcome))
        }
        label = .file
        return result
    }

    private func form(for link: MailedLink, problem: ParseError? = nil) async throws -> Response {
        guard let user = try await link.user(for: .passwordReset) else { return pages.redirect(to: .invalidLink) }
        return pages.passwordForm(username: user.text("username") ?? "", token: link.token, problem: problem)
    }

    /// A page of the app's own can post the same form from a script, and gets Parse's JSON in place of a page.
    private func resetPassword(_ request: Request) async throws -> Response {
        guard request.body.count <= Self.maxFormBytes else {
            throw ParseError(.pastLimit, "The form is past the limit of \(Self.maxFormBytes) bytes.")
        }
        let fields = Dictionary(try Target.formFields(request.body[...]).map { ($0.name, $0.value) }) { first, _ in
            first
        }
        let link = MailedLink(token: fields["token"] ?? "", accounts: accounts)
        let isFromScript = request.header("x-requested-with")?.lowercased() == "xmlhttprequest"
        do {
            let isReset = try await link.resetPassword(
                to: fields["new_password"] ?? "", client: settings.clientAddress(of: request))
            guard isFromScript else { return pages.redirect(to: isReset ? .passwordChanged : .invalidLink) }
            guard isReset else { throw ParseError(.objectNotFound, "The link has expired, or has been used.") }
            return Response("Password successfully reset")
        } catch let problem as ParseError where !isFromScript {
            return try await form(for: link, problem: problem)
        }
    }
}
