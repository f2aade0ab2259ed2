import Objects
import ParseAPI
import ParseCore
import Storage

/// A user's further session, or a change to a session's custom fields.
struct SessionSaveRules: SaveRules {
    typealias Target = PlainSaveRules.Target

    private static let fixedFields = ["user", "sessionToken", "installationId", "ACL"]
    private static let masterFields = ["expiresAt", "createdWith"]
    /// A change of password deletes all of a user's sessions in one write, which has to read each.
    private static let maxBytes = 16 << 10

    private let accounts: Accounts
    private let plain: PlainSaveRules

    init(_ request: ParseRequest, accounts: Accounts) throws(ParseError) {
        if request.method == "POST", request.isMaster {
            throw ParseError(.forbidden, "A master starts a user's session with POST /loginAs.")
        }
        guard request.isMaster || request.caller.session != nil else { throw .invalidSession }
        let refused = Self.fixedFields + (request.isMaster ? [] : Self.masterFields)
        if let field = request.body.keys.map({ $0.splitBytes(at: ".")[0] }).first(where: refused.contains) {
            throw ParseError(.invalidFieldName, "A session's \(field) is set by the server, and cannot be changed.")
        }
        self.accounts = accounts
        plain = try PlainSaveRules(to: .session, request)
    }

    var update: Update { plain.update }
    var workCost: Int { plain.workCost }

    /// Sessions have no `beforeSave`, so no body is ever replaced.
    func replacingBody(with body: JSONObject, isUpdate: Bool, for request: ParseRequest) -> SessionSaveRules { self }

    func lock(in tables: any ObjectTables) {}

    func prefetch(in tables: any ObjectTables) {}

    func findTarget(in context: SaveContext) throws -> Target { try plain.findTarget(in: context) }

    func complete(_ session: inout ParseObject, results: inout JSONObject, at target: Target, in context: SaveContext)
        throws
    {
        guard target.row == nil else { return }
        let tables = try context.tables.appData
        let user = try tables.lockedUser(stillLoggedInFor: context.request)
        try NewSession.makeRoom(userId: user.objectId, in: tables)
        let fields = NewSession(.create, for: context.request, accounts: accounts)
            .fields(userId: user.objectId, now: tables.now)
        session.fields = session.fields.merging(fields)
        results = session.fields
    }

    func validate(_ session: ParseObject) throws(ParseError) {
        guard JSON.object(session.fields).bytes.count <= Self.maxBytes else {
            throw ParseError(.pastLimit, "The session is past the limit of \(Self.maxBytes) bytes.")
        }
    }

    func store(_ session: ParseObject, at target: Target, in context: SaveContext) throws {
        try plain.store(session, at: target, in: context)
    }

    func finish(_ session: ParseObject, at target: Target, in context: SaveContext) throws -> JSONObject {
        guard target.row == nil else { return [:] }
        return ["sessionToken": .string(try NewSession.issueToken(for: session, in: try context.tables.appData))]
    }
}

extension AppDataTables {
    /// Locks the caller's row, and throws if the caller's session has ended. A session that is started from another
    /// must not outlive the change of password that was meant to end them all.
    func lockedUser(stillLoggedInFor request: ParseRequest) throws -> ParseObject {
        guard let user = try request.caller.userId.flatMap(lockedUser(_:)) else { throw ParseError.invalidSession }
        try requireLiveSession(of: request)
        return user.object
    }

    /// Throws if the caller's session has ended since the request came in.
    func requireLiveSession(of request: ParseRequest) throws {
        guard let session = request.caller.session, try sessions.id(withToken: session.token) != nil else {
            throw ParseError.invalidSession
        }
    }
}
