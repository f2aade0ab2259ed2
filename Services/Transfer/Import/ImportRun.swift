import ParseAPI
import ParseCore
import Platform
import Runtime
import Storage

/// An import under way. While one batch is being stored, the next is read.
struct ImportRun {
    /// The limit on rows that wait in memory for the end of a bulk load.
    private static let maxWaitingBytes = 4 << 20

    private let rules: ImportOptions
    private let files: [ImportFile]
    private let target: ImportTarget
    private let reporter: any ProgressReporter
    private var options: ImportBatchWriter.Options
    private var decoder: ImportRecordDecoder
    private var summary: ImportSummary
    /// Set during a bulk load, in which the database has no indexes to look ids up in.
    private var seen: SeenIdFilter?
    private var config: (merged: ConfigImport, path: String)?
    /// Takes the rejected rows of the file that is being read.
    private var rejects: RejectsFile?

    init(_ rules: ImportOptions, files: [ImportFile], target: ImportTarget, reporter: any ProgressReporter) async throws
    {
        self.rules = rules
        self.files = files
        self.target = target
        self.reporter = reporter
        let lastKey = try await target.push.read { try $0.installations.highestKey() }
        options = ImportBatchWriter.Options(rules: rules, lastKeyBefore: lastKey, bulkLoad: target.bulkLoad)
        seen = target.bulkLoad == nil ? nil : SeenIdFilter()
        decoder = ImportRecordDecoder(rules: rules)
        summary = ImportSummary(isDryRun: rules.isDryRun)
    }

    mutating func importAll() async throws -> ImportSummary {
        try await target.push.finishSchemaChange()
        for file in files { try await importRows(of: file) }
        try await finishBulkLoad()
        try await storeConfig()
        if !rules.takesOnlyRows { summary.waiting = try await appData?.finish() ?? [] }
        reporter.finish(1, summary.counts.headline)
        return summary
    }

    private var appData: AppDataImport? { target.appData.map { AppDataImport(target: $0, rules: rules) } }

    private mutating func importRows(of file: ImportFile) async throws {
        if let parseClass = file.collection?.parseClass, let storage = target.appData?.storage {
            decoder.learn(stored: try await storage.read { try $0.schemas.schema(of: parseClass) })
        }
        decoder.learn(stored: try await target.push.read { try $0.schemas.schema(of: .installation) })
        let isFirstWithDevices = seen?.isEmpty == true
        var waiting: [DecodedRow] = []
        var waitingBytes = 0
        var following = nextBatch(of: file)
        while !following.isEmpty {
            var ready: [DecodedRow] = []
            for entry in following {
                guard self.options.bulkLoad != nil, Self.needsLookUp(entry, isInFirstFile: isFirstWithDevices) else {
                    ready.append(entry)
                    continue
                }
                waiting.append(entry)
                waitingBytes += entry.text.bytes.count
            }
            let batch = ready
            let target = target
            let options = options
            let appData = appData
            async let outcomes = Self.store(batch, in: target, appData: appData, options: options)
            following = nextBatch(of: file)
            try record(try await outcomes, of: file)
            if !waiting.isEmpty, following.isEmpty || waitingBytes > Self.maxWaitingBytes {
                try await finishBulkLoad()
                following = exchange(&waiting, with: []) + following
            }
            reporter.show(shareRead, summary.counts.headline)
        }
        warn(file.takeWarnings(), in: file)
        if let error = file.error { fail("\(file.path): \(error)") }
        if let path = try rejects.take()?.finish() { summary.rejectsFiles.append(path) }
    }

    /// A bulk load can postpone only rows that are sure to replace their device's other rows whole. Those of one
    /// file are all cut alike, if at all.
    private static func needsLookUp(_ entry: DecodedRow, isInFirstFile: Bool) -> Bool {
        guard !entry.isFirstOfItsDevice, case .success(.installation(let row)) = entry.record else { return false }
        return !row.isWhole || !isInFirstFile
    }

