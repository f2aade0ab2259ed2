/// A database whose writes can have an `Idempotency-Key`. Each keeps the replies to its own, since a reply is stored
/// in the transaction of its write.
package protocol ReplyStorage: Sendable {
    func readReplies<Value: Sendable>(_ body: @escaping @Sendable (ReplyStore) throws -> Value) async throws -> Value
    func writeReplies<Value: Sendable>(_ body: @escaping @Sendable (ReplyStore) throws -> Value) async throws -> Value
}

extension Stores {
    package var replyStorages: [any ReplyStorage] {
        guard let appData else { return [push, analytics] }
        return [appData, push, analytics]
    }
}

extension ObjectStorage {
    package func readReplies<Value: Sendable>(_ body: @escaping @Sendable (ReplyStore) throws -> Value) async throws
        -> Value
    {
        try await readObjects { try body($0.replies) }
    }

    package func writeReplies<Value: Sendable>(_ body: @escaping @Sendable (ReplyStore) throws -> Value) async throws
        -> Value
    {
        try await writeObjects { try body($0.replies) }
    }
}

extension ObjectTables {
    package var replies: ReplyStore { ReplyStore(connection: schemas.connection) }
}

extension AnalyticsStorage: ReplyStorage {
    package func readReplies<Value: Sendable>(_ body: @escaping @Sendable (ReplyStore) throws -> Value) async throws
        -> Value
    {
        try await read { try body($0.replies) }
    }

    package func writeReplies<Value: Sendable>(_ body: @escaping @Sendable (ReplyStore) throws -> Value) async throws
        -> Value
    {
        try await write { try body($0.replies) }
    }
}

extension AnalyticsTables {
    package var replies: ReplyStore { ReplyStore(connection: connection) }
}
