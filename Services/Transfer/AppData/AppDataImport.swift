import Cryptography
import ParseCore
import Platform
import Storage

/// The steps around the transactions that store app data.
struct AppDataImport: Sendable {
    private static let membersPerWrite = 500
    private static let maxNamedFiles = 20

    let target: AppDataTarget
    let rules: ImportOptions

    /// - Parameter batch: Rows of app data only.
    func store(_ batch: [DecodedRow]) async throws -> ImportBatchWriter.Outcome {
        let schemas = batch.compactMap { entry -> SchemaImport? in
            if case .schema(let schema) = entry.appRecord { schema } else { nil }
        }
        for schema in schemas {
            try await target.storage.finishSchemaChange(of: schema.parseClass)
            try await ColumnRetyping(target: target, schema: schema).run()
        }
        let hashed = try await hashingPasswords(in: batch)
        let outcome = try await target.writeInTurn { try AppBatchWriter.run(hashed, in: $0, rules: rules) }
        for schema in schemas { try await target.storage.finishSchemaChange(of: schema.parseClass) }
        return outcome
    }

    /// Stores the members whose relations have been declared by now. Returns a line on each thing that still waits.
    func finish() async throws -> [String] {
        var waiting: [String] = []
        for relation in try await target.storage.read({ try $0.waitingMembers.relations() })
        where try await !storeWaitingMembers(of: relation) {
            waiting.append(
                "The members of \(relation.ownerClass.name).\(relation.name) wait for _SCHEMA to declare that relation."
            )
        }
        let unnamedCount = try await target.storage.read { try $0.files.unnamedContentCount() }
        if unnamedCount > 0 { waiting.append("Files whose chunks wait for fs.files: \(unnamedCount).") }
        let names = try await target.storage.read { try $0.files.incompleteNames(limit: Self.maxNamedFiles + 1) }
        guard !names.isEmpty else { return waiting }
        let listed = names.prefix(Self.maxNamedFiles).map(\.quoted) + (names.count > Self.maxNamedFiles ? ["more"] : [])
        return waiting + ["These files wait for their chunks from fs.chunks: \(listed.joined(separator: ", "))."]
    }

    /// Returns false if there is no such relation yet.
    private func storeWaitingMembers(of relation: RelationField) async throws -> Bool {
        while true {
            let count = try await target.writeInTurn { tables -> Int? in
                let column = try tables.schemas.schema(of: relation.ownerClass).columns[relation.name]
                guard let targetClass = column?.type.relationTarget else { return nil }
                let pairs = try tables.waitingMembers.take(from: relation, limit: Self.membersPerWrite)
                try tables.relations.add(pairs, to: relation, targetClass: targetClass)
                return pairs.count
            }
            guard let count else { return false }
            if count < Self.membersPerWrite { return true }
        }
    }

    /// A hash takes many milliseconds, so it is made on a thread of its own, before the transaction. A dry run makes none.
    private func hashingPasswords(in batch: [DecodedRow]) async throws -> [DecodedRow] {
        guard !rules.isDryRun, batch.contains(where: \.hasClearPassword) else { return batch }
        let hashed = Locked(batch)
        let threads = try (0..<rules.hashingThreads).map { first in
            try BlockingThread {
                for position in stride(from: first, to: batch.count, by: rules.hashingThreads) {
                    let entry = Self.hashingPassword(of: batch[position])
                    hashed.withLock { $0[position] = entry }
                }
            }
        }
        for thread in threads { await thread.join() }
        return hashed.current
    }

    private static func hashingPassword(of entry: DecodedRow) -> DecodedRow {
        guard case .row(var row) = entry.appRecord, let password = row.secrets.password.take() else { return entry }
        do {
            row.secrets.user.passwordHash = try Bcrypt.hash(password)
            return DecodedRow(text: entry.text, record: .success(.appData(.row(row))))
        } catch {
            return DecodedRow(text: entry.text, record: .failure(.badRow("password cannot be hashed. \(error)")))
        }
    }
}

extension DecodedRow {
    var hasClearPassword: Bool { if case .row(let row) = appRecord { row.secrets.password != nil } else { false } }
}

extension AppDataTarget {
    func writeInTurn<Value: Sendable>(_ body: @escaping @Sendable (AppDataTables) throws -> Value) async throws -> Value
    {
        try await takingTurns(isShared: isShared) { try await write(body) }
    }
}
