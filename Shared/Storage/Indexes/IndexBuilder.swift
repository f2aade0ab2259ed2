import ParseCore

/// Brings the ordered indexes of one class in line with its schema, one short transaction at a time.
///
/// Changing a state waits for the writes that are under way, and later writes keep the entries of their own rows. So
/// one pass over the rows completes an index, in whatever order their keys become visible. The progress is stored, so
/// any process can take the next step.
struct IndexBuilder {
    private static let entriesPerStep = 2000

    let parseClass: ParseClass
    let tables: any ObjectTables

    private var schemas: SchemaStore { tables.schemas }
    private var entries: IndexEntryStore { IndexEntryStore(connection: schemas.connection) }
    private var outsideWrites: OutsideWrites? { OutsideWrites(to: parseClass, connection: schemas.connection) }

    var hasWorkLeft: Bool {
        get throws { try schemas.currentVersion(of: parseClass).indexes.hasWorkLeft || outsideWrites?.exist() == true }
    }

    /// Has all indexes built anew if rows were written without their entries.
    func restartAfterOutsideWrites() throws {
        let ids = Array(try schemas.currentVersion(of: parseClass).indexes.states.keys)
        guard let outsideWrites, try outsideWrites.exist() else { return }
        if !ids.isEmpty { try schemas.setIndexes(ids, of: parseClass, to: .clearing) }
        try outsideWrites.forget()
    }

    /// Returns whether there was anything to do.
    func takeStep() throws -> Bool {
        let indexes = try schemas.currentVersion(of: parseClass).indexes
        guard indexes.hasWorkLeft else { return false }
        let notBegun = indexes.unready.map(\.id).filter { indexes.states[$0] == nil }
        if let id = indexes.idsToClear.first {
            try clearSome(of: id, then: indexes.contains(id) ? .building : nil)
        } else if !notBegun.isEmpty {
            try outsideWrites?.watch()
            try schemas.setIndexes(notBegun, of: parseClass, to: .building)
        } else {
            try buildSome(of: indexes.unready)
        }
        return true
    }

    private func clearSome(of id: Int64, then state: IndexState?) throws {
        guard try entries.removeEntries(of: id, limit: Self.entriesPerStep) < Self.entriesPerStep else { return }
        try schemas.setIndexes([id], of: parseClass, to: state)
    }

    private func buildSome(of indexes: [OrderedIndex]) throws {
        let states = IndexStateStore(parseClass: parseClass, connection: schemas.connection)
        let objects = tables.objects(parseClass)
        let page = try objects.shortPageForUpdate(after: try states.lockProgress())
        try entries.update(page.map { IndexEntryStore.Change(key: $0.key, old: nil, new: $0.object) }, in: indexes)
        // Waiting for an empty page could take for ever while rows are being added.
        if let last = page.last, try last.key < objects.highestKey() {
            try states.saveProgress(through: last.key)
        } else {
            try schemas.setIndexes(indexes.map(\.id), of: parseClass, to: .ready)
        }
    }
}
