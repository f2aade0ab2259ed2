import Cryptography
import HTTP
import ParseAPI
import ParseCore
import Storage

extension Service {
    /// `POST /import`: the importer, for one small file of installations, or of a class of app data.
    package static func importer(limits: Limits, stores: Stores) -> Service {
        let route = ImportRoute(limits: limits, clock: stores.clock, target: stores.importTarget)
        return Service(routes: [
            Route("POST", "import", .master, respond: route.respond).outsideBatches
                .taking(body: ["name", "base64", "className", "dryRun", "columns", "types"])
        ])
    }
}

/// The file stays in memory, so reading it blocks no thread, and nothing is left on disk.
private struct ImportRoute: Sendable {
    private static let maxMegabytes = 5
    /// Hashing this many takes about half a minute.
    private static let maxClearPasswords = 500

    let limits: Limits
    let clock: WallClock
    let target: ImportTarget

    func respond(to request: ParseRequest) async throws -> Response {
        guard let isDryRun = (request.body["dryRun"]?.nonNull ?? false).bool else {
            throw ParseError(.invalidJSON, "dryRun must be true or false.")
        }
        let (name, bytes) = try Self.upload(in: request.body)
        let mapping = try ColumnMapping(columns: request.body["columns"], types: request.body["types"])
        let parseClass = try appDataClass(in: request.body)
        func open() throws -> ImportFile {
            let fileSource = FileSource.memory(name: name, bytes: bytes)
            let file = try ImportFile(
                fileSource, of: parseClass.map(AppCollection.rows), limits: limits, mapping: mapping,
                takesAnyHeader: isDryRun)
            guard mapping.headings.isEmpty || file.header != nil else {
                throw ParseError(.invalidJSON, "columns and types are for sheets, and \(name.quoted) is JSON.")
            }
            return file
        }
        func reply() async throws -> Response {
            do {
                let file = try open()
                if let parseClass {
                    return Response(
                        .object(
                            try await importAppData(from: file, again: try open(), of: parseClass, isDryRun: isDryRun)))
                }
                let schema = try await target.push.read { try $0.schemas.schema(of: .installation) }
                if isDryRun { return Response(.object(try await preview(file, again: try open(), schema: schema))) }
                try check(file, stored: schema)
                let summary = try await importRows(of: file, into: target, rules: rules)
                return Response(.object(ImportReply(summary, error: file.error).counts))
            } catch let error as FileError {
                throw ParseError(.invalidJSON, "\(name.quoted) cannot be read. \(error)")
            }
        }
        return isDryRun ? try await reply() : try await target.push.claimingId(of: request, work: reply)
    }

    /// Nil for installations.
    private func appDataClass(in body: JSONObject) throws(ParseError) -> ParseClass? {
        guard let name = body["className"]?.nonNull, name != .string(ParseClass.installation.name) else { return nil }
        guard let parseClass = name.string.flatMap(AppCollection.init(name:))?.parseClass else {
            throw ParseError(.invalidClass, "className must be the name of a class of the app, or _Installation.")
        }
        guard target.appData != nil else {
            throw ParseError(.invalidClass, "The class \(parseClass.name) needs the setting appData.")
        }
        return parseClass
    }

