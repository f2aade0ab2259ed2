import HTTP
import ParseCore
import Storage

/// The pages that a mailed link leads to. They load nothing, run no script, and pass their URL on to no one.
struct LinkPages {
    /// How a link has ended. The raw value is the last segment of its page's path.
    enum Outcome: String {
        case verified = "verify_email_success.html"
        case passwordChanged = "password_reset_success.html"
        case invalidLink = "invalid_link.html"
    }

    private static let headers: [Header] = [
        ("Referrer-Policy", "no-referrer"), ("Cache-Control", "no-store"), ("X-Content-Type-Options", "nosniff"),
        (
            "Content-Security-Policy",
            "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
        ),
    ]

    let appName: String

    /// The address is relative, so it holds behind any proxy. It also takes the token out of the address bar.
    func redirect(to outcome: Outcome) -> Response {
        var response = Response(status: 302, headers: Self.headers + [("Location", outcome.rawValue)])
        response.contentType = "text/html; charset=utf-8"
        return response
    }

    func page(for outcome: Outcome) -> Response {
        switch outcome {
        case .verified:
            page("Your address is verified", "<p>You can close this page, and go back to the app.</p>")
        case .passwordChanged:
            page("Your password is changed", "<p>Go back to the app, and log in with the new password.</p>")
        case .invalidLink:
            page(
                "This link no longer works",
                "<p>It has been used already, or has expired. If you still need one, ask the app for a new link.</p>")
        }
    }

    /// - Parameter problem: Why the password that was just sent has been refused.
    func passwordForm(username: String, token: String, problem: ParseError?) -> Response {
        let alert = problem.map { #"<p role="alert"><strong>\#(Self.escaped($0.message))</strong></p>"# } ?? ""
        let form = """
            \(alert)
            <form method="post" action="\(MailPurpose.passwordReset.pathSegment)">
            <input type="hidden" name="token" value="\(Self.escaped(token))">
            <label>Username <input name="username" value="\(Self.escaped(username))" autocomplete="username" readonly></label>
            <label>New password <input type="password" name="new_password" autocomplete="new-password" required autofocus></label>
            <button>Change password</button>
            </form>
            """
        return page("Choose a new password", form, status: problem?.status ?? 200)
    }

    private func page(_ heading: String, _ content: String, status: Int = 200) -> Response {
        let html = """
            <!doctype html>
            <html lang="en">
            <meta charset="utf-8">
            <meta name="viewport" content="width=device-width, initial-scale=1">
            <title>\(heading) · \(Self.escaped(appName))</title>
            <style>
            :root { color-scheme: light dark; font: 1rem/1.5 system-ui, sans-serif }
            main { max-width: 26rem; margin: 4rem auto; padding: 0 1rem }
            input, button { display: block; box-sizing: border-box; width: 100%; margin: .25rem 0 1rem; padding: .5rem; font: inherit }
            </style>
            <main>
            <p>\(Self.escaped(appName))</p>
            <h1>\(heading)</h1>
            \(content)
            </main>
            </html>

            """
        var response = Response(status: status, headers: Self.headers, body: Array(html.utf8))
        response.contentType = "text/html; charset=utf-8"
        return response
    }

    private static func escaped(_ text: String) -> String {
        text.unicodeScalars.map { "&<>\"'".unicodeScalars.contains($0) ? "&#\($0.value);" : String($0) }.joined()
    }
}
