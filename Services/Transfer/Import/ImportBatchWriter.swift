import ParseCore
import Storage

/// One transaction that stores a batch of rows. Only a row that is refused is left out.
struct ImportBatchWriter {
    struct Options: Sendable {
        let rules: ImportOptions
        /// The highest key of an installation before the import.
        let lastKeyBefore: Int64
        /// Nil once installations can be looked up.
        var bulkLoad: BulkLoad?
    }

    struct Outcome: Sendable {
        var effects = ImportBatchReport()
        var rejects: [(text: RowText, cause: ParseError)] = []
        /// The config has a database of its own, so these are stored at the end.
        var configs: [ConfigImport] = []
        /// Nil if the batch has no schema.
        var schemaChanges: Int?
        /// The part of `effects.counts` that is app data.
        var countsByCollection: [String: ImportCounts] = [:]
    }

    private let tables: PushTables
    private let options: Options
    private var installations: InstallationWriter?
    private var outcome = Outcome()

    static func run(_ batch: [DecodedRow], in tables: PushTables, options: Options) throws -> Outcome {
        var write = ImportBatchWriter(tables: tables, options: options)
        let newDevices = tables.isRemote ? try NewDeviceFinder.positions(in: batch, tables: tables) : []
        for (position, entry) in batch.enumerated() {
            write.outcome.effects.line = entry.text.line
            do {
                try write.store(entry, isNewDevice: newDevices.contains(position))
            } catch let cause as ParseError {
                write.outcome.rejects.append((entry.text, cause))
                write.outcome.effects.counts.read += 1
                write.outcome.effects.counts.rejected += 1
            }
        }
        try write.installations?.insertQueued()
        return write.outcome
    }

    private init(tables: PushTables, options: Options) {
        self.tables = tables
        self.options = options
    }

    private mutating func store(_ entry: DecodedRow, isNewDevice: Bool) throws {
        // Devices get their keys in the order of the file.
        if !isNewDevice { try installations?.insertQueued() }
        switch try entry.record.get() {
        case .installation(let row):
            try store(installation: row, isNew: isNewDevice, isFirstOfItsDevice: entry.isFirstOfItsDevice)
            outcome.effects.counts.read += 1
        case .audience(let row):
            try store(audience: row)
            outcome.effects.counts.read += 1
        case .schema(let schema):
            let changes = try schema.store(in: tables) { outcome.effects.warn($0) }
            outcome.schemaChanges = (outcome.schemaChanges ?? 0) + changes
            installations = nil
        case .config(let config):
            outcome.configs.append(config)
        case .schemaOfAnotherClass, .appData:
            break
        }
    }

    private mutating func store(installation row: ImportedRow, isNew: Bool, isFirstOfItsDevice: Bool) throws {
        var writer = try installations.take() ?? InstallationWriter(tables: tables, options: options)
        defer { installations = writer }
        guard isNew || options.bulkLoad != nil else { return try writer.store(row, effects: &outcome.effects) }
        let object = try writer.newDevice(from: row, among: [])
        try writer.admit(row.update)
        guard let bulkLoad = options.bulkLoad else { return writer.queueInsert(object, effects: &outcome.effects) }
        guard isFirstOfItsDevice else { return try bulkLoad.postpone(object, in: tables) }
        try writer.insert(object, effects: &outcome.effects)
    }

    /// An audience never loses a field in use, so a row only ever changes those that it has.
    private mutating func store(audience row: ImportedRow) throws {
        let store = tables.objects(.audience)
        let marks = tables.importMarks(.audience)
        let audience = row.object
        try marks.set(.hasBeenImported)
        switch try store.findForUpdate(objectId: audience.objectId) {
        case let stored?
        where row.hasUpdatedAt
            ? stored.object.updatedAt >= audience.updatedAt : row.differences(from: stored.object).isEmpty:
            outcome.effects.counts.unchanged += 1
        case let stored?:
            try store.edit(key: stored.key, at: row.hasUpdatedAt ? audience.updatedAt : options.rules.now) {
                $0 = $0.merging(audience.fields)
            }
            outcome.effects.counts.updated += 1
        case nil
        where try !options.rules.restoresDeleted
            && marks.reach(row.rankAgainstDeletion, [.deletion(of: audience.objectId)]):
            outcome.effects.counts.deleted += 1
        case nil where audience.fields["query"] == nil:
            throw ParseError.badRow("No audience has this objectId, and a new one needs a query.")
        case nil:
            try store.insert(audience)
            outcome.effects.counts.new += 1
        }
    }
}
