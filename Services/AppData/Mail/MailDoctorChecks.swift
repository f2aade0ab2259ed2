import HTTP
import Runtime

extension AppDataSettings {
    /// What `belfry doctor` says about mail.
    ///
    /// - Parameter connects: Whether to log in to the mail server. No mail is sent.
    package func mailFinding(connects: Bool) async -> Finding {
        guard case .server(let server) = accounts.mail?.transport else {
            return Finding(.warning, "mail is not set, so users cannot reset their passwords.")
        }
        guard connects else { return Finding(.ok, "Mail goes to \(server.authority). --connect tries that server.") }
        do {
            try await server.check()
            return Finding(.ok, "The mail server \(server.authority) takes the connection and any credentials.")
        } catch {
            return Finding(.error, "The mail server \(server.authority) cannot be used: \(error). Check mail.url.")
        }
    }
}
