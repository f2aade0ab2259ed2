import ParseAPI
import ParseCore

/// A CSV file's columns, which make an object of each row.
struct Sheet {
    private static let sdkFields = Set(Schema(.installation).columns.keys)

    private(set) var columns: [SheetColumn]
    /// Why no row can be read with these columns. Another mapping may mend that.
    private(set) var problem: String?
    private(set) var warnings: [String] = []
    /// Up to the last column that has a heading.
    private let neededCells: Int
    private let isAppData: Bool
    private let parseClass: ParseClass?
    private let isFromMongo: Bool
    private let isFromOneSignal: Bool
    /// Spreadsheets write semicolons where the comma is the decimal sign, and a point then groups thousands.
    private var mayHaveThousandsPoints = false

    /// - Parameters:
    ///   - collection: Nil for installations.
    ///   - known: The types of the schema's columns.
    init(
        _ rows: SheetRows, of collection: AppCollection?, known: [String: FieldType], mapping: ColumnMapping,
        limits: Limits
    ) throws(FileError) {
        let line = rows.header.text.line
        if let error = rows.header.error { throw FileError("The header at line \(line) cannot be read. \(error)") }
        guard rows.headings.count(where: { !$0.isEmpty && $0 != "className" }) <= limits.columns else {
            throw FileError(
                "The header at line \(line) is past the limit of \(limits.columns) columns (limits.columns).")
        }
        if let stray = mapping.headings.first(where: { !rows.headings.contains($0) }) {
            throw FileError("The header at line \(line) has no column \(stray.excerpt).")
        }
        columns =
            collection.map { SheetColumn.columns(for: rows.headings, of: $0, known: known, mapping: mapping) }
            ?? SheetColumn.columns(for: rows.headings, known: known, mapping: mapping)
        isAppData = collection != nil
        parseClass = collection?.parseClass
        neededCells = (rows.headings.lastIndex { !$0.isEmpty } ?? 0) + 1
        isFromMongo = rows.isFromMongo
        isFromOneSignal = collection == nil && OneSignal.wrote(rows.headings)
        problem = findProblem(mapping: mapping)
        warnings = columns.filter { mapping.fields[$0.heading] == nil }.compactMap { $0.renaming(known: known) }
        inferTypes(from: rows)
    }

    /// Gives each column that has no type yet the one that all its cells fit, or else String.
    private mutating func inferTypes(from rows: SheetRows) {
        var guesses: [(index: Int, guess: ColumnTypeInference)] = []
        for (index, column) in columns.enumerated() where column.type == nil {
            guard let field = column.field else { continue }
            guesses.append((index, ColumnTypeInference(heading: column.heading, field: field, of: rows)))
        }
        let hasSemicolons = rows.separator == UInt8(ascii: ";")
        var columnsWithDecimalPoints: Set<Int> = []
        var rest = rows
        // Whatever stops this pass is met again, and reported, by the one that imports.
        while !guesses.isEmpty || hasSemicolons, let row = try? rest.next() {
            guard error(in: row) == nil else { continue }
            for place in guesses.indices { guesses[place].guess.see(row.cells[guesses[place].index]) }
            guard hasSemicolons else { continue }
            columnsWithDecimalPoints.formUnion(row.cells.indices.filter { row.cells[$0].hasDecimalPoint })
        }
        for (index, guess) in guesses {
            columns[index].type = guess.type
            problem = problem ?? guess.ambiguity
            guard let type = guess.type else { continue }
            warnings.append("The schema has no column \(guess.field); by its cells it is of type \(type).")
        }
        mayHaveThousandsPoints = hasSemicolons && !columnsWithDecimalPoints.contains { columns[$0].type == .number }
    }

    func object(from row: CSVSplitter.Row, warn: (String) -> Void) throws(ParseError) -> JSONObject {
        if let error = error(in: row) { throw .badRow(error) }
        var members: [JSONObject.Member] = []
        for (column, cell) in zip(columns, row.cells) {
            if isFromOneSignal { try OneSignal.checkSubscribed(heading: column.heading, text: cell.text) }
            guard let field = column.field else { continue }
            if let value = try value(of: cell, field: field, type: column.type ?? .string, warn: warn) {
                members.append((field, value))
            }
        }
        return JSONObject(members)
    }

