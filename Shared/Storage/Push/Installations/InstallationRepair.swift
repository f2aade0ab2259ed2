import ParseCore

extension PushStorage {
    /// Finishes the migration that normalises the tokens and types of old rows, as `InstallationText` does for new ones.
    ///
    /// SQL cannot express that, so the migration itself only stores a cursor. This goes on from the cursor in short
    /// transactions, also after a crash.
    func repairInstallations() async throws {
        var isPending = try await read { try $0.repairCursor() != nil }
        while isPending { isPending = try await writeExclusively { try $0.repairSomeInstallations() } }
    }
}

extension PushTables {
    fileprivate func repairCursor() throws -> Int64? {
        try connection.integer("SELECT last_key FROM installation_repair")
    }

    /// Returns whether any may be left.
    fileprivate func repairSomeInstallations() throws -> Bool {
        guard let cursor = try repairCursor() else { return false }
        let page = try objects(.installation).shortPageForUpdate(after: cursor)
        guard let last = page.last else {
            try connection.execute("DELETE FROM installation_repair")
            return false
        }
        for row in page where InstallationText.repairing(row.object.fields) != row.object.fields {
            // It is read again, since an earlier row of the page may have taken its token.
            if let current = try installations.find(key: row.key) { try installations.repair(current) }
        }
        try connection.execute("UPDATE installation_repair SET last_key = \(last.key)")
        return true
    }
}

extension InstallationStore {
    /// No row is deleted, and no time changes. Where two rows of one app turn out to have one token, it stays with the
    /// row that saved it last, as after a reinstall.
    fileprivate func repair(_ stored: StoredObject) throws {
        var object = stored.object
        object.fields = InstallationText.repairing(object.fields)
        if let id = object.text("installationId"), let owner = try find(installationId: id), owner.key != stored.key {
            object.fields["installationId"] = stored.object.fields["installationId"]
        }
        if let token = object.text("deviceToken"),
            let key = try holder(of: token, appIdentifier: object.text("appIdentifier")), key != stored.key,
            let otherHolder = try find(key: key)
        {
            let lastSaver = try connection.integer(
                "SELECT id FROM installation WHERE id IN (\(key), \(stored.key)) ORDER BY token_saved_at DESC, id DESC")
            if lastSaver == stored.key {
                var withoutToken = otherHolder.object
                withoutToken.fields["deviceToken"] = nil
                try update(otherHolder, to: withoutToken)
            } else {
                object.fields["deviceToken"] = nil
            }
        }
        try update(stored, to: object)
        if let token = object.text("deviceToken") { try noteShared(token: token) }
    }
}
