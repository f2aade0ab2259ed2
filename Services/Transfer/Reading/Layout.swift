import ParseModel

/// The form of a file, as its first lines show it.
enum Layout {
    case json
    case sheet(separator: UInt8, headerLine: Int)

    private static let linesSearched = 50
    private static let idColumns: Set = ["objectid", "installationid", "devicetoken"]
    private static let knownColumns = Set(Schema(.installation).columns.keys.map(\.folded))

    init(start: [UInt8]) throws(FileFault) {
        let lines = start.split(separator: .newline, omittingEmptySubsequences: false).prefix(Self.linesSearched)
        // A title may name a column too, so the line that names the most is the header.
        var best: (layout: Layout, score: Int)?
        for (number, line) in zip(1..., lines) {
            if best == nil, line.first(where: { !$0.isBlank }).map("{[".utf8.contains) == true { best = (.json, .max) }
            for separator in ",;\t|".utf8 {
                let score = Self.score(asHeader: line.split(separator: separator))
                if score > best?.score ?? 0 { best = (.sheet(separator: separator, headerLine: number), score) }
            }
        }
        guard best != nil || start.allSatisfy({ $0.isBlank || $0 == .newline }) else {
            throw FileFault(
                """
                It is neither JSON nor CSV with a header: none of its first \(Self.linesSearched) lines has a column \
                objectId, installationId or deviceToken.
                """)
        }
        self = best?.layout ?? .json
    }

    private static func score(asHeader cells: [ArraySlice<UInt8>]) -> Int {
        let names = Set(cells.map { String(decoding: $0, as: UTF8.self).folded })
        return names.isDisjoint(with: idColumns) ? 0 : names.intersection(knownColumns).count
    }
}

extension String {
    /// A column's name without what people vary: letter case, spaces and punctuation.
    var folded: String { lowercased().filter { $0.isLetter || $0.isNumber } }
}
