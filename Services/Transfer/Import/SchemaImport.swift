import ParseCore
import Storage

/// A class's schema from a file. Each column and index, and the permissions, are taken once, so that a later
/// import does not bring back what has since been changed or deleted in Belfry.
struct SchemaImport: Sendable {
    /// A column, an index or the permissions.
    private struct Part {
        let section: String
        var name: String?

        var title: String {
            name.map { "\(section == "fields" ? "column" : "index") \($0.excerpt)" } ?? "class-level permissions"
        }

        func value(in form: JSONObject) -> JSON? { name.map { form[section]?[$0] } ?? form[section] }
        func change(to value: JSON) -> JSONObject { [section: name.map { [$0: value] } ?? value] }
        func mark(for value: JSON) -> ImportMark { ImportMark("schema", JSON.object(change(to: value)).text) }
    }

    private static let permissions = "classLevelPermissions"
    private static let commonFields = ["objectId", "createdAt", "updatedAt", "ACL"]

    private var schema: Schema
    private var parts: [Part] = []
    private let limits: Limits

    /// - Parameter form: As `GET /schemas/:class` gives it.
    init(_ form: JSONObject, of parseClass: ParseClass = .installation, limits: Limits, warn: (String) -> Void)
        throws(ParseError)
    {
        self.limits = limits
        schema = Schema(parseClass)
        for (name, definition) in form["fields"]?.object ?? [:] where !Self.commonFields.contains(name) {
            if definition["type"] == "Relation", !parseClass.isAppData {
                warn("Belfry has no relations, so the column \(name.excerpt) is left out.")
            } else {
                try add(Part(section: "fields", name: name), definition)
            }
        }
        for (name, keys) in form["indexes"]?.object ?? [:] where name != "_id_" {
            do {
                let fields = (keys.object ?? [:]).map { (MongoRow.field(forKey: $0.key), $0.value) }
                try add(Part(section: "indexes", name: name), .object(JSONObject(fields)))
            } catch {
                warn("The index \(name.excerpt) is left out. \(error)")
            }
        }
        if let permissions = form[Self.permissions]?.nonNull { try add(Part(section: Self.permissions), permissions) }
    }

    var types: [String: FieldType] { schema.columns.mapValues(\.type) }

    var parseClass: ParseClass { schema.parseClass }

    /// Returns the number of parts that have changed.
    func store(in tables: PushTables, warn: (String) -> Void) throws -> Int {
        var stored = try tables.schemas.schema(of: .installation)
        let marks = tables.importMarks(.installation)
        let changes = try apply(to: &stored, initial: Schema(.installation), marks: marks, warn: warn)
        if changes > 0 { try tables.schemas.save(stored) }
        return changes
    }

    /// The same for app data. A class whose rows came first gets the permissions that it has been waiting for.
    func store(in tables: AppDataTables, restoresDeleted: Bool, warn: (String) -> Void) throws -> Int {
        let marks = tables.importMarks(parseClass)
        let version = try tables.schemas.currentVersion(of: parseClass)
        if try tables.leavesOutAsDropped(parseClass, restoresDeleted: restoresDeleted) {
            warn("The class \(parseClass.name) has been dropped in Belfry, and is left out. --restore brings it back.")
            return 0
        }
        let initial = tables.schemas.initialSchema(of: parseClass)
        var stored = version.schema
        let isWaiting = try marks.has(.awaitsSchema)
        if isWaiting, try stored.permissions == initial.closedToClients().permissions {
            stored = try stored.with(permissions: initial.json[Self.permissions] ?? .null)
        }
        let isFirst = isWaiting || !version.isStored
        let changes = try apply(to: &stored, initial: initial, marks: marks, ignoresMarks: isFirst) {
            warn("\(parseClass.name): \($0)")
        }
        if changes > 0 || isFirst { try tables.schemas.save(stored) }
        try marks.set(.hasSchema)
        try marks.remove(.awaitsSchema)
        return isFirst ? max(changes, 1) : changes
    }

    /// - Parameter ignoresMarks: Whether the class is new, so that any marks are from before it was dropped.
    private func apply(
        to stored: inout Schema, initial: Schema, marks: ImportMarkStore, ignoresMarks: Bool = false,
        warn: (String) -> Void
    ) throws -> Int {
        var changes = 0
        let incoming = schema.json
        let current = stored.json
        let initial = initial.json
        for part in parts {
            guard let value = part.value(in: incoming), try ignoresMarks || !marks.has(part.mark(for: value)) else {
                continue
            }
            try marks.set(part.mark(for: value))
            if part.section == "fields", let name = part.name { try marks.set(.column(name)) }
            let old = part.value(in: current)
            guard old != value else { continue }
            let isChosen = try part.section == Self.permissions && marks.has(.hasChosenPermissions)
            if let old,
                try isChosen
                    || (old != part.value(in: initial) && !Self.isBareType(old) && !marks.has(part.mark(for: old)))
            {
                warn("Belfry keeps its own \(part.title), which the file has otherwise.")
                continue
            }
            do {
                stored = try changing(stored, by: part.change(to: value))
                changes += 1
            } catch {
                warn("The file's \(part.title) is left out. \(error)")
            }
        }
        return changes
    }

    private mutating func add(_ part: Part, _ value: JSON) throws(ParseError) {
        guard value["__op"] == nil else { throw .badRow("The \(part.title) cannot be an operator.") }
        schema = try changing(schema, by: part.change(to: value))
        parts.append(part)
    }

    /// The work that the changes leave for the stored rows adds up, and is done at once.
    private func changing(_ schema: Schema, by change: JSONObject) throws(ParseError) -> Schema {
        if parseClass.isAppData, let permissions = change[Self.permissions] {
            return try schema.with(permissions: permissions)
        }
        var changed = schema
        changed.pendingChanges = [:]
        try changed.change(by: change, limits: limits)
        changed.pendingChanges.merge(schema.pendingChanges) { $1 == .erase ? $1 : $0 }
        return changed
    }

    /// Such a column was made by the first row that had it, and nobody has chosen its options.
    private static func isBareType(_ value: JSON) -> Bool {
        value["type"]?.string != nil && value["required"] == nil && value["defaultValue"] == nil
    }
}

extension Schema {
    /// Unlike `PUT /schemas`, it takes entries that name deleted fields. Parse Server keeps those, and refusing them
    /// would lose the rest.
    fileprivate func with(permissions: JSON) throws(ParseError) -> Schema {
        let form = (storedForm.object ?? [:]).merging(["classLevelPermissions": permissions])
        return try Schema(parseClass, storedForm: .object(form))
    }

    func closedToClients() throws(ParseError) -> Schema { try with(permissions: [:]) }
}

extension AppDataTables {
    /// Whether an import leaves out what an export has of the class. A list of new rows can make a dropped class again,
    /// which is no reason to bring back its old permissions and rows.
    func leavesOutAsDropped(_ parseClass: ParseClass, restoresDeleted: Bool) throws -> Bool {
        let isStored = try schemas.currentVersion(of: parseClass).isStored
        let marks = importMarks(parseClass)
        guard try marks.has(.dropped) else { return false }
        if restoresDeleted { try marks.remove(.dropped) }
        return try !restoresDeleted && (!isStored || marks.has(.awaitsSchema))
    }
}
