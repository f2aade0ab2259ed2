import Storage

/// Sends pushes through one provider's service, such as APNs or FCM: pushes go in, and a result comes out for each.
///
/// A gateway neither stores nor retries. It says what happened in the terms of `SendResult`, and delivery decides what
/// follows. A `GatewayConfiguration` makes it.
protocol PushGateway: Sendable {
    /// Starts sending, and may return before the provider has answered.
    ///
    /// It must record exactly one result for each of the request's indices, and may do so from any thread.
    func send(_ request: SendRequest, results: SendResultCollector) async

    /// Whether one of the credentials covers this device's app. It is asked only about types that the gateway serves.
    func hasCredentials(for recipient: Recipient) -> Bool

    /// Names the apps in which the message could arrive on this device.
    ///
    /// Installations that share both a token and one of these names get only one copy of a push.
    func apps(of recipient: Recipient, receiving message: Message) -> [String]

    /// Forgets what the provider has said about the credentials, because the operator may have fixed the cause.
    func forgetCredentialErrors()

    /// Asks what became of accepted pushes, for a gateway that gives tickets. A ticket that has no receipt yet is left
    /// out.
    ///
    /// - Returns: By ticket, `accepted`, `rejected` or `tokenDead`.
    func receipts(for tickets: [SendTicket]) async throws(SendResult) -> [String: SendResult]
}

extension PushGateway {
    func hasCredentials(for recipient: Recipient) -> Bool { true }

    /// With most providers, the token alone decides the app.
    func apps(of recipient: Recipient, receiving message: Message) -> [String] { [""] }

    func forgetCredentialErrors() {}

    func receipts(for tickets: [SendTicket]) async throws(SendResult) -> [String: SendResult] { [:] }
}
