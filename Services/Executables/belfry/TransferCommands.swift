import ParseAPI
import ParseCore
import Platform
import Runtime
import ServiceCatalog
import Storage
import Transfer

/// These work on the data itself, so they need no keys and no running server.
extension Command {
    static let importFiles = Command(
        "belfry import", summary: "Reads installations, audiences, config and app data from JSON or CSV.",
        operand: "FILE…",
        options: [
            Option("dryRun", .toggle, "show what would change, but write nothing"),
            Option("class", .text, "the class of the files' rows (each file's name)"),
            Option("columns", .json, #"a sheet's headings and their fields: {"Token":"deviceToken","Notes":null}"#),
            Option("types", .json, #"the types of a sheet's new columns: {"Zip":"String"}"#),
            Option("whole", .toggle, "the files are whole exports: a field that a newer row lacks is removed"),
            Option("rejects", .path, "folder for the files of rejected rows (the current one)"),
            Option("restore", .toggle, "bring back rows that have been deleted in Belfry"),
        ] + dataOptions + SettingOptions.named(["appData", "allowClientClassCreation", "liveQuery"] + importLimits)
    ) { arguments in
        let summary = try await importRequest(arguments).run(reporter: ProgressBar())
        Terminal.output(summary.description)
        if let error = summary.firstError { throw Failure("Not everything could be imported. First: \(error)") }
    }

    static let export = Command(
        "belfry export", summary: "Writes the app's data for Belfry, for Parse Server or for a spreadsheet.",
        options: [
            Option("format", .text, "jsonl, which belfry import reads, mongo, for mongoimport, or csv (jsonl)"),
            Option("class", .text, "for csv, the class to write"),
            Option("output", .path, "a new file (standard output); for mongo, a folder"),
        ] + dataOptions
    ) { arguments in
        let format = try arguments["format"]?.text() ?? "jsonl"
        let output = try arguments["output"]?.path()
        let className = try arguments["class"]?.text()
        guard ["jsonl", "mongo", "csv"].contains(format) else {
            throw UsageError("--format must be jsonl, mongo or csv.")
        }
        guard (format == "csv") == (className != nil) else {
            throw UsageError("--format csv writes the one class that --class names. Give both or neither.")
        }
        guard format != "mongo" || output != nil else {
            throw UsageError("--format mongo writes a file for each collection. Name their folder with --output.")
        }
        let location = try database(arguments)
        let appData = try location.holdsAppData() ? AppDataOptions() : nil
        try await Stores.using(location, appData: appData) { stores in
            if let className {
                return try await SheetExport(of: className, in: stores, reporter: ProgressBar()).write(to: output)
            }
            let export = Export(of: stores, reporter: ProgressBar())
            guard format == "mongo", let output else { return try await export.writeLines(to: output) }
            try await export.writeMongoCollections(to: output)
        }
    }

    static let dataOptions = SettingOptions.named(["config", "database"])
    private static let importLimits = ["installationBytes", "columns", "channels", "configParameters", "configBytes"]
        .map { "limits." + $0 }

    /// Swift 6.3's optimiser crashes if this is a part of the command's async closure.
    @inline(never)
    private static func importRequest(_ arguments: Arguments) throws -> Import {
        guard !arguments.operands.isEmpty else {
            throw UsageError("Name the files to import, or - for standard input.")
        }
        let sources = try SettingSources(arguments)
        let location = try Settings.database(sources["database"])
        var request = Import(arguments.operands, into: location)
        request.appData = try appDataOptions(sources, of: location)
        request.className = try arguments["class"]?.text()
        request.limits = try Limits(sources, options: LimitOption.all)
        request.isDryRun = try arguments["dryRun"]?.flag() ?? false
        request.restoresDeleted = try arguments["restore"]?.flag() ?? false
        request.takesRowsAsWhole = try arguments["whole"]?.flag() ?? false
        request.mapping = try mapping(arguments)
        request.rejectsFolder = try arguments["rejects"]?.path() ?? "."
        return request
    }

    /// Where no setting says, as with `--database` alone, the database tells whether it is of an app with app data.
    private static func appDataOptions(_ sources: SettingSources, of location: DataLocation) throws -> AppDataOptions? {
        guard sources["appData"] == nil else { return try AppDataOptions(sources) }
        return try location.holdsAppData() ? AppDataOptions() : nil
    }

    private static func mapping(_ arguments: Arguments) throws(UsageError) -> ColumnMapping {
        do {
            return try ColumnMapping(columns: arguments["columns"]?.json, types: arguments["types"]?.json)
        } catch {
            throw UsageError("--" + error.message)
        }
    }

    static func database(_ arguments: Arguments) throws -> DataLocation {
        try Settings.database(try SettingSources(arguments)["database"])
    }
}
