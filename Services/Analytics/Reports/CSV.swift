/// Comma-separated values, for spreadsheets.
enum CSV {
    private static let formulaStarts = Set("=+-@＝＋－＠".unicodeScalars)
    /// A spreadsheet that expects semicolons or tabs starts a cell after one, whatever the quotes around it.
    private static let cellBreaks = Set(";\t\r\n".unicodeScalars)

    static func row(_ cells: [String]) -> [UInt8] { Array((cells.map(cell).joined(separator: ",") + "\r\n").utf8) }

    /// An apostrophe goes before whatever could be read as a formula.
    private static func cell(_ text: String) -> String {
        var output = String.UnicodeScalarView()
        var mayStartCell = true
        for scalar in text.unicodeScalars {
            let isFormula = formulaStarts.contains(scalar) || (output.isEmpty && (scalar == "\t" || scalar == "\r"))
            if mayStartCell, isFormula { output.append("'") }
            if scalar == "\"" { output.append("\"") }
            output.append(scalar)
            mayStartCell = cellBreaks.contains(scalar) || (mayStartCell && (scalar.value <= 0x20 || scalar == "\""))
        }
        let needsQuotes = output.contains { $0 == "," || $0 == "\"" || cellBreaks.contains($0) }
        return needsQuotes ? "\"\(String(output))\"" : String(output)
    }
}
