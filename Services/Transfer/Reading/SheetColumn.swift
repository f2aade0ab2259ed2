import ParseCore

/// One column of a sheet, and the field that it fills.
struct SheetColumn {
    let heading: String
    /// Nil if the column is left out.
    var field: String?
    /// A field that the heading may stand for, if that is too unsure to act on.
    var suggestion: String?
    /// Nil until the schema, the user or the cells have told.
    var type: FieldType?

    /// Gives each heading its field. The user's choice comes first, then the schema's column of that name.
    ///
    /// - Parameter known: The types of the schema's columns.
    static func columns(for headings: [String], known: [String: FieldType], mapping: ColumnMapping) -> [SheetColumn] {
        let names = HeadingMatcher(known: Array(known.keys))
        let matches = headings.map(names.column(named:))
        let isFromOneSignal = OneSignal.wrote(headings)
        let chosen = (isFromOneSignal ? OneSignal.fields(for: headings) : [:]).merging(mapping.fields) { _, users in
            users
        }
        let presetTypes = isFromOneSignal ? OneSignal.types(for: headings) : [:]
        // If even the known columns are spelled another way, a new one's spelling cannot be taken literally.
        let isRespelled = zip(headings, matches).contains { $1 != nil && $0 != $1 && !$0.hasPrefix("_") }
        // Where the ids have their own names, a column such as `platform` is likely to be the app's own field.
        let trustsSynonyms = !matches.contains { $0.map(HeadingMatcher.idFields.contains) == true }
        let hasToken = headings.contains { HeadingMatcher.synonym(for: $0) == "deviceToken" }
        var taken = Set(zip(headings, matches).compactMap { chosen[$0] ?? $1 })

        return zip(headings, matches).map { heading, match in
            var column = SheetColumn(heading: heading)
            guard !heading.isEmpty else { return column }
            let synonym = HeadingMatcher.synonym(for: heading).flatMap { taken.contains($0) ? nil : $0 }
            if let field = chosen[heading] {
                column.field = field
            } else if let synonym, match == nil, trustsSynonyms, synonym != "installationId" || !hasToken {
                column.field = synonym
                taken.insert(synonym)
            } else {
                let name = heading.after(MongoRow.pointerPrefix) ?? heading
                column.field =
                    match ?? (isRespelled || !FieldPath.isFieldName(name) ? HeadingMatcher.camelCase(name) : name)
                column.suggestion = synonym
            }
            column.type = column.field.flatMap {
                $0 == "className" ? .string : known[$0] ?? mapping.types[heading] ?? presetTypes[heading]
            }
            return column
        }
    }

    /// The same for app data, where other systems' names for a device's fields mean nothing.
    static func columns(
        for headings: [String], of collection: AppCollection, known: [String: FieldType], mapping: ColumnMapping
    ) -> [SheetColumn] {
        let names = HeadingMatcher(known: Array(known.keys))
        func field(for heading: String) -> String? {
            if collection.parseClass == .user, let secret = ImportedSecrets.field(forHeading: heading) { return secret }
            if let match = names.column(named: heading) { return match }
            let name = heading.after(MongoRow.pointerPrefix) ?? heading
            // Such a column can hold a token, which clients could read once it had an ordinary name.
            guard !name.isEmpty, !name.hasPrefix("_") || MongoRow.aclKeys.contains(name) else { return nil }
            return FieldPath.isFieldName(name) ? name : HeadingMatcher.camelCase(name)
        }
        return headings.map { heading in
            var column = SheetColumn(heading: heading, field: mapping.fields[heading] ?? field(for: heading))
            column.type = column.field.flatMap { $0 == "className" ? .string : known[$0] ?? mapping.types[heading] }
            return column
        }
    }

    /// Tells of a field that its heading does not plainly name.
    func renaming(known: [String: FieldType]) -> String? {
        guard let field else { return heading.isEmpty ? nil : "The column \(heading.excerpt) is left out." }
        let isPlain =
            field == heading || heading.hasPrefix("_") || (known[field] != nil && field.folded == heading.folded)
        return isPlain ? nil : "The column \(heading.excerpt) is read as the field \(field.excerpt)."
    }
}