    /// Nil for a cell that says nothing.
    private func value(of cell: Cell, field: String, type: FieldType, warn: (String) -> Void) throws(ParseError)
        -> JSON?
    {
        let isFreeText = type == .string && !(isAppData ? ["objectId", "className"] : Self.sdkFields).contains(field)
        var cell = isFreeText ? cell : Cell(text: cell.text.trimmed)
        cell.mayBeSecret = parseClass?.hasSecrets == true
        guard !cell.text.isEmpty else { return nil }
        if cell.text == "null", !cell.isQuoted { return JSON.null }
        // A row without an ACL is public, so a cell that was meant to be one must not count as empty.
        if !isFreeText, cell.isPlaceholder, !isAppData || type != .acl {
            warn("\(cell.excerpt ?? "A word for no value") in \(field) is read as an empty cell.")
            return nil
        }
        cell.text = withoutFormulaGuards(cell.text, field: field, warn: warn)
        if field == "deviceType", isFromOneSignal { return .string(try OneSignal.deviceType(cell.text)) }
        if field == "deviceType", !isAppData, let number = Int(cell.text) {
            throw .badRow("deviceType must be a name such as ios or android, not \(number).")
        }
        if type == .number, mayHaveThousandsPoints, cell.mayHaveThousandsPoint {
            throw .badRow(
                "\(field) is \(cell.excerpt ?? "a number"), whose point can group thousands or start a fraction. "
                    + "Write a whole number without it, and a fraction with a 0 at its end.")
        }
        if isAppData, let value = appDataValue(of: cell, type: type) { return value }
        let value = try cell.value(as: type, field: field, warn: warn)
        return isFromMongo ? try MongoRow.typed(value, as: type, field: field) : value
    }

    /// `mongoexport` and OneSignal write no such apostrophes, and `belfry export` writes no passwords.
    private func withoutFormulaGuards(_ text: String, field: String, warn: (String) -> Void) -> String {
        guard !isFromMongo, !isFromOneSignal, parseClass != .user || field != "password" else { return text }
        let bare = CSV.withoutFormulaGuards(text)
        if bare != text { warn("In \(field), the apostrophe that keeps text from being a formula is dropped.") }
        return bare
    }

    /// The spellings that only a sheet of app data has. Nil for any other cell.
    private func appDataValue(of cell: Cell, type: FieldType) -> JSON? {
        switch type {
        case .file where !cell.text.hasPrefix("{") && !cell.text.contains("/"):
            return JSON(fileNamed: cell.text)
        case .relation, .array, .object:
            return cell.structure
        default:
            return nil
        }
    }

    private func findProblem(mapping: ColumnMapping) -> String? {
        var headingsByField: [String: String] = [:]
        for column in columns {
            guard let field = column.field else { continue }
            let heading = column.heading.excerpt
            guard FieldPath.isFieldName(field) || field == "className" else {
                return "The column \(heading) needs a field's name: a letter from A to Z, then letters, digits or _."
            }
            if isFromMongo || isAppData, MongoRow.aclKeys.contains(column.heading) {
                return "The column \(heading) is a part of an ACL, which only mongoexport's JSON gives whole."
            }
            if let other = headingsByField.updateValue(heading, forKey: field) {
                return "The header has two columns for \(field): \(other) and \(heading)."
            }
            if let chosen = mapping.types[column.heading], let type = column.type, chosen != type {
                return "The column \(heading) cannot be of type \(chosen), since the field \(field) is of type \(type)."
            }
        }
        guard !isAppData, HeadingMatcher.idFields.allSatisfy({ headingsByField[$0] == nil }) else { return nil }
        return "No column tells which device a row is about. Map one to deviceToken, installationId or objectId."
    }

    private func error(in row: CSVSplitter.Row) -> String? {
        if let error = row.error { return error }
        let stray = row.cells.indices.first {
            ($0 >= columns.count || columns[$0].heading.isEmpty) && !row.cells[$0].text.trimmed.isEmpty
        }
        if let stray { return "Cell \(stray + 1) is under no heading. A cell that holds the separator needs quotes." }
        return row.cells.count < neededCells
            ? "The row has \(row.cells.count) of the header's \(neededCells) cells." : nil
    }
}
