import ParseCore
import Storage

/// An import's writes to the rows of one class of app data, inside one transaction. A `ParseError` leaves the row as it
/// was.
struct AppRowWriter {
    private static let outdatedWarning = """
        The row has been saved since this updatedAt, so it stays as it is. Without that column, it counts as now.
        """

    private let parseClass: ParseClass
    private let tables: AppDataTables
    private let rules: ImportOptions
    private let marks: ImportMarkStore
    /// Nil unless the class holds users, sessions or roles.
    private let accounts: AccountImport?
    private var schema: Schema
    private var isSchemaStored: Bool
    /// Whether clients could use the class before any `_SCHEMA` has said how.
    private var keepsOwnPermissions: Bool
    /// By objectId: when the stored rows that the batch names were last saved.
    private var storedTimes: [JSON: Timestamp]
    private let deletions: Set<ImportMark>
    private let isDropped: Bool
    /// New rows, which go to the database together.
    private var queued: [ParseObject] = []

    init(for rows: [AppRow], of parseClass: ParseClass, tables: AppDataTables, rules: ImportOptions) throws {
        var tables = tables
        // Older versions of Parse Server let in names that differ only in case, and those users must go on logging in.
        tables.admitsTwins = rows.allSatisfy(\.row.isFromExport)
        self.parseClass = parseClass
        self.tables = tables
        self.rules = rules
        let version = try tables.schemas.currentVersion(of: parseClass)
        schema = version.schema
        isSchemaStored = version.isStored
        let marks = tables.importMarks(parseClass)
        self.marks = marks
        // In PostgreSQL this locks the mark, so two imports of a class take turns.
        try marks.set(.hasBeenImported)
        keepsOwnPermissions =
            try version.isStored && marks.existing(among: [.hasSchema, .awaitsSchema, .hasChosenPermissions]).isEmpty
        isDropped = try tables.leavesOutAsDropped(parseClass, restoresDeleted: rules.restoresDeleted)
        accounts = AccountImport(parseClass, tables: tables, now: rules.now)
        let ids = rows.map(\.row.object.objectId)
        let stored = try tables.objects(parseClass).find(objectIds: ids)
        storedTimes = Dictionary(stored.map { (.string($0.object.objectId), $0.object.updatedAt) }) { first, _ in first
        }
        deletions = try marks.existing(among: ids.map(ImportMark.deletion(of:)))
    }

    mutating func store(_ appRow: AppRow, effects: inout ImportBatchReport) throws {
        let row = appRow.row
        guard let storedTime = storedTimes[.string(row.object.objectId)] else {
            return try insert(appRow, effects: &effects)
        }
        // A made-up id stands for the very same row, which has been imported before.
        guard row.hasObjectId, !row.isWhole || row.object.updatedAt > storedTime else {
            if storedTime == row.object.updatedAt { try addMembers(of: row) }
            effects.counts.unchanged += 1
            return
        }
        try finish()
        guard let stored = try tables.objects(parseClass).findForUpdate(objectId: row.object.objectId) else {
            effects.counts.deleted += 1
            return
        }
        try update(stored, with: appRow, effects: &effects)
    }

    /// Stores the rows that are queued.
    mutating func finish() throws { try tables.objects(parseClass).insert(exchange(&queued, with: [])) }

    private mutating func insert(_ appRow: AppRow, effects: inout ImportBatchReport) throws {
        let row = appRow.row
        var object = row.object
        if try isLeftOutAsDeleted(appRow) || accounts?.hasEnded(object) == true {
            effects.counts.deleted += 1
            return
        }
        object.fields = withoutRelations(object.fields)
        try accounts?.prepareNew(&object, from: appRow)
        // An exported row may be older than its class's defaults and required fields.
        if !row.isFromExport, !appRow.isFromMongo {
            _ = schema.fillDefaults(in: &object.fields)
            try schema.checkRequired(in: object, after: row.update, isNew: true)
        }
        try admit(appRow, effects: &effects)
        if let accounts {
            try accounts.insert(object, secrets: appRow.secrets)
            accounts.warnIfOpenRole(object, effects: &effects)
        } else {
            queued.append(object)
        }
        try addMembers(of: row)
        storedTimes[.string(object.objectId)] = object.updatedAt
        effects.counts.new += 1
        effects.note(before: nil, after: shown(object))
    }

