import ParseCore

/// Comma-separated values, for spreadsheets.
package enum CSV {
    private static let formulaStarts = Set("=+-@＝＋－＠".unicodeScalars)
    /// A spreadsheet that expects semicolons or tabs starts a cell after one, whatever the quotes around it.
    private static let cellBreaks = Set(";\t\r\n".unicodeScalars)

    package static func row(_ cells: [String]) -> [UInt8] { line(cells.map { cell($0) }) }

    /// A row in which numbers stay numbers, and text has quotes, which keep its spaces and tell `"null"` from null.
    /// `withoutFormulaGuards` gives each cell's text back exactly.
    package static func row(values: [JSON?]) -> [UInt8] {
        let cells = values.map { value -> String in
            guard let value else { return "" }
            if let text = value.string { return cell(text, alwaysQuoted: true, isReversible: true) }
            return value.number == nil ? cell(value.text, isReversible: true) : value.text
        }
        return line(cells)
    }

    /// A cell's text without the apostrophes that `row` puts before formulas.
    package static func withoutFormulaGuards(_ text: String) -> String {
        guard text.utf8.contains(UInt8(ascii: "'")) else { return text }
        let scalars = Array(text.unicodeScalars)
        var output = String.UnicodeScalarView()
        var mayStartCell = true
        var followsGuard = false
        for (position, scalar) in scalars.enumerated() {
            followsGuard =
                !followsGuard && mayStartCell && scalar == "'"
                && startsFormulaAfterApostrophes(scalars[position...], isFirst: position == 0)
            if followsGuard { continue }
            output.append(scalar)
            mayStartCell = cellMayStart(after: scalar, mayHaveStarted: mayStartCell)
        }
        return String(output)
    }

    private static func line(_ cells: [String]) -> [UInt8] { Array((cells.joined(separator: ",") + "\r\n").utf8) }

    private static func startsFormula(_ scalar: Unicode.Scalar, isFirst: Bool) -> Bool {
        formulaStarts.contains(scalar) || (isFirst && (scalar == "\t" || scalar == "\r"))
    }

    private static func startsFormulaAfterApostrophes(_ scalars: some Sequence<Unicode.Scalar>, isFirst: Bool) -> Bool {
        scalars.first { $0 != "'" }.map { startsFormula($0, isFirst: isFirst) } ?? false
    }

    private static func cellMayStart(after scalar: Unicode.Scalar, mayHaveStarted: Bool) -> Bool {
        cellBreaks.contains(scalar) || (mayHaveStarted && (scalar.value <= 0x20 || scalar == "\""))
    }

    /// An apostrophe goes before whatever could be read as a formula.
    ///
    /// - Parameter isReversible: Whether one also goes before text that looks as if it had been given one.
    private static func cell(_ text: String, alwaysQuoted: Bool = false, isReversible: Bool = false) -> String {
        var output = String.UnicodeScalarView()
        var mayStartCell = true
        let scalars = text.unicodeScalars
        for (position, scalar) in zip(scalars.indices, scalars) {
            if mayStartCell, isReversible || scalar != "'",
                startsFormulaAfterApostrophes(scalars[position...], isFirst: output.isEmpty)
            {
                output.append("'")
            }
            if scalar == "\"" { output.append("\"") }
            output.append(scalar)
            mayStartCell = cellMayStart(after: scalar, mayHaveStarted: mayStartCell)
        }
        let needsQuotes = output.contains { $0 == "," || $0 == "\"" || cellBreaks.contains($0) }
        return needsQuotes || alwaysQuoted ? "\"\(String(output))\"" : String(output)
    }
}
