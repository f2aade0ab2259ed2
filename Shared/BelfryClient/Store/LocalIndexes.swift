import Foundation
internal import ParseCore

/// Indexes on the objects as they are shown. One only narrows a search, and the evaluator still decides.
extension Tables {
    /// The entry of every row with several values, each of which could meet another end of a range.
    private static let severalValues = SQLValue.text("")

    func createIndex(className: String, path: String) throws {
        _ = try FieldPath(path)
        guard try indexes(of: className)[path] == nil else { return }
        try database.run("INSERT INTO local_index (class, path) VALUES (\(className), \(path))")
        for row in try database.run("SELECT key FROM object WHERE class = \(className)") {
            let key = try row.integer("key")
            try updateIndexEntries(of: key, className: className, row: try object(key: key)?.shown)
        }
    }

    func updateIndexEntries(of key: Int64, className: String, row: ParseObject?) throws {
        try database.run("DELETE FROM index_entry WHERE object = \(key)")
        guard let row = row?.searchable else { return }
        for (path, index) in try indexes(of: className) {
            let values = try FieldPath(path).values(in: row).flatMap { $0.array ?? [$0] }
            let entries = Set(values.compactMap(Self.indexValue))
            for entry in entries.count > 1 ? entries.union([Self.severalValues]) : entries {
                try database.run("INSERT OR IGNORE INTO index_entry VALUES (\(index), \(value: entry), \(key))")
            }
        }
    }

    /// The keys of objects, of any user, among which are all that match; nil if no index helps.
    func candidates(for filter: Filter, in className: String) throws -> Set<Int64>? {
        let indexes = try indexes(of: className)
        var ranges: [Int64: [(lower: SQLValue?, upper: SQLValue?)]] = [:]
        for case .field(let path, let condition, _) in filter.conjuncts {
            if case .oneOf(let wanted) = condition, path.description == "objectId" {
                let refs = wanted.values.compactMap(\.string).map { ObjectRef(className: className, id: $0) }
                return Set(try refs.compactMap { try object($0)?.key })
            }
            guard let index = indexes[path.description] else { continue }
            if case .oneOf(let wanted) = condition {
                let values = wanted.values.compactMap(Self.indexValue)
                guard values.count == wanted.values.count else { continue }
                return Set(try values.flatMap { try keys(in: index, where: "value = \(value: $0)") })
            }
            if let range = Self.range(for: condition) { ranges[index, default: []].append(range) }
        }
        guard let (index, bounds) = ranges.max(by: { $0.value.count < $1.value.count }) else { return nil }
        // SQLite sorts numbers before all blobs, and no blob here starts with 0xFF.
        let lower = bounds.compactMap(\.lower).first ?? .real(-.infinity)
        let upper = bounds.compactMap(\.upper).first ?? .blob(Data([0xFF]))
        return Set(
            try keys(in: index, where: "value BETWEEN \(value: lower) AND \(value: upper)")
                + keys(in: index, where: "value = \(value: Self.severalValues)"))
    }

    private func keys(in index: Int64, where condition: SQL) throws -> [Int64] {
        try database.run("SELECT object FROM index_entry WHERE local_index = \(index) AND \(sql: condition)")
            .map { try $0.integer("object") }
    }

    private func indexes(of className: String) throws -> [String: Int64] {
        let rows = try database.run("SELECT key, path FROM local_index WHERE class = \(className)")
        return Dictionary(try rows.map { (try $0.text("path"), try $0.integer("key")) }) { first, _ in first }
    }

    /// Both ends count as inside, since a 64-bit integer's entry is rounded.
    private static func range(for condition: Condition) -> (lower: SQLValue?, upper: SQLValue?)? {
        switch condition {
        case .compares(.less, let bound), .compares(.lessOrEqual, let bound):
            return indexValue(bound).map { (nil, $0) }
        case .compares(.greater, let bound), .compares(.greaterOrEqual, let bound):
            return indexValue(bound).map { ($0, nil) }
        case .matches(let pattern):
            return pattern.literalPrefix.map { (.blob(Data("s\($0)".utf8)), .blob(Data("s\($0)".utf8) + [0xFF])) }
        default:
            return nil
        }
    }

    /// Equal values have equal entries, in the order of the values. Nil for a kind of value that is not indexed.
    private static func indexValue(_ json: JSON) -> SQLValue? {
        if let number = json.number { return .real(number) }
        if let text = json.string { return .blob(Data("s\(text)".utf8)) }
        if let date = json.dateText { return .blob(Data("d\(date)".utf8)) }
        if let id = json.pointer?.objectId { return .blob(Data("p\(id)".utf8)) }
        return json.bool.map { .blob(Data("b\($0)".utf8)) }
    }
}
