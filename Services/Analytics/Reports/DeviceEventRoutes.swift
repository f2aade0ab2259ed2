import AnalyticsModel
import HTTP
import ParseAPI
import ParseCore
import ServiceCatalog
import Storage

/// The route that lists one device's latest events, and tells when it was last seen.
struct DeviceEventRoutes {
    private static let defaultPageSize = 100
    private static let maxPageSize = 1000

    let storage: AnalyticsStorage
    let pushStorage: ReadOnlyPushStorage

    var routes: [Route] {
        [
            Route("GET", "installations/:objectId/events", .master, respond: list)
                .scoped(to: .installations, .analytics).taking(parameters: ["limit", "before"])
        ]
    }

    private func list(_ request: ParseRequest) async throws -> Response {
        let limit = min(try request.parameters.wholeNumber("limit") ?? Self.defaultPageSize, Self.maxPageSize)
        let before = try Self.position(request.reportParameters.text("before"))
        let installation = try await pushStorage.read { try $0.installations.find(objectId: request.pathParameter) }
        guard let installation else { throw ParseError.notFound }
        let body = try await storage.read { tables -> JSONObject in
            guard let visitor = try installation.object.text("installationId").flatMap(tables.visitors.find) else {
                return ["results": [], "lastSeenAt": .null]
            }
            return try Self.page(of: visitor, before: before, limit: limit, in: tables)
        }
        return Response(.object(body))
    }

    private static func page(of visitor: Visitor, before: EventPosition?, limit: Int, in tables: AnalyticsTables) throws
        -> JSONObject
    {
        let days = ActiveDays(of: visitor).all
        // The one event past the limit tells that there is another page.
        let events = try events(of: visitor, on: days, before: before, limit: limit + 1, in: tables)
        let results = events.prefix(limit).map { event -> JSON in
            ["name": .string(event.name ?? ""), "at": .string(event.position.at.iso), "dimensions": event.dimensions]
        }
        var body: JSONObject = ["results": .array(results), "lastSeenAt": .null]
        if events.count > limit { body["next"] = events.prefix(limit).last.map { .string($0.position.cursor) } }
        guard let firstDay = days.first, let lastDay = days.last else { return body }

        let latest = try tables.events.latest(visitor: visitor.key, day: lastDay, before: nil, limit: 1).first
        body["lastSeenAt"] = .string((latest?.position.at ?? TimeBucket.day.start(of: lastDay)).iso)
        if latest == nil { body["lastSeenDayOnly"] = true }
        let horizon = try tables.events.horizon()
        if TimeBucket.day.start(of: firstDay) < horizon { body["completeFrom"] = .string(horizon.iso) }
        return body
    }

    /// The index of events by visitor has the day first, so this asks for each of the visitor's days in turn.
    private static func events(
        of visitor: Visitor, on days: [Int], before: EventPosition?, limit: Int, in tables: AnalyticsTables
    ) throws -> [StoredEvent] {
        guard let oldest = try tables.events.firstTime(from: .epoch) else { return [] }
        let firstDay = TimeBucket.day.period(of: oldest)
        let lastDay = before.map { TimeBucket.day.period(of: $0.at) } ?? .max
        var events: [StoredEvent] = []
        for day in days.reversed() where day >= firstDay && day <= lastDay && events.count < limit {
            events += try tables.events.latest(
                visitor: visitor.key, day: day, before: before, limit: limit - events.count)
        }
        return events
    }

    private static func position(_ text: String?) throws(ParseError) -> EventPosition? {
        guard let text else { return nil }
        guard let position = EventPosition(cursor: text) ?? Timestamp(iso: text).map(EventPosition.init(before:)) else {
            throw ParseError(.invalidQuery, "before must be the next of an earlier page, or an ISO 8601 time.")
        }
        return position
    }
}
