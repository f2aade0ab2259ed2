import ParseCore
import Platform
import Runtime

/// Opens the files and folders of `belfry import`, and works out which collection each file is of.
struct ImportFileOpener {
    private static let extensions = ["json", "jsonl", "ndjson", "csv", "tsv", "txt"]

    let limits: Limits
    let mapping: ColumnMapping
    let takesAppData: Bool
    /// From `--class`.
    let className: String?
    let reporter: any ProgressReporter
    /// The names of the classes that the database, or a `_SCHEMA` among the files, declares.
    var knownClasses: Set<String>

    /// Those with schemas come first.
    mutating func open(_ operands: [String]) throws -> [ImportFile] {
        let chosen = try chosenCollection()
        let paths = try operands.flatMap(filePaths(for:))
        let holdsSchemas = { (path: String) in Self.collectionName(of: path) == AppCollection.schemas.name }
        var files: [ImportFile] = []
        for (path, isInFolder) in paths.filter({ holdsSchemas($0.path) }) + paths.filter({ !holdsSchemas($0.path) }) {
            do {
                guard let file = try open(path, isInFolder: isInFolder, chosen: chosen) else { continue }
                knownClasses.formUnion(try Self.classNames(declaredIn: file))
                files.append(file)
            } catch let error as FileError {
                throw Command.Failure("\(path): \(error)".withoutControlCharacters)
            }
        }
        guard !files.isEmpty else { throw Command.Failure("None of the files can be imported.") }
        return files.filter(\.holdsSchemas) + files.filter { !$0.holdsSchemas }
    }

    /// A file's name without its extension, and without what marks a file of rejects. Nil for any other extension.
    static func collectionName(of path: String) -> String? {
        var parts = Files.name(of: path).splitBytes(at: ".")
        guard parts.count > 1, extensions.contains(parts.removeLast().lowercased()) else { return nil }
        while parts.count > 1, parts.last?.hasPrefix("rejects") == true { parts.removeLast() }
        return parts.joined(separator: ".")
    }

    private static func classNames(declaredIn file: ImportFile) throws -> [String] {
        try file.leadingSchemas().compactMap { ($0["_id"] ?? $0["className"])?.string }
    }

    private func chosenCollection() throws(UsageError) -> AppCollection? {
        guard let className, className != ParseClass.installation.name else { return nil }
        guard let collection = AppCollection(name: className) else {
            throw UsageError(
                "--class must be the name of a class of the app, or _Installation, not \(className.quoted).")
        }
        guard takesAppData else { throw UsageError("--class \(className) needs the setting appData, or --app-data.") }
        return collection
    }

    private func filePaths(for operand: String) throws -> [(path: String, isInFolder: Bool)] {
        guard operand != "-", let names = Files.names(in: operand) else { return [(operand, false)] }
        guard className == nil else { throw UsageError("--class is for files, and \(operand) is a folder.") }
        let folder = operand.hasSuffix("/") ? operand : operand + "/"
        return names.filter { !$0.hasPrefix(".") }.map { (folder + $0, true) }
    }

    /// Returns nil for a file that is skipped.
    private func open(_ path: String, isInFolder: Bool, chosen: AppCollection?) throws -> ImportFile? {
        let name = Self.collectionName(of: path) ?? ""
        let named = takesAppData ? AppCollection(name: name) : nil
        if className == nil, takesAppData, named == nil, name.hasPrefix(AppCollection.joinPrefix),
            !name.contains(":")
        {
            throw FileError("Its name has lost its colons. Import it with --class _Join:FIELD:CLASS.")
        }
        if className == nil, let reason = reasonToSkip(path, named: name, isInFolder: isInFolder) {
            reporter.notice("\(path): skipped: \(reason)".withoutControlCharacters)
            return nil
        }
        let source = try FileSource(path: path)
        func file(of collection: AppCollection?) throws -> ImportFile {
            try ImportFile(source, of: collection, limits: limits, mapping: mapping)
        }
        if className != nil { return try file(of: chosen) }
        guard named?.parseClass != nil, !isInFolder, !knownClasses.contains(name),
            !ParseClass.system.contains(where: { $0.name == name })
        else { return try file(of: named) }
        let asClass = try file(of: named)
        if try Self.classNames(declaredIn: asClass).contains(name) { return asClass }
        let keys = asClass.firstKeys
        let isToldByContent =
            try asClass.holdsSchemas || (asClass.header == nil && keys.contains("className"))
            || Self.isPushOrConfig(name, keys: keys) || holdsInstallations(asClass, named: name)
        return isToldByContent ? try file(of: nil) : asClass
    }

    private func reasonToSkip(_ path: String, named name: String, isInFolder: Bool) -> String? {
        if isInFolder || takesAppData, AppCollection.unusedNames.contains(name) {
            return "Belfry has no use for Parse Server's \(name)."
        }
        guard isInFolder else { return nil }
        if Files.name(of: path).contains(".rejects") { return "A file of rejects is imported only by its own name." }
        if AppCollection.pushAndConfigNames.contains(name) || name == AppCollection.schemas.name { return nil }
        guard AppCollection(name: name) != nil else { return "It is no JSON or CSV file with a class's name." }
        return takesAppData ? nil : "It is app data, which needs the setting appData."
    }

    /// Whether a file's name, such as `installations` or `config`, stands for one of the collections of push and config.
    private static func isPushOrConfig(_ name: String, keys: [String]) -> Bool {
        let name = name.lowercased()
        return name.contains("installation") || (name.contains("audience") && keys.contains("query"))
            || (name.contains("config") && keys.contains("params"))
    }

    /// A file such as `phones.csv` or `users.csv` has a valid class name, but is not meant to make a class.
    private func holdsInstallations(_ file: ImportFile, named name: String) throws(FileError) -> Bool {
        let keys = file.firstKeys
        let mapped = keys.compactMap { mapping.fields[$0] ?? $0 }
        let isFromMongo = keys.contains("_id")
        let secrets = mapped.compactMap(ImportedSecrets.field(forHeading:))
        // In a database's export, only users have a hash, and a field `password` is the app's own.
        if isFromMongo ? secrets.contains(ImportedSecrets.hashField) : !secrets.isEmpty {
            throw FileError(
                "It has passwords. Import it with --class _User, or with --class \(name) to store them as they are.")
        }
        let folded = Set(mapped.map(\.folded))
        let meant = folded.union(mapped.compactMap(HeadingMatcher.synonym(for:)).map(\.folded))
        let deviceIds = ["installationid", "devicetoken"]
        let hasIdAndType = !meant.isDisjoint(with: deviceIds) && meant.contains("devicetype")
        guard !isFromMongo else {
            guard keys.contains("deviceType"), !folded.isDisjoint(with: deviceIds) else { return false }
            throw FileError("Its rows look like devices. Import it with --class _Installation, or --class \(name).")
        }
        guard hasIdAndType || !folded.isDisjoint(with: deviceIds) else { return false }
        let notice = "\(file.path): It names devices, so it is read as installations. --class \(name) makes it a class."
        reporter.notice(notice.withoutControlCharacters)
        return true
    }
}
