import ParseCore
import PersonalData
import Storage

/// Exports and erases the replies that are stored for a person's idempotency keys, in all databases.
struct ReplyData: PersonalDataHolder {
    static let exportKey = "storedReplies"

    private static let pageSize = 100

    let storages: [any ReplyStorage]

    func export(_ subject: DataSubject) async throws -> ExportedData {
        guard let id = subject.installationId, let pages = try await pages(ownedBy: .installation(id: id)) else {
            return ExportedData(fields: [:])
        }
        return ExportedData(fields: [:], streamedFields: [(Self.exportKey, pages)])
    }

    func erase(_ subjects: [DataSubject]) async throws -> ErasureReport {
        try await erase(about: subjects.compactMap(\.installationId).map { KeyOwner.installation(id: $0) })
        return ErasureReport()
    }

    /// A user's replies go when the request names that user by `userId`.
    func erase(_ users: UserIds) -> ErasureReport { ErasureReport() }

    func erase(about people: [KeyOwner]) async throws {
        for start in stride(from: 0, to: people.count, by: Self.pageSize) {
            let page = Array(people[start...].prefix(Self.pageSize))
            for storage in storages { try await storage.writeReplies { try $0.removeAll(about: page) } }
        }
    }

    /// Returns nil if there are no replies. A user's are not its device's, since another user may have that device now.
    func pages(ownedBy owner: KeyOwner) async throws -> ExportedData.Pages? {
        var pages: [(storage: any ReplyStorage, entries: [(id: ReplyId, storedAt: Timestamp)])] = []
        for storage in storages {
            let entries = try await storage.readReplies { try $0.list(ownedBy: owner) }
            for start in stride(from: 0, to: entries.count, by: Self.pageSize) {
                pages.append((storage, Array(entries[start...].prefix(Self.pageSize))))
            }
        }
        guard !pages.isEmpty else { return nil }
        return { [pages] visit in
            for (storage, entries) in pages {
                try await visit(try await storage.readReplies { try Self.replies(entries, in: $0) })
            }
        }
    }

    private static func replies(_ entries: [(id: ReplyId, storedAt: Timestamp)], in store: ReplyStore) throws -> [JSON]
    {
        try entries.compactMap { id, storedAt -> JSON? in
            guard let reply = try store.find(id) else { return nil }
            return ["at": .string(storedAt.iso), "status": JSON(reply.status), "body": try JSON(parsing: reply.body)]
        }
    }
}
