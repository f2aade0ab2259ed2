/// The data that an import writes to.
package struct ImportTarget: Sendable {
    package let push: PushStorage
    package let config: ConfigStorage
    /// Whether a server may be waiting to write.
    package let isShared: Bool
    /// Set if there is no data yet. Its indexes must be built before the import ends.
    package var bulkLoad: BulkLoad?
    /// Nil unless the setting `appData` is on.
    package var appData: AppDataTarget?

    fileprivate func adding(_ storage: AppDataStorage?, isShared: Bool) -> ImportTarget {
        var target = self
        target.appData = storage.map { AppDataTarget(storage: $0, isShared: isShared) }
        return target
    }
}

extension Stores {
    /// These stores, which a server may be using.
    package var importTarget: ImportTarget {
        ImportTarget(push: push, config: config, isShared: true).adding(appData, isShared: true)
    }

    /// Runs `body` on the data. If a folder lacks a database so far, no server can be using that, so its rows go in as
    /// one transaction, which is much faster.
    package static func importing<Value>(
        into location: DataLocation, appData options: AppDataOptions?, _ body: (ImportTarget) async throws -> Value
    ) async throws -> Value {
        guard let options else { return try await importingPushAndConfig(into: location, body) }
        let value = try await importingPushAndConfig(into: location) { target in
            guard let folder = location.folder.map(DataFolder.init),
                let scratch = try SQLiteScratchDatabase.filling(folder.file(of: .appData))
            else {
                let storage = AppDataStorage(database: try await location.open(.appData), options: options)
                return try await finally(storage.close) { try await body(target.adding(storage, isShared: true)) }
            }
            return try await finally(scratch.close) {
                try await scratch.migrate(Migration.appData)
                let storage = AppDataStorage(database: scratch, options: options)
                let value = try await body(target.adding(storage, isShared: false))
                try await scratch.commit()
                return value
            }
        }
        try await Stores(location, appData: options).close()  // That marks the folder as one that holds app data.
        return value
    }

    private static func importingPushAndConfig<Value>(
        into location: DataLocation, _ body: (ImportTarget) async throws -> Value
    ) async throws -> Value {
        guard let scratch = try location.folder.flatMap(scratchDatabase(filling:)) else {
            let stores = try await Stores(location)
            return try await finally(stores.close) { try await body(stores.importTarget) }
        }
        let value = try await finally(scratch.close) {
            try await scratch.migrate(Migration.push)
            let config = ConfigStorage(database: try await location.open(.config))
            return try await finally(config.close) {
                let value = try await body(
                    ImportTarget(
                        push: PushStorage(database: scratch), config: config, isShared: false,
                        bulkLoad: try await BulkLoad(on: scratch)))
                try await scratch.commit()
                return value
            }
        }
        try await Stores(location).close()  // That leaves the folder as a server would have made it.
        return value
    }

    /// Runs `body` on a temporary copy of the data, which need not exist.
    package static func rehearsingImport<Value>(
        into location: DataLocation, appData options: AppDataOptions?, _ body: (ImportTarget) async throws -> Value
    ) async throws -> Value {
        try await rehearsing(.push, of: location) { push in
            try await rehearsing(.config, of: location) { config in
                let target = ImportTarget(
                    push: PushStorage(database: push), config: ConfigStorage(database: config), isShared: false,
                    bulkLoad: try location.holdsData() ? nil : try await BulkLoad(on: push))
                guard let options else { return try await body(target) }
                return try await rehearsing(.appData, of: location) { appData in
                    try await body(target.adding(AppDataStorage(database: appData, options: options), isShared: false))
                }
            }
        }
    }

    /// Runs `body` on data that must exist already.
    package static func using<Value>(
        _ location: DataLocation, appData: AppDataOptions? = nil, _ body: (Stores) async throws -> Value
    ) async throws -> Value {
        guard try location.holdsData() else { throw StorageError(.failed, "\(location) holds no data of Belfry's.") }
        let stores = try await Stores(location, appData: appData)
        return try await finally(stores.close) { try await body(stores) }
    }

    private static func scratchDatabase(filling folder: String) throws -> SQLiteScratchDatabase? {
        try DataFolder(folder).beginSetUp()
        return try SQLiteScratchDatabase.filling("\(folder)/\(DatabaseDefinition.push.fileName)")
    }

    private static func rehearsing<Value>(
        _ definition: DatabaseDefinition, of location: DataLocation,
        _ body: (SQLiteScratchDatabase) async throws -> Value
    ) async throws -> Value {
        try location.folder.map(DataFolder.init)?.checkSizes()
        let isAppData = definition.name == DatabaseDefinition.appData.name
        let scratch = try SQLiteScratchDatabase.temporaryCopy(
            of: location.folder.map { "\($0)/\(definition.fileName)" }, hasSavepoints: isAppData)
        return try await finally(scratch.close) {
            if location.folder == nil, try isAppData ? location.holdsAppData() : location.holdsData() {
                try await scratch.write { target in
                    try location.connecting(to: definition) { source in
                        try source.beginSnapshot()
                        try DatabaseCopy.copyAll(definition, from: source, to: target)
                    }
                }
            }
            try await scratch.migrate(definition.migrations)
            return try await body(scratch)
        }
    }
}

/// Runs `body`, and then `close` whether or not it has thrown.
func finally<Value>(_ close: () async -> Void, _ body: () async throws -> Value) async throws -> Value {
    do {
        let value = try await body()
        await close()
        return value
    } catch {
        await close()
        throw error
    }
}