    private mutating func nextBatch(of file: ImportFile) -> [DecodedRow] {
        var batch = file.nextBatch(using: &decoder)
        for index in batch.indices {
            guard case .success(.installation(let row)) = batch[index].record else { continue }
            batch[index].isFirstOfItsDevice = seen?.insertIfUnseen(row.object) == true
        }
        return batch
    }

    private mutating func finishBulkLoad() async throws {
        guard let bulkLoad = options.bulkLoad.take() else { return }
        seen = nil
        reporter.finish(1, "\(summary.counts.read) rows read; building the indexes")
        try await bulkLoad.buildIndexes()
        var cursor: Int64 = 0
        while case let rows = try await bulkLoad.postponed(after: cursor, limit: 200), let last = rows.last {
            let counts = try await target.push.write { [options] tables in
                var writer = try InstallationWriter(tables: tables, options: options)
                var effects = ImportBatchReport()
                for row in rows.map(\.object) {
                    try writer.merge(row, update: nil, related: try writer.related(to: row), effects: &effects)
                }
                return effects.counts
            }
            summary.counts.add(counts)
            reporter.show(1, summary.counts.headline)
            cursor = last.key
        }
    }

    /// Returns an outcome for each database that the batch has rows for.
    private static func store(
        _ batch: [DecodedRow], in target: ImportTarget, appData: AppDataImport?, options: ImportBatchWriter.Options
    ) async throws -> [ImportBatchWriter.Outcome] {
        let appRows = batch.filter { $0.appRecord != nil }
        let others = batch.filter { $0.appRecord == nil }
        var outcomes: [ImportBatchWriter.Outcome] = []
        if !others.isEmpty {
            let outcome = try await takingTurns(isShared: target.isShared) {
                try await target.push.write { try ImportBatchWriter.run(others, in: $0, options: options) }
            }
            if outcome.schemaChanges != nil { try await target.push.finishSchemaChange() }
            outcomes.append(outcome)
        }
        if let appData, !appRows.isEmpty { outcomes.append(try await appData.store(appRows)) }
        return outcomes
    }

    private mutating func record(_ outcomes: [ImportBatchWriter.Outcome], of file: ImportFile) throws {
        for outcome in outcomes {
            summary.add(outcome)
            for later in outcome.configs { config = (config?.merged.merging(later) ?? later, file.path) }
        }
        warn(file.takeWarnings() + outcomes.flatMap(\.effects.warnings), in: file)
        for (row, cause) in outcomes.flatMap(\.rejects).sorted(by: { $0.text.line < $1.text.line }) {
            fail("\(file.path), line \(row.line): rejected: \(cause)")
            summary.noteReject(line: row.line, cause: cause.message)
            guard let folder = rules.rejectsFolder else { continue }
            rejects = try rejects ?? RejectsFile(for: file, in: folder)
            try rejects?.add(row)
        }
    }

    private mutating func storeConfig() async throws {
        guard let (config, path) = config else { return }
        switch try await target.config.write({
            try config.store(in: $0, message: "Imported from \(Files.name(of: path))")
        }) {
        case .failure(let cause):
            fail("\(path): The config was not imported. \(cause)")
        case .success(let outcome):
            summary.config = outcome
            for name in outcome.kept {
                reporter.notice(
                    "\(path): warning: The parameter \(name.quoted) has been changed in Belfry, and stays as it is."
                        .withoutControlCharacters)
            }
        }
    }

    private mutating func warn(_ warnings: [(line: Int, text: String)], in file: ImportFile) {
        for (line, text) in warnings {
            summary.warnings.add(text, line: line)
            reporter.notice("\(file.path), line \(line): warning: \(text)".withoutControlCharacters)
        }
    }

    private mutating func fail(_ text: String) {
        reporter.notice(text.withoutControlCharacters)
        summary.firstError = summary.firstError ?? text.withoutControlCharacters
    }

    /// The size of a pipe is not known, so it does not count.
    private var shareRead: Double {
        let sized = files.compactMap { file in file.input.size.map { (read: file.input.bytesRead, size: $0) } }
        return Double(sized.map(\.read).reduce(0, +)) / Double(max(sized.map(\.size).reduce(0, +), 1))
    }
}
