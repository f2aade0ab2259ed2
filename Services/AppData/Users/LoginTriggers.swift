import Objects
import ParseAPI
import ParseCore
import Storage

/// The webhooks `beforeLogin` and `afterLogin`.
struct LoginTriggers: Sendable {
    private let triggers: ClassTriggers

    init(in tables: AppDataTables) throws { triggers = try ClassTriggers(on: TriggerClass(.user), in: tables) }

    var areSet: Bool { triggers.has(.beforeLogin) || triggers.has(.afterLogin) }

    /// Throws if the webhook refuses the user.
    func beforeLogin(of user: ParseObject, for request: ParseRequest) async throws {
        try await triggers.call(.beforeLogin, object: user.json, for: request)
    }

    /// The log-in stands whatever the webhook says.
    ///
    /// - Parameter reply: The user's row, with the new session's token.
    func afterLogin(of reply: JSONObject, for request: ParseRequest) async {
        let row = JSON.object(reply.filter { $0.key != "sessionToken" })
        _ = try? await triggers.call(.afterLogin, object: row, for: request.madeBy(Caller(user: reply, roles: [])))
    }
}
