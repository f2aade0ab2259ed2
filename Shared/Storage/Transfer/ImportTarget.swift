import Platform

/// The data that an import writes to.
package struct ImportTarget: Sendable {
    package let push: PushStorage
    package let config: ConfigStorage
    /// Whether a server may be waiting to write.
    package let isShared: Bool
}

extension Stores {
    /// Runs `body` on the data in `folder`. If there is none yet, no server can be using it, so the rows go in as
    /// one transaction, which is much faster.
    package static func importing<Value>(into folder: String, _ body: (ImportTarget) async throws -> Value) async throws
        -> Value
    {
        try SQLiteBackup.refuseIfUnfinished(folder)
        try Files.createFolder(folder)
        guard let draft = try SQLiteDraft.filling("\(folder)/\(PushStorage.fileName)") else {
            return try await using(folder) {
                try await body(ImportTarget(push: $0.push, config: $0.config, isShared: true))
            }
        }
        let value = try await finally(draft.close) {
            try await draft.migrate(Migration.push)
            let config = try await ConfigStorage(folder: folder)
            return try await finally(config.close) {
                let value = try await body(
                    ImportTarget(push: PushStorage(database: draft), config: config, isShared: false))
                try await draft.commit()
                return value
            }
        }
        try await Stores(folder: folder).close()  // That leaves the folder as a server would have made it.
        return value
    }

    /// Runs `body` on a temporary copy of the data in `folder`, which need not exist.
    package static func rehearsingImport<Value>(into folder: String, _ body: (ImportTarget) async throws -> Value)
        async throws -> Value
    {
        try SQLiteBackup.refuseIfUnfinished(folder)
        let push = try SQLiteDraft.rehearsing("\(folder)/\(PushStorage.fileName)")
        return try await finally(push.close) {
            try await push.migrate(Migration.push)
            let config = try SQLiteDraft.rehearsing("\(folder)/\(ConfigStorage.fileName)")
            return try await finally(config.close) {
                try await config.migrate(Migration.config)
                return try await body(
                    ImportTarget(
                        push: PushStorage(database: push), config: ConfigStorage(database: config), isShared: false))
            }
        }
    }

    /// Runs `body` on data that must exist already.
    package static func using<Value>(_ folder: String, _ body: (Stores) async throws -> Value) async throws -> Value {
        guard PushStorage.exists(in: folder) else {
            throw StorageError(.failed, "\(folder) holds no data of Belfry's.")
        }
        let stores = try await Stores(folder: folder)
        return try await finally(stores.close) { try await body(stores) }
    }
}

private func finally<Value>(_ close: () async -> Void, _ body: () async throws -> Value) async throws -> Value {
    do {
        let value = try await body()
        await close()
        return value
    } catch {
        await close()
        throw error
    }
}
