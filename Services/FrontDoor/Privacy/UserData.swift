import HTTP
import Objects
import ParseAPI
import ParseCore
import RegexMatching
import ServiceCatalog
import Storage

/// What app data holds on the user whom a privacy request names by `userId`.
///
/// Only the app knows whether a row that points at a user is that user's, as a post is, or someone else's, as a
/// complaint about the user is. So an erasure deletes only the rows that the request names, and reports the others.
struct UserData: Sendable {
    static let keys: [AcceptedKey] = ["userId"]
    static let erasureKeys: [AcceptedKey] = ["deleteRows", "deleteFiles"]

    /// A field that points at users.
    private struct Reference: Sendable {
        let parseClass: ParseClass
        let field: String

        var name: String { "\(parseClass.name).\(field)" }
    }

    private static let pageSize = 100

    private let userId: String
    private let storage: AppDataStorage
    private let request: ParseRequest
    private let references: [Reference]
    private let referencesToDelete: Set<String>
    private let deletesFiles: Bool

    /// Returns nil if the request names no user.
    init?(_ request: ParseRequest) async throws {
        let body = request.body
        guard let given = body["userId"]?.nonNull else {
            guard let key = Self.erasureKeys.first(where: { body[$0.name]?.nonNull != nil }) else { return nil }
            throw ParseError(.invalidQuery, "\(key.name) needs userId.")
        }
        guard let storage = request.server.classStorages?.appData else {
            throw ParseError(
                .invalidQuery, "userId needs the setting appData. Name the user's installations with where.")
        }
        if let key = request.apiKey, !key.covers([.data]) {
            throw ParseError(.forbidden, "The key \(key.name.quoted) needs the scope data for userId.", status: 403)
        }
        guard let userId = given.string, !userId.isEmpty else {
            throw ParseError(.invalidQuery, "userId must be the objectId of a user.")
        }
        guard let deletesFiles = (body["deleteFiles"]?.nonNull ?? false).bool else {
            throw ParseError(.invalidQuery, "deleteFiles must be true or false.")
        }
        self.userId = userId
        self.storage = storage
        self.request = request
        self.deletesFiles = deletesFiles
        references = try await storage.read(Self.references(in:))
        referencesToDelete = try Self.names(in: body["deleteRows"]?.nonNull ?? [], among: references)
    }

    var pointer: JSON { JSON(pointerTo: userId, in: ParseClass.user.name) }

    private var replies: ReplyData { ReplyData(storages: request.server.replyStorages) }

    /// Writes the members that follow `results` in an export.
    func export(to send: Response.Send) async throws {
        let account = try await storage.read(account(in:))
        try await send(Array(",".utf8) + JSON.object(account).bytes.dropFirst().dropLast())

        var rows = try await StreamedArray(named: "rows", to: send)
        for (parseClass, fields) in Dictionary(grouping: references, by: \.parseClass).sorted(by: {
            $0.key.name < $1.key.name
        }) {
            let keys = try await keys(ofRowsIn: parseClass, pointingAtUserBy: fields.map(\.field))
            for start in stride(from: 0, to: keys.count, by: Self.pageSize) {
                let page = Array(keys[start...].prefix(Self.pageSize))
                try await rows.write(try await storage.read { try self.rows(page, of: parseClass, in: $0) }, to: send)
            }
        }
        try await rows.end(to: send)

        var files = try await StreamedArray(named: "files", to: send)
        try await forEachPageOfFiles { page in
            let entries = page.map { file -> JSON in
                let url = request.fileURLs.url(ofFileNamed: file.name)
                return ["name": .string(file.name), "url": .string(url), "size": JSON(file.size)]
            }
            try await files.write(entries, to: send)
        }
        try await files.end(to: send)

        guard let pages = try await replies.pages(ownedBy: .user(id: userId)) else { return }
        var storedReplies = try await StreamedArray(named: ReplyData.exportKey, to: send)
        try await pages { try await storedReplies.write($0, to: send) }
        try await storedReplies.end(to: send)
    }

    /// Deletes the user, with its sessions, its stored replies and its places in roles and relations. Returns how many
    /// users it has deleted.
    func eraseAccount() async throws -> Int {
        let deletedCount = try await storage.write { [userId] tables in
            let users = tables.objects(.user)
            guard let user = try users.findForUpdate(objectId: userId) else { return 0 }
            try users.delete(user)
            return 1
        }
        try await replies.erase(about: [.user(id: userId)])
        return deletedCount
    }

