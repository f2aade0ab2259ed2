import ParseCore

/// What `POST /import` answers.
struct ImportReply {
    private static let rowsForExamples = 50
    private static let examplesPerColumn = 3

    let counts: JSONObject
    private let changes: DeviceChanges

    /// - Parameters:
    ///   - fault: What ended the reading early.
    ///   - omitted: Warnings that another part of the reply stands for.
    init(_ summary: ImportSummary, error: (any Error)? = nil, omitting omitted: [String] = []) {
        var warnings = summary.warnings
        let shown = warnings.takeNew().filter { !omitted.contains($0.text) }
        let texts = (error.map { ["\($0)"] } ?? []) + shown.map { "Line \($0.line): \($0.text)" }
        let rows = summary.counts
        counts = [
            "read": JSON(rows.read), "new": JSON(max(rows.new, 0)), "updated": JSON(rows.updated),
            "unchanged": JSON(rows.unchanged), "merged": JSON(rows.merged), "rejected": JSON(rows.rejected),
            "rejects": .array(summary.firstRejects.map { ["line": JSON($0.line), "error": .string($0.cause)] }),
            "warnings": .array(texts.map(JSON.string)),
        ]
        changes = summary.changes
    }

    /// The counts, and what would change.
    var preview: JSONObject {
        let fields = changes.fields.sorted { $0.key < $1.key }.map { name, counts -> JSON in
            ["field": .string(name), "set": JSON(counts.set), "removed": JSON(counts.removed)]
        }
        let examples = (changes.firstChanged + changes.firstNew).map(Self.json(of:))
        return counts.merging(["fields": .array(fields), "examples": .array(examples)])
    }

    /// What a preview says of a sheet's columns; nothing for JSON.
    static func columns(of sheet: Sheet?, in file: ImportFile, schema: Schema) throws -> JSONObject {
        guard let sheet, let rows = try file.sheetRowsAgain() else { return [:] }
        var reply: JSONObject = ["columns": columns(of: sheet, rows: rows, schema: schema)]
        reply["problem"] = sheet.problem.map(JSON.string)
        return reply
    }

    private static func mayHoldSecrets(_ column: SheetColumn, of parseClass: ParseClass) -> Bool {
        guard parseClass.hasSecrets else { return false }
        let secrets = ["password", ImportedSecrets.hashField, "sessionToken", "authData"]
        return column.field.map(secrets.contains) ?? true
    }

    private static func columns(of sheet: Sheet, rows: SheetRows, schema: Schema) -> JSON {
        var rest = rows
        let firstRows = (0..<rowsForExamples).compactMap { _ in (try? rest.next())?.cells }
        let columns = sheet.columns.enumerated().filter { !$0.element.heading.isEmpty }.map { index, column -> JSON in
            var seen: Set = [""]
            let shownRows = mayHoldSecrets(column, of: schema.parseClass) ? [] : firstRows
            let texts = shownRows.compactMap { $0.dropFirst(index).first?.text }.filter { seen.insert($0).inserted }
            var json: JSONObject = [
                "heading": .string(column.heading), "field": column.field.map(JSON.string) ?? .null,
                "isNew": .bool(column.field.map { schema.columns[$0] == nil && $0 != "className" } ?? false),
                "cells": .array(texts.prefix(examplesPerColumn).map { .string(String($0.prefix(80))) }),
            ]
            json["type"] = column.type.map { .string($0.description) }
            json["suggestion"] = column.suggestion.map(JSON.string)
            return .object(json)
        }
        return .array(columns)
    }

    private static func json(of example: DeviceChanges.Example) -> JSON {
        let names = Set(example.fields)
        func differing(_ object: ParseObject?) -> JSON {
            object.map { .object($0.fields.filter { names.contains($0.key) }) } ?? .null
        }
        let device = example.before ?? example.after
        var json: JSONObject = [
            "line": JSON(example.line), "objectId": .string(device?.objectId ?? ""),
            "before": differing(example.before), "after": differing(example.after),
        ]
        json["installationId"] = device?.text("installationId").map(JSON.string)
        return .object(json)
    }
}
