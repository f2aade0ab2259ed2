import ParseCore

/// What stops an import before it writes anything: a sheet whose columns cannot be used, and a new column whose type
/// only a schema could tell. A wrong guess would lock that column, and devices could no longer save it.
enum ImportPrecheck {
    /// - Parameter stored: The schemas that the database has.
    static func run(on files: [ImportFile], stored: [Schema], rules: ImportOptions) throws {
        var decoder = ImportRecordDecoder(rules: rules)
        for schema in stored { decoder.learn(stored: schema) }
        var hasSchema = false
        for file in files {
            let origin = RowOrigin(collection: file.collection)
            for row in try file.leadingSchemas() {
                if case .schema = try? decoder.record(from: row, origin: origin, warn: { _ in }) { hasSchema = true }
            }
        }
        for file in files {
            // A header that cannot be read is reported by the import itself.
            if let problem = (try? file.sheet(types: decoder.types(of: file.collection)))?.problem {
                throw FileError("\(file.path): \(problem) Nothing was imported.")
            }
            guard file.collection == nil else { continue }
            if !hasSchema, let (line, cause) = try AmbiguousMongoColumns.first(in: file, known: decoder.types) {
                throw FileError("\(file.path), line \(line): \(cause) Nothing was imported.")
            }
        }
    }
}
