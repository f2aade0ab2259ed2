import HTTP
import ParseAPI
import ParseCore
import Storage
import TimeZones

/// The routes that list events, delete them, and export the raw ones.
struct EventRoutes {
    private enum Format: String, CaseIterable {
        case jsonl, csv
    }

    private static let pageSize = 1000

    let storage: AnalyticsStorage
    let limits: Limits
    let cleanup: EventCleanup

    var routes: [Route] {
        [
            Route("GET", "analytics/events", .master, respond: list)
                .taking(parameters: ComparedRanges.parameterNames.map { AcceptedKey($0) }),
            Route("DELETE", "analytics/events/*name", .master, respond: delete),
            Route("GET", "analytics/export", .master, respond: export).outsideBatches
                .taking(parameters: ["event", "from", "to", "tz", "format"]),
        ]
    }

    private func list(_ request: ParseRequest) async throws -> Response {
        let parameters = try request.reportParameters
        if ComparedRanges.parameterNames.contains(where: { parameters[$0] != nil }) {
            return try await top(in: ComparedRanges(parameters, now: request.now, limits: limits))
        }
        let (names, totals) = try await storage.read { (try $0.names.all(), try $0.names.totals()) }
        // A large batch stores its names ahead of its events.
        let results = names.filter { totals[$0.id] != 0 }.map { event -> JSON in
            ["name": .string(event.name), "total": JSON(totals[event.id] ?? 0), "dimensions": .array(event.dimensions)]
        }
        return Response(["results": .array(results)])
    }

    /// Lists the names that have events in either range.
    private func top(in ranges: ComparedRanges) async throws -> Response {
        let (names, current, previous) = try await storage.read { tables in
            let totals = tables.eventTotals
            return (
                try tables.names.all(), try totals.totals(in: ranges.current), try totals.totals(in: ranges.previous)
            )
        }
        let counted = names.map { (event: $0, total: current[$0.id] ?? 0, previousTotal: previous[$0.id] ?? 0) }
        let results = counted.filter { $0.total + $0.previousTotal > 0 }.sorted { $0.total > $1.total }.map {
            row -> JSON in
            [
                "name": .string(row.event.name), "total": JSON(row.total), "previousTotal": JSON(row.previousTotal),
                "dimensions": .array(row.event.dimensions),
            ]
        }
        func ends(of range: Range<Timestamp>) -> JSONObject {
            ["from": .string(range.lowerBound.iso), "to": .string(range.upperBound.iso)]
        }
        let rest: JSONObject = ["previous": .object(ends(of: ranges.previous)), "results": .array(results)]
        return Response(.object(ends(of: ranges.current).merging(rest)))
    }

    private func delete(_ request: ParseRequest) async throws -> Response {
        guard try await storage.write({ try $0.names.delete(limits.eventText(request.pathParameter)) }) else {
            throw ParseError(.objectNotFound, "The event \(request.pathParameter.quoted) does not exist.")
        }
        cleanup.wakeup.signal()
        return Response([:])
    }

    private func export(_ request: ParseRequest) async throws -> Response {
        let parameters = try request.reportParameters
        let now = request.now
        let format: Format = try parameters.choice("format") ?? .jsonl
        let range = try parameters.range(in: try parameters.zone(now: now), defaultEnd: now + .milliseconds(1)) { _ in
            .epoch
        }
        let wanted = try parameters.text("event").map(limits.eventText)
        let (name, other, horizon) = try await storage.read {
            (try wanted.flatMap($0.names.find), try $0.names.find(Event.other), try $0.events.horizon())
        }
        let nameId = wanted.flatMap { Self.soleNameId(holding: $0, own: name, other: other) }
        let columns = name?.dimensions.compactMap(\.string) ?? [Event.appVersionDimension, Event.deviceTypeDimension]

        var response = Response(status: 200, headers: .download(named: "events.\(format.rawValue)"))
        if range.lowerBound < horizon { response.headers.append(("X-Belfry-Complete-From", horizon.iso)) }
        response.contentType = format == .csv ? "text/csv; charset=utf-8" : "application/x-ndjson; charset=utf-8"
        response.stream = { send in
            if format == .csv {
                try await send(CSV.row(["name", "at", "installationId", "count"] + columns + ["dimensions"]))
            }
            try await forEachPage(of: wanted, storedUnder: nameId, in: range) { events in
                try await send(
                    events.flatMap {
                        format == .csv ? CSV.row($0.cells(columns)) : $0.json.bytes + [UInt8(ascii: "\n")]
                    })
            }
        }
        return response
    }

    /// Returns the id of the one name under which all of an event is stored. Returns nil if it may be under two: its
    /// own, and `(other)` for what came past the limit on names.
    private static func soleNameId(holding event: String, own: EventName?, other: EventName?) -> Int64? {
        guard let other, event != Event.other else { return own?.id ?? 0 }  // No name has the id 0.
        return own == nil ? other.id : nil
    }

    /// Built-in events are counts and not what an app sent, so they come only if they are asked for.
    private func forEachPage(
        of wanted: String?, storedUnder name: Int64?, in range: Range<Timestamp>,
        _ visit: ([StoredEvent]) async throws -> Void
    ) async throws {
        var next: EventPosition? = EventPosition(before: range.lowerBound)
        while let position = next {
            let page = try await storage.read {
                try $0.events.page(name: name, after: position, before: range.upperBound, limit: Self.pageSize)
            }
            try await visit(
                page.filter { event in
                    guard let own = event.name else { return false }
                    return wanted == Event.other
                        || (wanted?.hasSameBytes(as: own) ?? (Event.BuiltIn(rawValue: own) == nil))
                })
            next = page.count == Self.pageSize ? page.last?.position : nil
        }
    }
}

extension StoredEvent {
    /// The event in the form that `POST /events` takes.
    var json: JSON {
        var json: JSONObject = ["name": .string(name ?? ""), "at": .string(position.at.iso), "dimensions": dimensions]
        json["installationId"] = installationId.map(JSON.string)
        json["count"] = count == 1 ? nil : JSON(count)
        return .object(json)
    }

    /// The dimensions that have no column share the last one, as JSON.
    fileprivate func cells(_ columns: [String]) -> [String] {
        var rest = dimensions.object ?? [:]
        let values = columns.map { rest.removeValue(forKey: $0)?.string ?? "" }
        return [name ?? "", position.at.iso, installationId ?? "", String(count)] + values
            + [rest.isEmpty ? "" : JSON.object(rest).text]
    }
}
