import ParseCore

/// A sheet of any class has no heading that is sure to be there, so its shape tells where the header is.
extension FileFormat {
    /// A row, with each byte in quotes replaced by a letter, so that only real separators are left.
    private struct MaskedRow {
        let line: Int
        var bytes: [UInt8] = []

        /// The number of cells up to the last one that holds something.
        func width(separator: UInt8) -> Int {
            let cells = bytes.split(separator: separator, omittingEmptySubsequences: false)
            return (cells.lastIndex { !$0.allSatisfy(\.isBlank) } ?? -1) + 1
        }
    }

    private static let remarkStarts = ["//", "# ", "```", "sep="]

    init(ofAnyClass start: [UInt8]) {
        let lines = Self.firstLines(of: start)
        let rows = Self.maskedRows(in: lines)
        let firstJSON = rows.first { row in row.bytes.first { !$0.isBlank }.map("{[".utf8.contains) == true }
        // Only a line of prose can stand above JSON.
        let above = rows.prefix { $0.line != firstJSON?.line }
        let hasHeaderAbove = above.contains { row in Self.separators.contains { row.width(separator: $0) > 1 } }
        guard let first = rows.first, firstJSON == nil || hasHeaderAbove else {
            self = .json
            return
        }
        var best = (layout: FileFormat.sheet(separator: UInt8(ascii: ","), headerLine: first.line), score: (0, 0))
        for separator in Self.separators {
            let widths = rows.map { $0.width(separator: separator) }
            let tally = Dictionary(widths.filter { $0 > 1 }.map { ($0, 1) }, uniquingKeysWith: +)
            // A title is narrower than the usual row, and the header is not.
            guard let usual = tally.max(by: { ($0.value, -$0.key) < ($1.value, -$1.key) })?.key,
                let header = widths.firstIndex(where: { $0 >= usual })
            else { continue }
            let score = (widths[header...].count { $0 > 1 && $0 <= widths[header] }, widths[header])
            // One row with a comma, in a sheet of one column, is no header.
            guard header == 0 || 2 * score.0 >= rows.count, score > best.score else { continue }
            best = (.sheet(separator: separator, headerLine: rows[header].line), score)
        }
        self = best.layout
    }

    private static func maskedRows(in lines: [ArraySlice<UInt8>]) -> [MaskedRow] {
        var rows: [MaskedRow] = []
        var isQuoted = false
        for (number, line) in zip(1..., lines) {
            if !isQuoted {
                let isRemark = remarkStarts.contains { line.starts(with: $0.utf8) }
                if isRemark || line.allSatisfy(\.isBlank) { continue }
                rows.append(MaskedRow(line: number))
            }
            for byte in line {
                if byte == .quote { isQuoted.toggle() }
                rows[rows.count - 1].bytes.append(isQuoted ? UInt8(ascii: "x") : byte)
            }
        }
        return rows
    }
}
