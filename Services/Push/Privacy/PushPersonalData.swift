import ParseCore
import PersonalData
import Storage

/// Exports and erases an installation's row, the record of what it was sent, and the mentions of it in stored pushes.
package struct PushPersonalData: PersonalDataHolder {
    private static let exportPageSize = 1000
    private static let maxRowsPerWrite = 50

    private let storage: PushStorage

    package init(storage: PushStorage) {
        self.storage = storage
        // The `where` of a privacy request can have a subquery on `_PushStatus`, even if the push service runs
        // elsewhere.
        storage.setStatusFields { $0.statusFields }
    }

    package func export(_ subject: DataSubject) async throws -> ExportedData {
        guard let row = subject.row else {
            return ExportedData(fields: ["installation": .null, "pushes": [], "pushOpens": []])
        }
        let pushes = try await pushes(to: row.key)
        var fields: JSONObject = ["installation": row.object.json, "pushes": .array(pushes)]
        let sends = try await storage.read { try $0.countedSends.find(keys: [row.key])[row.key] } ?? []
        if !sends.isEmpty { fields["countedSends"] = .array(sends.map { .string($0.time.iso) }) }
        let opens = try await storage.read { try $0.pushOpens.find(installations: [row.key]) }.sorted { $0.at < $1.at }
        fields["pushOpens"] = .array(opens.map { ["pushId": .string($0.pushId), "at": .string($0.at.iso)] })
        let automations = try await storage.read { try AutomationExplanation.all(forInstallation: row.key, in: $0) }
        if !automations.isEmpty { fields["automations"] = .array(automations) }
        let goals = try await storage.read { try GoalExport.fields(forInstallation: row.key, in: $0) }
        return ExportedData(fields: fields.merging(goals))
    }

    /// The rows go last, so that after an interruption the same `where` finds what is left.
    package func erase(_ subjects: [DataSubject]) async throws -> ErasureReport {
        let identifiers = Set(subjects.flatMap(\.identifiers))
        try await storage.rewritePushes { json, part in
            guard part != .other else { return json }
            return json.mapIdentifiers(isUnderField: part == .subqueryAnswers) {
                identifiers.contains($0) ? .string(UserIds.placeholder) : $0
            }
        }
        var report = ErasureReport()
        let keys = subjects.compactMap(\.row?.key)
        for start in stride(from: 0, to: keys.count, by: Self.maxRowsPerWrite) {
            report.add(try await deleteInstallations(keys: Array(keys[start...].prefix(Self.maxRowsPerWrite))))
        }
        return report
    }

    package func erase(_ users: UserIds) async throws -> ErasureReport {
        try await storage.rewritePushes(users.erase)
        return ErasureReport()
    }

    private func deleteInstallations(keys: [Int64]) async throws -> ErasureReport {
        var report = ErasureReport()
        // They are counted in reads, since a write would keep all other writes waiting for as long as that takes.
        for key in keys {
            report.pushes += try await storage.read { try $0.history.countRecords(installation: key) }
        }
        // A delivery record holds only the row's key, which is never used again, so without the row it names nobody.
        report.installations = try await storage.write { tables in
            let rows = try tables.installations.find(keys: keys)
            try tables.installations.delete(rows)
            try tables.pushOpens.removeAll(installations: keys)
            try tables.sendTickets.removeAll(installations: keys)
            return rows.count
        }
        return report
    }

    private func pushes(to key: Int64) async throws -> [JSON] {
        let references = try await storage.read { try $0.history.references(installation: key) }
        var pushes: [JSON] = []
        for start in stride(from: 0, to: references.count, by: Self.exportPageSize) {
            let page = Array(references[start...].prefix(Self.exportPageSize))
            pushes += try await storage.read { tables in
                try tables.history.records(installation: key, in: page).compactMap { try Self.push(at: $0, in: tables) }
            }
        }
        return pushes
    }

    private static func push(at located: LocatedRecord, in tables: PushTables) throws -> JSON? {
        guard let campaign = try tables.campaigns.find(key: located.location.campaign),
            let request = try tables.campaigns.request(key: campaign.key)
        else { return nil }
        let outcome = DeliveryOutcome(of: located.record, in: campaign)
        var push: JSONObject = ["pushId": .string(request.objectId), "createdAt": .string(request.createdAt.iso)]
        push = push.merging(outcome.json)
        if outcome.kind != .notTargeted { push["data"] = data(of: request.body, for: located.record.arm) }
        push["event"] = try tables.chunkEvents.find(
            chunk: located.location.chunk, installation: located.record.installation)
        return .object(push)
    }

    /// In an experiment, the device's arm overrides keys of the push's data, and removes those that it sets to null.
    private static func data(of push: JSONObject, for arm: Arm?) -> JSON? {
        guard let arm, let overrides = push["experiment"]?[arm.name]?["data"]?.object else { return push["data"] }
        return .object((push["data"]?.object ?? [:]).merging(overrides).filter { overrides[$0.key] != JSON.null })
    }
}
