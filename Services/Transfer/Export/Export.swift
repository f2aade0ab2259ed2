import ConfigModel
import ParseAPI
import ParseCore
import Platform
import Storage

/// `belfry export`: installations with their schema, audiences, the config and app data, one JSON object a line.
package struct Export: Sendable {
    private static let sessionNotice = """
        Sessions are not exported, since Belfry stores only hashes of their tokens. Users will have to log in again.
        """

    private let stores: Stores
    private let reporter: any ProgressReporter

    package init(of stores: Stores, reporter: any ProgressReporter) {
        self.stores = stores
        self.reporter = reporter
    }

    /// Writes what `belfry import` reads.
    ///
    /// - Parameter path: Nil for standard output.
    package func writeLines(to path: String?) async throws {
        // Standard output may be a terminal, a log, or a file that others can read.
        let appData = stores.appData.map {
            AppDataExport(storage: $0, form: .lines(hasSecrets: path != nil), reporter: reporter)
        }
        let config = try await config()
        var appCounts = AppCounts()
        let (installations, audiences) = try await ExportFiles.writeOne(path) { output in
            for schema in try await schemas(with: appData) { try output.write(line: JSON.object(schema.json).bytes) }
            func writeRows(of parseClass: ParseClass) async throws -> Int {
                let name: JSONObject = ["className": .string(parseClass.name)]
                return try await write(parseClass, to: output) { .object(name.merging($0.json.object ?? [:])) }
            }
            let counts = (try await writeRows(of: .installation), try await writeRows(of: .audience))
            if !config.entries.isEmpty {
                let name: JSONObject = ["className": .string(ConfigImport.className)]
                try output.write(line: JSON.object(name.merging(config.fullForm)).bytes)
            }
            guard let appData else { return counts }
            for collection in try await appData.collections() {
                appCounts.add(try await appData.write(collection, to: output), of: collection)
            }
            return counts
        }
        finish(installations: installations, audiences: audiences, config: config, appCounts: appCounts)
        guard path == nil, appCounts.users > 0 else { return }
        reporter.notice(
            "Password hashes, authData and sessions are not written to standard output. Use --output to keep them.")
    }

    /// Writes a file for each of Parse Server's collections, which `mongoimport` takes.
    package func writeMongoCollections(to folder: String) async throws {
        let appData = stores.appData.map { AppDataExport(storage: $0, form: .mongo, reporter: reporter) }
        let collections = try await appData?.collections() ?? []
        func path(_ name: String) -> String { "\(folder)/\(name).json" }
        try Files.createFolder(folder)
        let names = AppCollection.pushAndConfigNames + (collections + [.schemas]).map(\.name)
        let files = try ExportFiles(names.map(path))
        func writeRows(of parseClass: ParseClass) async throws -> Int {
            try await files.write(path(parseClass.name)) { output in
                try await write(parseClass, to: output) { MongoRow.document(for: $0, of: parseClass) }
            }
        }
        let installations = try await writeRows(of: .installation)
        let audiences = try await writeRows(of: .audience)
        var appCounts = AppCounts()
        for collection in collections {
            let count = try await files.write(path(collection.name)) { try await appData?.write(collection, to: $0) }
            appCounts.add(count ?? 0, of: collection)
        }
        // After the rows, so that it has any column that was added meanwhile.
        try await files.write(path(AppCollection.schemas.name)) { output in
            for schema in try await schemas(with: appData) {
                try output.write(line: MongoSchema.document(for: schema).bytes)
            }
        }
        let config = try await config()
        try await files.write(path(ConfigImport.className)) { output in
            guard !config.entries.isEmpty else { return }
            try output.write(line: JSON.object((["_id": 1] as JSONObject).merging(config.parseForm)).bytes)
        }
        try files.finish()
        finish(installations: installations, audiences: audiences, config: config, appCounts: appCounts)
        if appData != nil { reporter.notice(Self.sessionNotice) }
        let ruled = config.entries.filter { !$0.parameter.rules.isEmpty }.map(\.name.quoted)
        reporter.notice(
            "Parse Server has no place for config rules\(ruled.isEmpty ? "" : " (those of \(ruled.joined(separator: ", ")))"), "
                + "config history, scheduled changes, experiments, automations, the sending policy, push reports or events, so they are not in these files."
        )
    }

    private func write(_ parseClass: ParseClass, to output: OutputFile, as form: (ParseObject) -> JSON) async throws
        -> Int
    {
        try await RowPages(storage: stores.push, reporter: reporter).forEach(of: parseClass) { page in
            for object in page { try output.write(line: form(object).bytes) }
        }
    }

    private func schemas(with appData: AppDataExport?) async throws -> [Schema] {
        let installations = try await stores.push.read { try $0.schemas.schema(of: .installation) }
        return [installations] + (try await appData?.schemas() ?? [])
    }

    /// An experiment is of no use without its devices and counts, so it is left out.
    private func config() async throws -> ConfigDocument {
        try await stores.config.read { try $0.document(try $0.newestNumber()) }.keepingExperiments(of: ConfigDocument())
    }

    private func finish(installations: Int, audiences: Int, config: ConfigDocument, appCounts: AppCounts) {
        let text =
            "Installations: \(installations), audiences: \(audiences), config parameters: \(config.entries.count)"
        reporter.finish(1, stores.appData == nil ? text : "\(text), \(appCounts.text)")
    }
}

/// How much app data has been written.
private struct AppCounts {
    private(set) var users = 0
    private var rows = 0
    private var files = 0

    var text: String { "users: \(users), rows of other classes: \(rows), files: \(files)" }

    mutating func add(_ count: Int, of collection: AppCollection) {
        switch collection {
        case .rows(.user): users += count
        case .rows: rows += count
        case .files: files += count
        case .schemas, .members, .chunks: break
        }
    }
}
