import ParseCore
import Platform

/// One row of a file, read as far as that can be done without the database.
struct DecodedRow: Sendable {
    let text: RowText
    let record: Result<ImportRecord, ParseError>
    /// In a bulk load: no earlier row has any of its ids.
    var isFirstOfItsDevice = false
}

/// Where a row stands.
struct RowOrigin {
    /// The file's, if its name or the user has given it one.
    var collection: AppCollection?
    var isSheet = false
    var fileName = ""
    /// It counts rows and not lines, so it is the same however the file was saved.
    var number = 0
}

/// A file that is being imported.
final class ImportFile {
    private enum Rows {
        case json(JSONSplitter)
        case sheet(SheetRows)
    }

    /// A batch is one transaction, so these bound how long a server's write may have to wait.
    private static let batchRows = 400
    /// A row of app data takes less work than a device, which is looked up by three ids.
    private static let appDataBatchRows = 1000
    private static let batchBytes = 1 << 20

    /// Nil if each row's content tells what it is.
    let collection: AppCollection?
    let input: any ByteSource
    let mayHoldMongoRows: Bool
    /// What ended the reading early.
    private(set) var error: (any Error)?
    private let fileSource: FileSource
    private let limits: Limits
    private let mapping: ColumnMapping
    private let layout: FileFormat
    private var rows: Rows
    private var lastSheet: (types: [String: FieldType], sheet: Sheet)?
    /// Set once the first row is read.
    private var sheetInUse: Sheet?
    /// A JSON file's first row, which is read ahead to see whether it holds schemas.
    private var firstRow: RowText?
    private var warnings = ImportWarnings()
    private let name: String
    private var rowCount = 0

    /// - Parameter takesAnyHeader: As for `FileFormat`.
    init(
        _ fileSource: FileSource, of collection: AppCollection? = nil, limits: Limits,
        mapping: ColumnMapping = ColumnMapping(), takesAnyHeader: Bool = false
    ) throws {
        let source = try TextSource(fileSource, maxRowBytes: limits.bodyBytes)
        self.fileSource = fileSource
        self.limits = limits
        name = Files.name(of: fileSource.name)
        self.mapping = mapping
        input = source.file
        self.collection = collection
        layout =
            try collection != nil
            ? FileFormat(ofAnyClass: source.piece)
            : FileFormat(
                start: source.piece, mapping: mapping, takesAnyHeader: takesAnyHeader || !mapping.headings.isEmpty)
        guard case .sheet(let separator, let headerLine) = layout else {
            mayHoldMongoRows = FileFormat.mayHoldMongoRows(start: source.piece)
            var splitter = JSONSplitter(source)
            firstRow = try splitter.next()
            rows = .json(splitter)
            if firstRow == nil { warnings.add("The file has no rows.", line: 1) }
            return
        }
        mayHoldMongoRows = false
        rows = .sheet(try SheetRows(source, separator: separator, headerLine: headerLine))
        if headerLine > 1 { warnings.add("This is the header, and what is above it is passed over.", line: headerLine) }
    }

    var path: String { fileSource.name }

    var holdsSchemas: Bool { firstRow.flatMap { try? object(from: $0) }.map(isSchema) == true }

    /// A sheet's headings, or the keys of the first row.
    var firstKeys: [String] {
        if case .sheet(let rows) = rows { return rows.headings }
        return firstRow.flatMap { try? object(from: $0) }?.keys ?? []
    }

    /// What a rejects file has to start with.
    var header: RowText? { if case .sheet(let rows) = rows { rows.header.text } else { nil } }

    func textAgain() throws -> TextSource { try TextSource(fileSource, maxRowBytes: limits.bodyBytes) }

    /// The schemas that the file starts with. Of a pipe, only the first.
    func leadingSchemas() throws -> [JSONObject] {
        guard holdsSchemas, let firstRow else { return [] }
        guard input.size != nil else { return [try object(from: firstRow)] }
        var rows = JSONSplitter(try textAgain())
        var schemas: [JSONObject] = []
        while let text = try? rows.next(), let row = try? object(from: text), isSchema(row) {
            schemas.append(row)
        }
        return schemas
    }