    /// Deletes the rows and files that the request names, and returns the reply's members for them and for the rest.
    func eraseRowsAndFiles() async throws -> JSONObject {
        var deletedRows = 0
        for reference in references where referencesToDelete.contains(reference.name) {
            deletedRows += try await deleteRows(by: reference)
        }
        var remainingRows = JSONObject()
        for reference in references {
            let count = try await keys(ofRowsIn: reference.parseClass, pointingAtUserBy: [reference.field]).count
            if count > 0 { remainingRows[reference.name] = JSON(count) }
        }
        var fileCount = 0
        try await forEachPageOfFiles { page in
            fileCount += page.count
            for file in page where deletesFiles { _ = try await storage.deleteFile(named: file.name) }
        }
        return [
            "rows": JSON(deletedRows), "files": JSON(deletesFiles ? fileCount : 0),
            "remainingRows": .object(remainingRows), "remainingFiles": JSON(deletesFiles ? 0 : fileCount),
        ]
    }

    /// The user's row without its providers' tokens, its sessions, and the names of the roles that list it.
    private func account(in tables: AppDataTables) throws -> JSONObject {
        var user = try tables.objects(.user).find(objectId: userId)?.object
        let identities = user?.fields["authData"]?.object?.mapValues { ["id": $0["id"] ?? .null] }
        user?.fields["authData"] = identities.map(JSON.object)
        let presenter = RowPresenter(try tables.schemas.schema(of: .user), for: nil, fileURLs: request.fileURLs)
        let roleIds = try tables.relations.owners(
            of: RelationField("users", of: .role), holding: [userId], in: ParseClass.user.name,
            limit: request.limits.subqueryValues)
        let roles = try tables.objects(.role).find(objectIds: roleIds).compactMap { $0.object.text("name") }
        let sessions = try tables.objects(.session).find(objectIds: try tables.sessions.ids(ofUser: userId))
        return [
            "user": user.map { .object(presenter.fields(of: $0)) } ?? .null,
            "sessions": .array(sessions.map(\.object.json)),
            "roles": .array(roles.sorted().map(JSON.string)),
        ]
    }

    private func rows(_ keys: [Int64], of parseClass: ParseClass, in tables: AppDataTables) throws -> [JSON] {
        let presenter = RowPresenter(try tables.schemas.schema(of: parseClass), for: nil, fileURLs: request.fileURLs)
        return try tables.objects(parseClass).find(keys: keys).map {
            .object(presenter.fields(of: $0.object).merging(["className": .string(parseClass.name)]))
        }
    }

    private func keys(ofRowsIn parseClass: ParseClass, pointingAtUserBy fields: [String]) async throws -> [Int64] {
        let constraints = try Where(
            ["$or": .array(fields.map { [$0: pointer] })], in: parseClass, now: request.now, limits: request.limits,
            regexEngine: .pcre2)
        let search = Search(storage, externalClasses: nil, limits: request.limits, isAwaited: false)
        var keys: [Int64] = []
        try await search.forEachObject(of: parseClass, matching: constraints.filter(answers: [])) {
            keys.append($0.key)
        }
        return keys
    }

    private func deleteRows(by reference: Reference) async throws -> Int {
        let keys = try await keys(ofRowsIn: reference.parseClass, pointingAtUserBy: [reference.field])
        for start in stride(from: 0, to: keys.count, by: Self.pageSize) {
            let page = Array(keys[start...].prefix(Self.pageSize))
            try await storage.write { tables in
                for key in page { try tables.objects(reference.parseClass).delete(key: key) }
            }
        }
        return keys.count
    }

    private func forEachPageOfFiles(_ visit: ([StoredFile]) async throws -> Void) async throws {
        var lastName = ""
        while true {
            let page = try await storage.read { [userId, lastName] in
                try $0.files.uploaded(by: userId, after: lastName, limit: Self.pageSize)
            }
            guard let last = page.last else { return }
            try await visit(page)
            lastName = last.name
        }
    }

    /// Other users' rows are left out, since they are those users' own data.
    private static func references(in tables: AppDataTables) throws -> [Reference] {
        try tables.schemas.storedClasses().filter { $0 != .user && $0 != .session }.flatMap { parseClass in
            let columns = try tables.schemas.schema(of: parseClass).columns
            let fields = columns.filter { $0.value.type == .pointer(to: ParseClass.user.name) }.keys
            return fields.sorted().map { Reference(parseClass: parseClass, field: $0) }
        }
    }

    private static func names(in json: JSON, among references: [Reference]) throws(ParseError) -> Set<String> {
        guard let names = json.array?.compactMap(\.string), names.count == json.array?.count else {
            throw ParseError(.invalidQuery, #"deleteRows must be a list such as ["Post.author"]."#)
        }
        if let unknown = names.first(where: { name in !references.contains { $0.name == name } }) {
            let known =
                references.isEmpty ? "There is none." : "Those are \(references.map(\.name).joined(separator: ", "))."
            throw ParseError(.invalidQuery, "\(unknown.quoted) is no field that points at users. \(known)")
        }
        return Set(names)
    }
}
