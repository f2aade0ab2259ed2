import ParseModel

/// Cuts a sheet into rows and cells.
struct CSVSplitter {
    struct Row {
        var text: RowText
        var cells: [String] = []
        var fault: String?

        var isEmpty: Bool { fault == nil && cells.allSatisfy(\.isEmpty) }
    }

    private var source: TextSource
    private let separator: UInt8

    init(_ source: TextSource, separator: UInt8, firstLine: Int) throws {
        (self.source, self.separator) = (source, separator)
        while self.source.line < firstLine, try self.source.skip() != nil {}
    }

    /// Passes over empty rows, and the fence of a table that was copied from Markdown.
    mutating func next() throws -> Row? {
        while try source.peek() != nil {
            var row = Row(text: RowText(line: source.line))
            repeat { try takeCell(into: &row) } while try source.take(into: &row.text) == separator
            if !row.isEmpty, !row.text.bytes.starts(with: "```".utf8) { return row }
        }
        return nil
    }

    /// Spaces around a cell count only inside quotes.
    private mutating func takeCell(into row: inout Row) throws {
        let separator = separator
        try source.take(into: &row.text) { $0.isBlank && $0 != separator }
        let quoted = try source.peek() == .quote ? try takeQuoted(into: &row) : nil
        let length = try source.take(into: &row.text) { $0 != separator }
        var plain = row.text.bytes.suffix(length)
        while plain.last?.isBlank == true { plain.removeLast() }
        if quoted != nil, !plain.isEmpty {
            row.fault =
                row.fault ?? "Cell \(row.cells.count + 1) goes on after its closing quote at line \(source.line)."
        }
        let cell = String(validating: quoted?[...] ?? plain, as: UTF8.self)
        if cell == nil {
            row.fault = row.fault ?? "Cell \(row.cells.count + 1) is not UTF-8. Save the file as CSV in UTF-8."
        }
        row.cells.append(cell ?? "")
    }

    private mutating func takeQuoted(into row: inout Row) throws -> [UInt8] {
        var content: [UInt8] = []
        try source.take(into: &row.text)
        while true {
            let length = try source.take(into: &row.text) { $0 != .quote }
            content += row.text.bytes[(row.text.bytes.count - length)...]
            guard let byte = try source.take(into: &row.text) else { break }
            if byte == .quote {
                guard try source.peek() == .quote else { return content }
                try source.take(into: &row.text)
            }
            content.append(byte)
        }
        row.fault =
            "The quote that opens cell \(row.cells.count + 1) is never closed, so this row runs to the end of the file."
        return content
    }
}
