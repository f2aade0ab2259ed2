import HTTP
import ParseAPI
import ParseCore
import Storage

/// The routes that take events: one at a time from the SDKs, and in bulk from a master key.
struct IngestRoutes {
    private static let emptyReply = Response([:])
    private static let eventKeys: [AcceptedKey] = ["name", "at", "dimensions", "installationId", "id", "push_hash"]

    let queue: EventQueue
    let settings: AnalyticsSettings

    var routes: [Route] {
        // The Apple SDK leaves a slash in a name as it is. As in Parse, the read-only key may send an event.
        [
            Route("POST", "events/*name", .anyone, allowsReadOnlyKey: true) { try await $0.answeredOnce(by: storeOne) }
                .takingAnything,
            Route("POST", "events", .master) { try await $0.answeredOnce(by: storeBulk) }
                .taking(body: [AcceptedKey("events", holding: .list(Self.eventKeys))]),
        ]
        .map(\.acceptingIdempotencyKey)
    }

    /// A repeat of a request id counts once, and is answered like the first, since an SDK has no use for an error.
    private func storeOne(_ request: ParseRequest) async throws -> Response {
        var parser = parser(for: request)
        var event = parser.event(
            named: request.pathParameter, body: request.body, installationId: request.header("x-parse-installation-id"))
        event.id = request.requestId.map { ($0, .requestId) }
        event.isFromClient = !request.hasFullMasterRights
        event.addDeviceDimensions(
            type: request.deviceType?.name,
            appVersion: request.header("x-parse-app-display-version") ?? request.header("x-parse-app-build-version"),
            limits: settings.limits)
        return try await queue.store(
            EventWrite(events: [event], keyedWrite: request.keyedWrite) { _ in Self.emptyReply })
    }

    private func storeBulk(_ request: ParseRequest) async throws -> Response {
        var parser = parser(for: request)
        var events = try parser.events(inBulk: request.body)
        if let requestId = request.requestId {
            for index in events.indices { events[index].id = events[index].id ?? ("\(requestId) \(index)", .requestId) }
        }
        let eventCount = events.count
        let redatedCount = parser.redatedCount
        let write = EventWrite(events: events, keyedWrite: request.keyedWrite) { accepted in
            var reply: JSONObject = ["accepted": JSON(accepted), "duplicates": JSON(eventCount - accepted)]
            reply["redated"] = redatedCount == 0 ? nil : JSON(redatedCount)
            return Response(.object(reply))
        }
        return try await queue.store(write)
    }

    /// A master key may import old events. A phone with a wrong clock must not change the past.
    private func parser(for request: ParseRequest) -> EventParser {
        let now = request.now
        return EventParser(
            limits: settings.limits, now: now, oldest: request.hasFullMasterRights ? .epoch : now - settings.retention)
    }
}
