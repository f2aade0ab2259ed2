import Cryptography
import ParseCore
import Platform
import Runtime
import Storage

/// Writes the collections of app data, one JSON object a line.
struct AppDataExport {
    enum Form {
        /// As Parse Server stores them.
        case mongo
        /// Each line names its collection, and rows are as the REST API gives them.
        case lines(hasSecrets: Bool)
    }

    private static let pairsPerRead = 1000
    private static let filesPerRead = 200

    let storage: AppDataStorage
    let form: Form
    let reporter: any ProgressReporter

    /// A system class can have rows and no stored schema, and an import would close it if its rows came without one.
    func schemas() async throws -> [Schema] {
        try await storage.read { tables in
            let stored = try tables.schemas.storedClasses()
            let unstored = try ParseClass.system.filter {
                try !stored.contains($0) && tables.objects($0).highestKey() > 0
            }
            return try (stored + unstored).map(tables.schemas.schema(of:))
        }
    }

    /// Parse Server needs a session's token, and Belfry has only its hash.
    var hasSessions: Bool { if case .lines(let hasSecrets) = form { hasSecrets } else { false } }

    /// All but the schemas.
    func collections() async throws -> [AppCollection] {
        let schemas = try await schemas()
        // A class that the server fills itself can get its first rows during the export.
        let builtIn = [ParseClass.user, .role, .session].filter { parseClass in
            !schemas.contains { $0.parseClass == parseClass }
        }
        let all = schemas + builtIn.map { Schema($0) }
        let members = all.flatMap { schema in
            schema.columns.filter { $0.value.type.relationTarget != nil }.keys.sorted().map {
                AppCollection.members(RelationField($0, of: schema.parseClass))
            }
        }
        let rows = all.map(\.parseClass).filter { $0 != .session || hasSessions }.map(AppCollection.rows)
        return rows + members + [.files, .chunks]
    }

    /// Returns the number of lines.
    func write(_ collection: AppCollection, to output: OutputFile) async throws -> Int {
        var count = 0
        func write(_ document: JSONObject) throws {
            var line = document
            if case .lines = form { line = (["className": .string(collection.name)] as JSONObject).merging(document) }
            try output.write(line: JSON.object(line).bytes)
            count += 1
        }
        switch collection {
        case .rows(let parseClass): try await forEachRow(of: parseClass, write)
        case .members(let relation): try await forEachMember(of: relation, write)
        case .files: try await forEachFile { try write(GridFS.document(for: $0)) }
        case .chunks: try await forEachFile { try await forEachChunk(of: $0, write) }
        case .schemas: break
        }
        return count
    }

    private func forEachRow(of parseClass: ParseClass, _ visit: (JSONObject) throws -> Void) async throws {
        _ = try await RowPages(storage: storage, reporter: reporter).forEach(of: parseClass) { page in
            let secrets = try await secretKeys(of: page.map(\.objectId), in: parseClass)
            // A session without a token, such as one that has just ended, opens nothing.
            for object in page where parseClass != .session || secrets[object.objectId] != nil {
                try visit(document(for: object, of: parseClass, secretKeys: secrets[object.objectId] ?? [:]))
            }
        }
    }

    /// By objectId.
    private func secretKeys(of ids: [String], in parseClass: ParseClass) async throws -> [String: JSONObject] {
        switch parseClass {
        case .user:
            return try await storage.read { try $0.secrets.find(userIds: ids) }.mapValues(MongoUser.keys(for:))
        case .session:
            let digests = try await storage.read { try $0.sessions.tokenDigests(ofSessions: ids) }
            return digests.mapValues { [ImportedSecrets.tokenDigestKey: .string($0.base64)] }
        default:
            return [:]
        }
    }

    private func document(for object: ParseObject, of parseClass: ParseClass, secretKeys: JSONObject) -> JSONObject {
        switch form {
        case .mongo:
            let document = MongoRow.document(for: object, of: parseClass).object ?? [:]
            return parseClass == .user ? MongoUser.spreadingAuthData(in: document).merging(secretKeys) : document
        case .lines(let hasSecrets):
            let row = object.json.object ?? [:]
            return hasSecrets ? row.merging(secretKeys) : row.filter { parseClass != .user || $0.key != "authData" }
        }
    }

    private func forEachMember(of relation: RelationField, _ visit: (JSONObject) throws -> Void) async throws {
        var last: RelationPair?
        repeat {
            let page = try await storage.read { [last] in
                try $0.relations.page(of: relation, after: last, limit: Self.pairsPerRead)
            }
            for pair in page {
                var document = JSONObject()
                if case .mongo = form { document["_id"] = JSON(mongoIdFor: [pair.ownerId, pair.memberId]) }
                try visit(document.merging(["owningId": .string(pair.ownerId), "relatedId": .string(pair.memberId)]))
            }
            last = page.last
        } while last != nil
    }

    private func forEachFile(_ visit: (StoredFile) async throws -> Void) async throws {
        var cursor: String? = ""
        while let lastName = cursor {
            let page = try await storage.read { try $0.files.page(after: lastName, limit: Self.filesPerRead) }
            for file in page { try await visit(file) }
            cursor = page.last?.name
        }
    }

    private func forEachChunk(of file: StoredFile, _ visit: (JSONObject) throws -> Void) async throws {
        for number in 0..<file.chunkCount {
            guard let bytes = try await storage.read({ try $0.files.chunk(number, of: file) }) else {
                return reporter.notice("The file \(file.name.quoted) was deleted during the export, and lacks its end.")
            }
            try visit(GridFS.document(forChunk: bytes, number: number, of: file))
        }
    }
}
