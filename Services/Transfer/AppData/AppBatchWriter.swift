import ParseCore
import Storage

/// One transaction that stores a batch of app data, collection by collection. Only a row that is refused is left out.
struct AppBatchWriter {
    private let tables: AppDataTables
    private let rules: ImportOptions
    private var outcome = ImportBatchWriter.Outcome()

    static func run(_ batch: [DecodedRow], in tables: AppDataTables, rules: ImportOptions) throws
        -> ImportBatchWriter.Outcome
    {
        var writer = AppBatchWriter(tables: tables, rules: rules)
        var groups = Dictionary(grouping: batch) { $0.appRecord?.collection.name }
        let schemas = groups.removeValue(forKey: AppCollection.schemas.name) ?? []
        try writer.storeSchemas(schemas)
        for group in groups.values.sorted(by: { $0[0].text.line < $1[0].text.line }) { try writer.store(group) }
        return writer.outcome
    }

    private init(tables: AppDataTables, rules: ImportOptions) {
        self.tables = tables
        self.rules = rules
    }

    private mutating func storeSchemas(_ entries: [DecodedRow]) throws {
        for entry in entries {
            guard case .schema(let schema) = entry.appRecord else { continue }
            outcome.effects.line = entry.text.line
            let changes = try schema.store(in: tables, restoresDeleted: rules.restoresDeleted) {
                outcome.effects.warn($0)
            }
            outcome.schemaChanges = (outcome.schemaChanges ?? 0) + changes
        }
    }

    /// - Parameter group: Rows of one collection.
    private mutating func store(_ group: [DecodedRow]) throws {
        guard let collection = group.first?.appRecord?.collection else { return }
        let earlier = exchange(&outcome.effects.counts, with: ImportCounts())
        switch collection {
        case .rows(let parseClass): try storeRows(group, of: parseClass)
        case .members(let relation): try storeMembers(group, of: relation)
        case .files, .chunks: try storeFileParts(group)
        case .schemas: break
        }
        outcome.effects.counts.read = group.count
        outcome.countsByCollection[collection.name] = outcome.effects.counts
        outcome.effects.counts.add(earlier)
    }

    private mutating func storeRows(_ group: [DecodedRow], of parseClass: ParseClass) throws {
        let rows = group.compactMap { entry -> AppRow? in
            if case .row(let row) = entry.appRecord { row } else { nil }
        }
        var writer = try AppRowWriter(for: rows, of: parseClass, tables: tables, rules: rules)
        for (entry, row) in zip(group, rows) {
            outcome.effects.line = entry.text.line
            do {
                try writer.store(row, effects: &outcome.effects)
            } catch let cause as ParseError {
                reject(entry, because: cause)
            }
        }
        try writer.finish()
    }

    private mutating func storeMembers(_ group: [DecodedRow], of relation: RelationField) throws {
        let pairs = group.compactMap { entry -> RelationPair? in
            if case .member(let pair, _) = entry.appRecord { pair } else { nil }
        }
        if try tables.leavesOutAsDropped(relation.ownerClass, restoresDeleted: rules.restoresDeleted) {
            outcome.effects.counts.deleted += pairs.count
            return
        }
        let type = try tables.schemas.schema(of: relation.ownerClass).columns[relation.name]?.type
        if let type, type.relationTarget == nil {
            let cause = "\(relation.ownerClass.name).\(relation.name) is of type \(type), and no relation."
            for entry in group { reject(entry, because: .badRow(cause)) }
            return
        }
        let added = try tables.importMembers(pairs, of: relation, targetClass: type?.relationTarget, rules: rules)
        outcome.effects.counts.new += added
        outcome.effects.counts.unchanged += pairs.count - added
    }

    private mutating func storeFileParts(_ group: [DecodedRow]) throws {
        let files = tables.files
        try files.importMarks.set(.hasBeenImported)
        func isLeftOut(_ id: String) throws -> Bool {
            try !rules.restoresDeleted && files.importMarks.has(.deletion(of: id))
        }
        for entry in group {
            outcome.effects.line = entry.text.line
            let isNew: Bool
            switch entry.appRecord {
            case .file(let file) where try !isLeftOut(file.name):
                isNew = try files.importFile(file)
                if !isNew, let stored = try files.file(named: file.name), stored.contentId != file.contentId {
                    outcome.effects.warn("Belfry has another file named \(file.name.quoted), and keeps that.")
                }
            case .chunk(let bytes, let number, let contentId) where try !isLeftOut(contentId):
                isNew = try files.importChunk(bytes, number: number, contentId: contentId)
            default:
                outcome.effects.counts.deleted += 1
                continue
            }
            if isNew {
                outcome.effects.counts.new += 1
            } else {
                outcome.effects.counts.unchanged += 1
            }
        }
    }

    private mutating func reject(_ entry: DecodedRow, because cause: ParseError) {
        outcome.rejects.append((entry.text, cause))
        outcome.effects.counts.rejected += 1
    }
}

extension AppDataTables {
    /// Adds the members that no import has brought before, and returns how many those are. A member has no time of its
    /// own, so taking each once is what keeps a second import from undoing a removal.
    ///
    /// - Parameter targetClass: Nil if no schema has declared the relation yet.
    func importMembers(_ pairs: [RelationPair], of relation: RelationField, targetClass: String?, rules: ImportOptions)
        throws -> Int
    {
        let store = importMarks(relation.ownerClass)
        let marks = pairs.map { pair in
            ImportMark("member", JSON.array([relation.name, pair.ownerId, pair.memberId].map(JSON.string)).text)
        }
        var seen = try store.existing(among: marks)
        let new = zip(pairs, marks).filter { seen.insert($0.1).inserted }
        try store.set(new.map(\.1))
        let added = rules.restoresDeleted ? pairs : new.map(\.0)
        if let targetClass {
            try relations.add(added, to: relation, targetClass: targetClass)
        } else {
            try waitingMembers.add(added, to: relation)
        }
        return new.count
    }
}
