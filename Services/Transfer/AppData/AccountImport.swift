import ParseCore
import Storage

/// What an import does for users, sessions and roles beyond storing their rows.
struct AccountImport {
    private let parseClass: ParseClass
    private let tables: AppDataTables
    private let now: Timestamp

    /// Nil for any other class.
    init?(_ parseClass: ParseClass, tables: AppDataTables, now: Timestamp) {
        guard [.user, .session, .role].contains(parseClass) else { return nil }
        self.parseClass = parseClass
        self.tables = tables
        self.now = now
    }

    /// Whether it is a session that Belfry would have ended, had it been stored when its user changed.
    func hasEnded(_ session: ParseObject) throws -> Bool {
        guard parseClass == .session, let userId = session.fields["user"]?.pointer?.objectId else { return false }
        let marks = tables.importMarks(.user)
        guard let user = try tables.objects(.user).find(objectId: userId) else {
            return try marks.has(.deletion(of: userId))
        }
        if user.object.isDisabledUser { return true }
        let secrets = try tables.secrets.find(userId: userId)
        guard let hash = secrets.passwordHash, let changedAt = secrets.passwordChangedAt, changedAt > session.createdAt
        else { return false }
        return try !marks.has(.password(hash, of: userId))
    }

    /// Checks a row that is to be inserted, and makes a new user private.
    func prepareNew(_ object: inout ParseObject, from appRow: AppRow) throws(ParseError) {
        let isExported = appRow.isFromMongo || appRow.row.isWhole
        switch parseClass {
        case .user:
            guard object.text("username") != nil || isExported else { throw .badRow("A new user needs a username.") }
            guard object.fields["ACL"] == nil, !isExported else { return }
            let rights: JSON = ["read": true, "write": true]
            object.fields["ACL"] = .object([object.objectId: rights])
        case .session:
            guard appRow.secrets.sessionTokenDigest != nil, object.fields["user"]?.pointer != nil else {
                throw .badRow("A session needs its token and its user.")
            }
        default:
            guard object.text("name") != nil else { throw .badRow("A role needs a name.") }
            guard object.fields["ACL"] != nil || isExported else {
                throw .badRow("A role needs an ACL, or anyone could join it.")
            }
        }
    }

    func insert(_ object: ParseObject, secrets: ImportedSecrets) throws {
        try tables.withSavepoint {
            try tables.objects(parseClass).insert(object)
            if let digest = secrets.sessionTokenDigest { try tables.sessions.setTokenDigest(digest, of: object) }
            guard parseClass == .user else { return }
            try save(secrets.user, for: object.objectId)
            // Only a new user takes them, so that no import brings back one that has been used.
            for token in secrets.mailedTokens {
                let expiresAt = token.expiresAt ?? now + token.purpose.lifetime
                try tables.mailTokens.add(token.text, for: token.purpose, userId: object.objectId, expiresAt: expiresAt)
            }
        }.get()
    }

    /// The secrets that a row gives a stored user; nil if they stay. Only a newer export replaces a password, since
    /// nothing else shows that the user has not chosen another since.
    func secretsToStore(from appRow: AppRow, isNewer: Bool, effects: inout ImportBatchReport) throws -> UserSecrets? {
        let given = appRow.secrets
        guard parseClass == .user, given.wasInClear || given.user.passwordHash != nil else { return nil }
        let userId = appRow.row.object.objectId
        let storedHash = try tables.secrets.find(userId: userId).passwordHash
        guard storedHash != given.user.passwordHash else { return nil }
        // Any field can have made the row newer, and its hash is then still the one that the user has given up.
        if let hash = given.user.passwordHash, try tables.importMarks(.user).has(.password(hash, of: userId)) {
            effects.warn("A user's password has changed since this hash was imported, and stays as it is.")
            return nil
        }
        guard storedHash != nil else { return given.user }
        if isNewer, !given.wasInClear { return given.user }
        effects.warn("A user who has a password keeps it, unless the row has a hash and a later updatedAt.")
        return nil
    }

    func update(_ stored: StoredObject, to object: ParseObject, secrets: UserSecrets?) throws {
        let fixedField = parseClass == .role ? "name" : parseClass == .session ? "user" : nil
        if let fixedField, object.fields[fixedField] != stored.object.fields[fixedField] {
            throw ParseError.badRow("\(fixedField) cannot be changed in \(parseClass.name).")
        }
        try tables.withSavepoint {
            try tables.objects(parseClass).update(stored, to: object)
            guard let secrets else { return }
            let hadPassword = try tables.secrets.find(userId: object.objectId).passwordHash != nil
            try save(secrets, for: object.objectId)
            let changedAt = secrets.passwordChangedAt ?? object.updatedAt
            if hadPassword { try endSessions(of: object.objectId, createdBefore: changedAt) }
        }.get()
    }

    /// Whoever can write a role can join it.
    func warnIfOpenRole(_ object: ParseObject, effects: inout ImportBatchReport) {
        guard parseClass == .role else { return }
        let acl = object.fields["ACL"]?.nonNull
        guard acl == nil || acl?["*"]?["write"] == true else { return }
        let cause = acl == nil ? "has no ACL" : "can be written by the public"
        let name = (object.text("name") ?? object.objectId).excerpt
        effects.warn("The role \(name) \(cause), so anyone whom the permissions of _Role allow to update can join it.")
    }

    private func save(_ secrets: UserSecrets, for userId: String) throws {
        try tables.secrets.save(secrets, for: userId)
        if let hash = secrets.passwordHash { try tables.importMarks(.user).set(.password(hash, of: userId)) }
    }

    private func endSessions(of userId: String, createdBefore time: Timestamp) throws {
        let sessions = tables.objects(.session)
        for id in try tables.sessions.ids(ofUser: userId) {
            guard let session = try sessions.findForUpdate(objectId: id), session.object.createdAt < time else {
                continue
            }
            try sessions.delete(session)
        }
    }
}

extension ImportMark {
    /// The password was chosen before the import, and Parse Server has ended the sessions that it meant to.
    fileprivate static func password(_ hash: String, of userId: String) -> ImportMark {
        ImportMark("password", "\(hash) \(userId)")
    }
}