    /// A dry run stores each batch, and rolls it back.
    ///
    /// - Parameter again: The same file, which is read first to count its passwords.
    private func importAppData(from file: ImportFile, again: ImportFile, of parseClass: ParseClass, isDryRun: Bool)
        async throws -> JSONObject
    {
        let rules = ImportOptions(
            limits: limits, now: clock.now, isDryRun: isDryRun, restoresDeleted: true, takesAppData: true,
            className: parseClass.name, takesOnlyRows: true)
        let schema =
            try await target.appData?.storage.read { try $0.schemas.schema(of: parseClass) } ?? Schema(parseClass)
        var decoder = ImportRecordDecoder(rules: rules)
        decoder.learn(stored: schema)
        let sheet = try again.sheet(types: decoder.types(of: again.collection))
        let columns = try ImportReply.columns(of: sheet, in: again, schema: schema)
        if let problem = sheet?.problem {
            guard isDryRun else { throw ParseError(.invalidJSON, "\(file.path): \(problem) Nothing was imported.") }
            return ImportReply(ImportSummary(isDryRun: true)).preview.merging(columns)
        }
        var passwordCount = 0
        while parseClass == .user, case let batch = again.nextBatch(using: &decoder), !batch.isEmpty {
            passwordCount += batch.count(where: \.hasClearPassword)
            guard passwordCount <= Self.maxClearPasswords else {
                throw ParseError(
                    .pastLimit,
                    "The file has more than \(Self.maxClearPasswords) passwords to hash. Use `belfry import`.")
            }
        }
        var target = target
        target.appData?.undoesWrites = isDryRun
        let summary = try await importRows(of: file, into: target, rules: rules)
        guard isDryRun else { return ImportReply(summary, error: file.error).counts }
        return ImportReply(summary, error: file.error, omitting: sheet?.warnings ?? []).preview.merging(columns)
    }

    private static func upload(in body: JSONObject) throws(ParseError) -> (name: String, bytes: [UInt8]) {
        guard let name = body["name"]?.string, let text = body["base64"]?.string else {
            throw ParseError(.invalidJSON, "An import needs name, the file's name, and base64, its content.")
        }
        guard let bytes = [UInt8](base64: text) else {
            throw ParseError(.invalidJSON, "base64 must be the file's content in base64, on one line.")
        }
        guard bytes.count <= maxMegabytes << 20 else {
            throw ParseError(
                .pastLimit, "The file is larger than \(maxMegabytes) MB. `belfry import` takes files of any size.")
        }
        return (name, bytes)
    }

    /// Someone has chosen this file by hand, so what it holds is wanted even if it was deleted once.
    private var rules: ImportOptions {
        ImportOptions(limits: limits, now: clock.now, restoresDeleted: true, takesOnlyInstallations: true)
    }

    private func check(_ file: ImportFile, stored: Schema) throws {
        do {
            try ImportPrecheck.run(on: [file], stored: [stored], rules: rules)
        } catch let error as FileError {
            throw ParseError(.invalidJSON, error.description)
        }
    }

    private func importRows(of file: ImportFile, into target: ImportTarget, rules: ImportOptions) async throws
        -> ImportSummary
    {
        var run = try await ImportRun(rules, files: [file], target: target, reporter: SilentReporter())
        let summary = try await run.importAll()
        if let error = file.error, summary.counts.read == 0 { throw error }
        return summary
    }

    /// Runs the import on a copy of the devices that it can touch.
    ///
    /// - Parameter again: The same file, which is read first to find those devices.
    private func preview(_ file: ImportFile, again: ImportFile, schema: Schema) async throws -> JSONObject {
        var decoder = ImportRecordDecoder(rules: rules)
        decoder.learn(stored: schema)
        let sheet = try again.sheet(types: decoder.types)
        let columns = try ImportReply.columns(of: sheet, in: again, schema: schema)
        guard sheet?.problem == nil else { return ImportReply(ImportSummary(isDryRun: true)).preview.merging(columns) }
        try check(again, stored: schema)
        return try await target.rehearsing(schema: schema) { scratch in
            while case let batch = again.nextBatch(using: &decoder), !batch.isEmpty {
                let rows = batch.compactMap { entry -> ParseObject? in
                    if case .success(.installation(let row)) = entry.record { row.object } else { nil }
                }
                let marks = rows.flatMap(\.duplicateMarks) + Set(rows.flatMap(\.fields.keys)).map(ImportMark.column)
                try await scratch.copy(relativesOf: rows, marks: marks, from: target)
            }
            let summary = try await importRows(of: file, into: scratch, rules: rules)
            return ImportReply(summary, error: file.error, omitting: sheet?.warnings ?? []).preview.merging(columns)
        }
    }
}

private struct SilentReporter: ProgressReporter {
    func show(_ share: Double, _ text: String) {}
    func finish(_ share: Double, _ text: String) {}
    func notice(_ text: String) {}
}
