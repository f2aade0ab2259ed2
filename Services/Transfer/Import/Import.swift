import ParseAPI
import ParseCore
import Platform
import Runtime
import Storage

/// `belfry import`: brings installations, their schema, audiences, config and app data from files into the database.
package struct Import: Sendable {
    private static let hashingThreads = 4

    package var isDryRun = false
    /// Whether rows that have been deleted in Belfry come back.
    package var restoresDeleted = false
    /// Whether exported rows of any form replace the stored ones whole.
    package var takesRowsAsWhole = false
    package var mapping = ColumnMapping()
    package var rejectsFolder = "."
    package var limits = Limits()
    /// Nil unless the setting `appData` is on.
    package var appData: AppDataOptions?
    /// The class of every file, in place of what its name or its content would tell.
    package var className: String?
    private let paths: [String]
    private let database: DataLocation

    package init(_ paths: [String], into database: DataLocation) {
        self.paths = paths
        self.database = database
    }

    /// Reading blocks its thread, which is no harm in a command that does nothing else.
    package func run(reporter: any ProgressReporter) async throws -> ImportSummary {
        let appSchemas = appData == nil ? [] : try database.appDataSchemas()
        var opener = ImportFileOpener(
            limits: limits, mapping: mapping, takesAppData: appData != nil, className: className, reporter: reporter,
            knownClasses: Set(appSchemas.map(\.parseClass.name)))
        let files = try opener.open(paths)  // A wrong name stops the import before it has written anything.
        guard mapping.headings.isEmpty || files.contains(where: { $0.header != nil }) else {
            throw UsageError("--columns and --types are for sheets, and none of the files is one.")
        }
        let hasData = try database.holdsData()
        if !hasData { try check(files, stored: [Schema(.installation)]) }  // A refusal leaves not even a folder.
        func run(on target: ImportTarget) async throws -> ImportSummary {
            if hasData {
                let schema = try await target.push.read { try $0.schemas.schema(of: .installation) }
                try check(files, stored: appSchemas + [schema])
            }
            var run = try await ImportRun(rules, files: files, target: target, reporter: reporter)
            return try await run.importAll()
        }
        if isDryRun { return try await Stores.rehearsingImport(into: database, appData: appData, run) }
        return try await Stores.importing(into: database, appData: appData, run)
    }

    private func check(_ files: [ImportFile], stored: [Schema]) throws {
        do {
            try ImportPrecheck.run(on: files, stored: stored, rules: rules)
        } catch let error as FileError {
            throw Command.Failure(error.description.withoutControlCharacters)
        }
    }

    private var rules: ImportOptions {
        ImportOptions(
            limits: limits, now: WallClock.system.now, isDryRun: isDryRun, restoresDeleted: restoresDeleted,
            rejectsFolder: isDryRun ? nil : rejectsFolder, takesRowsAsWhole: takesRowsAsWhole,
            takesAppData: appData != nil, className: className, hashingThreads: Self.hashingThreads)
    }
}