    private func isSchema(_ row: JSONObject) -> Bool { ImportRecord.Kind(row, in: collection) == .schema }

    /// The file's rows from the start, if it is a sheet.
    func sheetRowsAgain() throws -> SheetRows? {
        guard case .sheet(let separator, let headerLine) = layout else { return nil }
        return try SheetRows(try textAgain(), separator: separator, headerLine: headerLine)
    }

    /// Nil for JSON. Working it out can take a pass over the file, so it is kept while `types` stay the same.
    ///
    /// - Parameter types: Those of the schema's columns.
    func sheet(types: [String: FieldType]) throws -> Sheet? {
        if let lastSheet, lastSheet.types == types { return lastSheet.sheet }
        guard let rows = try sheetRowsAgain() else { return nil }
        let sheet = try Sheet(rows, of: collection, known: types, mapping: mapping, limits: limits)
        lastSheet = (types, sheet)
        return sheet
    }

    func takeWarnings() -> [(line: Int, text: String)] { warnings.takeNew() }

    /// Empty at the end of the file, and after a `error`.
    func nextBatch(using decoder: inout ImportRecordDecoder) -> [DecodedRow] {
        var batch = [DecodedRow]()
        var bytes = 0
        let isPlainClass = collection?.parseClass.map { !ParseClass.system.contains($0) } == true
        let maxRows = isPlainClass ? Self.appDataBatchRows : Self.batchRows
        do {
            while error == nil, batch.count < maxRows, bytes < Self.batchBytes,
                let entry = try next(using: &decoder)
            {
                batch.append(entry)
                bytes += entry.text.bytes.count
            }
        } catch {
            self.error = error
        }
        return batch
    }

    private func next(using decoder: inout ImportRecordDecoder) throws -> DecodedRow? {
        guard let (text, object) = try nextObject(types: decoder.types(of: collection)) else { return nil }
        rowCount += 1
        let origin = RowOrigin(collection: collection, isSheet: sheetInUse != nil, fileName: name, number: rowCount)
        let record = Result { () throws(ParseError) in
            try decoder.record(from: try object.get(), origin: origin) { warnings.add($0, line: text.line) }
        }
        return DecodedRow(text: text, record: record)
    }

    private func nextObject(types: [String: FieldType]) throws -> (RowText, Result<JSONObject, ParseError>)? {
        switch rows {
        case .json(var splitter):
            defer { rows = .json(splitter) }
            guard let text = try firstRow.take() ?? splitter.next() else { return nil }
            return (text, Result { () throws(ParseError) in try object(from: text) })
        case .sheet(var lines):
            defer { rows = .sheet(lines) }
            if sheetInUse == nil {
                sheetInUse = try self.sheet(types: types)
                for text in sheetInUse?.warnings ?? [] { warnings.add(text, line: lines.header.text.line) }
            }
            guard let sheet = sheetInUse else { return nil }
            if let problem = sheet.problem { throw FileError(problem) }
            guard let row = try lines.next(warn: { warnings.add($0, line: $1) }) else { return nil }
            let object = Result { () throws(ParseError) in
                try sheet.object(from: row) { warnings.add($0, line: row.text.line) }
            }
            return (row.text, object)
        }
    }

    func object(from text: RowText) throws(ParseError) -> JSONObject {
        let json: JSON
        do {
            // Dotted keys can nest a value twice as deep as a request may, and Extended JSON wraps it further.
            json = try JSON(
                parsing: text.bytes, maxDepth: 2 * limits.jsonDepth + 4, maxValues: limits.jsonValues,
                firstLine: text.line)
        } catch {
            throw ParseError(error, in: "The row cannot be read")
        }
        guard let object = json.object else { throw .badRow("A row must be a JSON object.") }
        return object
    }
}
