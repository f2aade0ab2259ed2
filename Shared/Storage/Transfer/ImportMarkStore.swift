import Cryptography
import ParseCore

/// Something that an import has to remember, as a hash, so that no id or token outlives its row.
package struct ImportMark: Hashable, Sendable {
    let digest: [UInt8]

    package init(_ kind: String, _ subject: String = "") {
        digest = Array(Digest.sha256(Array("\(kind) \(subject)".utf8)).prefix(16))
    }

    package static func deletion(of objectId: String) -> ImportMark { ImportMark("deleted", objectId) }

    /// Deletions are noted only in a class that has this mark.
    package static let hasBeenImported = ImportMark("imported")
}

/// Decides between two rows of one device. Rows of the same moment get an order that does not depend on the files'.
package struct Rank: Comparable, Sendable {
    let time: Timestamp
    let tieBreak: Int64

    package static func < (left: Rank, right: Rank) -> Bool {
        (left.time, left.tieBreak) < (right.time, right.tieBreak)
    }
}

extension Rank {
    package init(of object: ParseObject) {
        let hash = Digest.sha256(Array(object.objectId.utf8)).prefix(7).reduce(0) { $0 << 8 | Int64($1) }
        self.init(time: object.updatedAt, tieBreak: hash)
    }
}

/// What keeps a later import from undoing things: the rows that were merged away or deleted, and the parts of the
/// schema that have been imported once.
package struct ImportMarkStore {
    let className: String
    let connection: any Connection

    /// Returns whether one of the marks has `rank`, or a higher one.
    package func reach(_ rank: Rank, _ marks: [ImportMark]) throws -> Bool {
        try marks.contains { try self.rank(of: $0).map { $0 >= rank } == true }
    }

    package func has(_ mark: ImportMark) throws -> Bool { try rank(of: mark) != nil }

    package func existing(among marks: [ImportMark]) throws -> Set<ImportMark> {
        let digests = try connection.rows(where: "digest", isAnyOf: marks.map(\.digest), type: .bytes) { condition in
            "SELECT digest FROM import_mark WHERE class = \(className) AND \(condition)"
        } decode: { row in
            row.bytes("digest")
        }
        let found = Set(digests)
        return Set(marks.filter { found.contains($0.digest) })
    }

    package func set(_ mark: ImportMark) throws { try raise(mark, to: Rank(time: .epoch, tieBreak: 0)) }

    /// Sets them all in one statement.
    package func set(_ marks: [ImportMark]) throws {
        var batch = RowBatch(["class": .bytes, "digest": .bytes, "at": .integer, "tie_break": .integer])
        for mark in marks { batch.append(className, mark.digest, 0, 0) }
        try connection.insert(batch, into: "import_mark", onConflict: "ON CONFLICT DO NOTHING")
    }

    package func remove(_ mark: ImportMark) throws {
        try connection.execute("DELETE FROM import_mark WHERE class = \(className) AND digest = \(mark.digest)")
    }

    /// A mark keeps the highest rank that it has been given.
    package func raise(_ mark: ImportMark, to rank: Rank) throws {
        try connection.execute(
            """
            INSERT INTO import_mark VALUES (\(className), \(mark.digest), \(rank.time), \(rank.tieBreak))
            ON CONFLICT (class, digest) DO UPDATE SET at = excluded.at, tie_break = excluded.tie_break
            WHERE (import_mark.at, import_mark.tie_break) < (excluded.at, excluded.tie_break)
            """)
    }

    /// A deletion counts as the row's latest version.
    func noteDeletion(of objects: [ParseObject]) throws {
        guard try has(.hasBeenImported) else { return }
        for object in objects {
            let rank = Rank(time: max(connection.now, object.updatedAt), tieBreak: .max)
            try raise(.deletion(of: object.objectId), to: rank)
        }
    }

    func noteDeletion(of file: StoredFile) throws {
        if try has(.hasBeenImported) { try set([.deletion(of: file.name), .deletion(of: file.contentId)]) }
    }

    func rank(of mark: ImportMark) throws -> Rank? {
        try connection.row(
            "SELECT at, tie_break FROM import_mark WHERE class = \(className) AND digest = \(mark.digest)"
        ) { Rank(time: $0.time("at"), tieBreak: $0.int64("tie_break")) }
    }

    func removeAll() throws { try connection.execute("DELETE FROM import_mark WHERE class = \(className)") }
}

extension ImportMarkStore {
    init(parseClass: ParseClass, connection: any Connection) {
        self.init(className: parseClass.name, connection: connection)
    }
}

extension PushTables {
    package func importMarks(_ parseClass: ParseClass) -> ImportMarkStore {
        ImportMarkStore(parseClass: parseClass, connection: connection)
    }
}

extension AppDataTables {
    package func importMarks(_ parseClass: ParseClass) -> ImportMarkStore {
        ImportMarkStore(parseClass: parseClass, connection: connection)
    }
}

extension FileStore {
    package var importMarks: ImportMarkStore { ImportMarkStore(className: "fs.files", connection: connection) }
}
