import AnalyticsModel
import ParseCore
import PersonalData
import Storage

/// Exports and erases an installation's events and active days. The counts that it is part of name nobody, and stay.
package struct AnalyticsPersonalData: PersonalDataHolder {
    private static let exportPageSize = 1000
    private static let maxEventsPerWrite = 2000
    private static let maxSubjectsPerWrite = 50

    private let storage: AnalyticsStorage

    package init(storage: AnalyticsStorage) { self.storage = storage }

    package func export(_ subject: DataSubject) async throws -> ExportedData {
        let visitor = try await storage.read { try subject.installationId.flatMap($0.visitors.find) }
        let days = visitor.map { ActiveDays(of: $0).all } ?? []
        let events: ExportedData.Pages = { visit in
            guard let visitor else { return }
            for day in days { try await forEachPageOfEvents(of: visitor, on: day, visit) }
        }
        return ExportedData(
            fields: ["activeDays": .array(days.map(JSON.init(day:)))], streamedFields: [("events", events)])
    }

    package func erase(_ subjects: [DataSubject]) async throws -> ErasureReport {
        var report = ErasureReport()
        for start in stride(from: 0, to: subjects.count, by: Self.maxSubjectsPerWrite) {
            let ids = subjects[start...].prefix(Self.maxSubjectsPerWrite).compactMap(\.installationId)
            var removed: Int
            repeat {
                removed = try await storage.write { try Self.removeSomeEvents(of: ids, in: $0) }
                report.events += removed
            } while removed == Self.maxEventsPerWrite
        }
        return report
    }

    /// Events are kept by installation, so there is nothing to find by a user's id.
    package func erase(_ users: UserIds) -> ErasureReport { ErasureReport() }

    private func forEachPageOfEvents(of visitor: Visitor, on day: Int, _ visit: ([JSON]) async throws -> Void)
        async throws
    {
        var next: EventPosition? = EventPosition(before: .epoch)
        while let position = next {
            let page = try await storage.read {
                try $0.events.page(visitor: visitor.key, day: day, after: position, limit: Self.exportPageSize)
            }
            try await visit(page.filter { $0.name != nil }.map(\.json))
            next = page.count == Self.exportPageSize ? page.last?.position : nil
        }
    }

    /// Removes up to `maxEventsPerWrite` events, and the visitors once they have none left. Returns the number of events.
    private static func removeSomeEvents(of installationIds: [String], in tables: AnalyticsTables) throws -> Int {
        let distinctIds = Set(installationIds.map(JSON.string)).compactMap(\.string)
        let visitors = try tables.visitors.lock(distinctIds, for: .erasing)
        let visits = visitors.flatMap { visitor in ActiveDays(of: visitor).all.map { (visitor: visitor.key, day: $0) } }
        let removed = try tables.events.remove(visits: visits, limit: maxEventsPerWrite)
        if removed < maxEventsPerWrite {
            let erasedIds = visitors.map(\.installationId)
            try tables.openReports.removeAll(installationIds: erasedIds)
            try tables.automationEvents.removeAll(installationIds: erasedIds)
            try tables.pushGoalEvents.removeAll(installationIds: erasedIds)
            try tables.configExperimentEvents.removeAll(installationIds: erasedIds)
            try tables.visitors.delete(visitors)
        }
        return removed
    }
}