    private mutating func update(_ stored: StoredObject, with appRow: AppRow, effects: inout ImportBatchReport) throws {
        let row = appRow.row
        let old = stored.object
        let isNewer = row.hasUpdatedAt && row.object.updatedAt > old.updatedAt
        let changed = withoutRelations(row.differences(from: old))
        let isOlder = row.isOlder(than: old) || (row.isWhole && !isNewer)
        let secrets = isOlder ? nil : try accounts?.secretsToStore(from: appRow, isNewer: isNewer, effects: &effects)
        guard !isOlder, isNewer || !changed.isEmpty || secrets != nil else {
            if isOlder, !changed.isEmpty, !row.isWhole { effects.warn(Self.outdatedWarning) }
            if !isOlder, row.update.edits.count > row.object.fields.count {
                try admit(appRow, effects: &effects)
                try addMembers(of: row)
            }
            effects.counts.unchanged += 1
            return
        }
        var new = old
        new.updatedAt = row.hasUpdatedAt ? max(row.object.updatedAt, old.updatedAt) : rules.now
        new.fields = row.isWhole ? withoutRelations(row.object.fields) : old.fields.merging(changed)
        // A row without an ACL is public, and an export can have been cut to some of its fields.
        new.fields["ACL"] = new.fields["ACL"] ?? old.fields["ACL"]
        // Only MongoDB's rows are sure to have it, and a guest has no other way to log in.
        if parseClass == .user, !appRow.isFromMongo {
            new.fields["authData"] = new.fields["authData"] ?? old.fields["authData"]
        }
        if !row.isWhole { try schema.checkRequired(in: new, after: row.update, isNew: false) }
        try admit(appRow, effects: &effects)
        if let accounts {
            try accounts.update(stored, to: new, secrets: secrets)
            accounts.warnIfOpenRole(new, effects: &effects)
        } else {
            try tables.objects(parseClass).update(stored, to: new)
        }
        try addMembers(of: row)
        storedTimes[.string(new.objectId)] = new.updatedAt
        effects.counts.updated += 1
        effects.note(before: shown(old), after: shown(new))
    }

    private func isLeftOutAsDeleted(_ appRow: AppRow) throws -> Bool {
        let row = appRow.row
        if isDropped, row.isFromExport || appRow.isFromMongo { return true }
        guard !deletions.isEmpty else { return false }
        let deletion = ImportMark.deletion(of: row.object.objectId)
        guard deletions.contains(deletion) else { return false }
        // Nothing undoes a log-out.
        return try parseClass == .session
            || (!rules.restoresDeleted && marks.reach(row.rankAgainstDeletion, [deletion]))
    }

    /// Checks the row's types, and adds its new columns. The first row makes the class.
    private mutating func admit(_ appRow: AppRow, effects: inout ImportBatchReport) throws {
        var update = appRow.row.update
        for (name, value) in appRow.row.object.fields where value.isNull { update[name] = nil }
        var widened = schema
        let hasNewColumns = try widened.admit(update, limits: rules.limits)
        if appRow.isFromMongo, exchange(&keepsOwnPermissions, with: false) {
            effects.warn("\(parseClass.name) exists already. Its own permissions apply until _SCHEMA is imported.")
        }
        guard hasNewColumns || !isSchemaStored else { return }
        // A list of new users or roles has no permissions to wait for, and must not put an end to sign-ups.
        if !isSchemaStored, !ParseClass.system.contains(parseClass) || appRow.isFromMongo || appRow.row.isFromExport {
            widened = try widened.closedToClients()
            try marks.set(.awaitsSchema)
            effects.warn("\(parseClass.name) is closed to clients until you set its permissions, or import its schema.")
        }
        if appRow.isFromMongo {
            try marks.set(widened.columns.keys.filter { schema.columns[$0] == nil }.map(ImportMark.columnFromMongo))
        }
        try tables.schemas.save(widened)
        schema = try tables.schemas.schema(of: parseClass)
        isSchemaStored = true
    }

    /// A row can list members with `AddRelation`.
    private func addMembers(of row: ImportedRow) throws {
        for edit in row.update.edits {
            guard case .relation(let change) = edit.operation, !change.added.isEmpty,
                let targetClass = change.targetClass, schema.columns[edit.path.root]?.type == .relation(to: targetClass)
            else { continue }
            let pairs = change.added.map { (ownerId: row.object.objectId, memberId: $0) }
            let relation = RelationField(edit.path.root, of: parseClass)
            _ = try tables.importMembers(pairs, of: relation, targetClass: targetClass, rules: rules)
        }
    }

    /// MongoDB can have a null under a relation's name.
    private func withoutRelations(_ fields: JSONObject) -> JSONObject {
        fields.filter { !$0.value.isNull || schema.columns[$0.key]?.type.relationTarget == nil }
    }

    /// The row as a preview may show it. A guest's id and a provider's token are as good as passwords.
    private func shown(_ object: ParseObject) -> ParseObject {
        var object = object
        if parseClass == .user { object.fields["authData"] = nil }
        return object
    }
}
