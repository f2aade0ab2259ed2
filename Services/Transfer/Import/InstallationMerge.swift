import ParseModel
import Storage

/// Stores installations, inside one transaction.
///
/// A row stays unless a newer row of its device has been seen. That newer row may itself have lost to a third, so
/// rows that lose leave marks: then neither the order of the rows nor a second run changes the result.
struct InstallationMerge {
    private let tables: PushTables
    private let options: BatchWrite.Options
    private let marks: ImportMarkStore
    private var schema: Schema
    private var store: InstallationStore

    init(tables: PushTables, options: BatchWrite.Options) throws {
        (self.tables, self.options, marks) = (tables, options, tables.importMarks(.installation))
        (schema, store) = (try tables.schemas.load(), try tables.installations.withSchemaAsItIs())
        try marks.set(.hasBeenImported)
    }

    /// A `ParseError` is thrown before anything is changed.
    mutating func add(_ row: IncomingInstallation, counts: inout Counts) throws {
        let related = try store.find(sharingAnIdWith: row.object)
        let own = related.first { $0.object.objectId.hasSameBytes(as: row.object.objectId) }
        if let own, own.object.updatedAt >= row.object.updatedAt {
            if own.object.updatedAt > row.object.updatedAt, !own.object.hasSameIds(as: row.object) {
                try discardOlder(twins(of: row, among: related), than: row, counts: &counts)
                try leaveMarks(of: row.object)
            }
            counts.unchanged += 1
        } else if own == nil, !options.restoresDeleted, try marks.reach(row.rank, [row.deletionMark]) {
            counts.deleted += 1
        } else {
            try contest(row, own: own, twins: twins(of: row, among: related), counts: &counts)
        }
    }

    private mutating func contest(
        _ row: IncomingInstallation, own: StoredObject?, twins: [StoredObject], counts: inout Counts
    ) throws {
        var widened = schema
        let addsColumns = try widened.admit(row.update, limits: options.limits)
        let loses = try twins.contains { Rank(of: $0.object) > row.rank } || marks.reach(row.rank, row.twinMarks)
        try discardOlder(twins, than: row, counts: &counts)
        guard !loses else {
            try discardOlder(own.map { [$0] } ?? [], than: row, counts: &counts)
            try leaveMarks(of: row.object)
            counts.merged += 1
            return
        }
        if addsColumns {
            try tables.schemas.save(widened)
            (schema, store) = (widened, try tables.installations.withSchemaAsItIs())
        }
        if let own {
            if !own.object.hasSameIds(as: row.object) { try leaveMarks(of: own.object) }
            try store.update(own, to: row.object, savesToken: true)
            counts.updated += 1
        } else {
            try store.insert(row.object)
            counts.new += 1
        }
    }

    private func twins(of row: IncomingInstallation, among related: [StoredObject]) -> [StoredObject] {
        related.filter { !$0.object.objectId.hasSameBytes(as: row.object.objectId) && $0.object.isTwin(of: row.object) }
    }

    private func discardOlder(_ rows: [StoredObject], than row: IncomingInstallation, counts: inout Counts) throws {
        for stored in rows where Rank(of: stored.object) < row.rank {
            try store.discard(stored)
            try leaveMarks(of: stored.object)
            counts.merged += 1
            if stored.key > options.lastKeyBefore { counts.new -= 1 }
        }
    }

    private func leaveMarks(of object: ParseObject) throws {
        let rank = Rank(of: object)
        for mark in object.marksLeft { try marks.raise(mark, to: rank) }
    }
}
