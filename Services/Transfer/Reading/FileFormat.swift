import ParseCore

/// The form of a file, as its first lines show it.
enum FileFormat {
    case json
    case sheet(separator: UInt8, headerLine: Int)

    private static let linesSearched = 50
    static let separators = Array(",;\t|".utf8)
    private static let names = HeadingMatcher(known: Array(Schema(.installation).columns.keys))

    /// - Parameter takesAnyHeader: Whether a sheet will do in which no column is known to hold an id, so that the
    ///   user can be asked.
    init(start: [UInt8], mapping: ColumnMapping, takesAnyHeader: Bool) throws(FileError) {
        let lines = Self.firstLines(of: start)
        let chosen = Dictionary(mapping.fields.map { ($0.key.folded, $0.value) }) { first, _ in first }
        // A title may name a column too, so the line that names the most is the header.
        var best: (layout: FileFormat, score: Int)?
        for (number, line) in zip(1..., lines) {
            if best == nil, line.first(where: { !$0.isBlank }).map("{[".utf8.contains) == true { best = (.json, .max) }
            for separator in Self.separators where best?.score != .max {
                let score = Self.score(asHeader: line.split(separator: separator), chosen: chosen)
                if score > best?.score ?? 0 { best = (.sheet(separator: separator, headerLine: number), score) }
            }
        }
        if let best {
            self = best.layout
        } else if start.allSatisfy({ $0.isBlank || $0.isLineEnd }) {
            self = .json
        } else if takesAnyHeader {
            self = Self.firstLineWithCells(in: lines)
        } else {
            throw FileError(
                """
                It is neither JSON nor CSV with a header: none of its first \(Self.linesSearched) lines has a column \
                objectId, installationId or deviceToken. If it has one under another heading, map that with --columns.
                """)
        }
    }

    static func mayHoldMongoRows(start: [UInt8]) -> Bool {
        String(decoding: start, as: UTF8.self).containsBytes(of: #""_id""#)
    }

    static func firstLines(of start: [UInt8]) -> [ArraySlice<UInt8>] {
        let withoutPairs = start.indices.filter { $0 == 0 || start[$0] != .newline || start[$0 - 1] != .carriageReturn }
        let lines = withoutPairs.map { start[$0] }
            .split(maxSplits: linesSearched, omittingEmptySubsequences: false, whereSeparator: \.isLineEnd)
        return Array(lines.prefix(linesSearched))
    }

    private static func firstLineWithCells(in lines: [ArraySlice<UInt8>]) -> FileFormat {
        for (number, line) in zip(1..., lines) {
            let counts = separators.map { (separator: $0, cells: line.split(separator: $0).count) }
            if let most = counts.max(by: { $0.cells < $1.cells }), most.cells > 1 {
                return .sheet(separator: most.separator, headerLine: number)
            }
        }
        return .sheet(separator: UInt8(ascii: ","), headerLine: 1)
    }

    /// Zero for a line without a column of ids. A synonym counts for less than a field's own name.
    private static func score(asHeader cells: [ArraySlice<UInt8>], chosen: [String: String?]) -> Int {
        let headings = cells.map { String(decoding: $0.filter { $0 != .quote }, as: UTF8.self).trimmed }
        let own = Set(headings.compactMap { chosen[$0.folded] ?? names.column(named: $0) })
        let all = own.union(headings.compactMap(HeadingMatcher.synonym(for:)))
        return all.isDisjoint(with: HeadingMatcher.idFields) ? 0 : own.count + all.count
    }
}
