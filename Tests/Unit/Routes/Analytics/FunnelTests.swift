import APITestSupport
import ParseCore
import TestSupport
import Testing

@testable import Analytics

struct FunnelTests {
    private static let settings: JSONObject = ["eventRetentionDays": 36_500]
    private static let start = Timestamp(milliseconds: 1_740_787_200_000)  // 1 March 2025
    private static let firstDay: JSONObject = ["from": "2025-03-01", "to": "2025-03-02"]

    /// Events of one installation, as names and seconds from the start of the range.
    @Test(
        arguments: [
            (["A", "B", "C"], [("A", 0), ("X", 1), ("B", 10), ("C", 40)], [nil, 10, 30]),
            (["A", "B", "C"], [("A", 0), ("C", 5), ("B", 10)], [nil, 10]),
            (["A", "B", "C"], [("C", 7), ("B", 7), ("A", 7)], [nil, 0, 0]),
            // The window is 100 seconds, from the first step.
            (["A", "B", "C"], [("A", 0), ("B", 60), ("C", 100)], [nil, 60, 40]),
            (["A", "B", "C"], [("A", 0), ("B", 60), ("C", 101)], [nil, 60]),
            (["A", "B", "C"], [("A", 0), ("A", 50), ("B", 60), ("C", 101)], [nil, 10, 41]),
            (["A", "B"], [("A", 0), ("A", 50), ("B", 60)], [nil, 60]),
            (["A", "A"], [("A", 5)], [nil]),
            (["A", "A", "A"], [("A", 5), ("A", 5)], [nil, 0]),
            (["A", "B"], [("A", -1), ("B", 1)], []),
            (["A", "B"], [("A", 86_399), ("B", 86_450)], [nil, 51]),
            (["A", "B"], [("A", 86_400), ("B", 86_450)], []),
        ] as [([String], [(String, Int)], [Int?])])
    func anInstallationCountsByTheFurthestThatItGot(steps: [String], events: [(String, Int)], seconds: [Int?])
        async throws
    {
        let sent = events.map { SentEvent(device: 0, name: $0, at: Self.start + .seconds($1)) }
        try await InProcessServer.run(settings: Self.settings) { belfry in
            try await belfry.record(sent.map(\.json))
            let query: JSONObject = ["steps": .array(steps.map(JSON.string)), "windowSeconds": 100]
            let expected = steps.enumerated().map { number, name -> JSON in
                let median = number < seconds.count ? seconds[number].map { JSON($0) } : nil
                return [
                    "event": .string(name), "count": number < seconds.count ? 1 : 0, "medianSeconds": median ?? .null,
                ]
            }
            let results = try await belfry.funnel(query.merging(Self.firstDay))["results"]
            #expect(results == [["key": .null, "steps": .array(expected)]])
        }
    }

    /// The limit on names puts C and D under `(other)`.
    @Test(arguments: [1, 2] as [UInt64]) func funnelsMatchARecount(seed: UInt64) async throws {
        var random = SeededRandom(seed: seed)
        let events = (0..<1500).map { number in
            SentEvent(
                device: random.number(below: 100),
                name: number < 500 ? random.pick(["A", "B"]) : random.pick(Self.names),
                // Few instants, so that many events are tied.
                at: Self.start + .seconds(3600 * (random.number(below: seed == 1 ? 30 : 4) - 1)),
                plan: random.pick([nil, "free", "pro", "team"]), color: random.pick([nil, "red", "red", "blue"]))
        }
        try await InProcessServer.run(settings: Self.settings.merging(["limits": ["eventNames": 2]])) { belfry in
            for start in stride(from: 0, to: events.count, by: 500) {
                try await belfry.record(events[start..<start + 500].map(\.json))
            }
            for _ in 0..<25 {
                let funnel = PlainFunnel(
                    steps: (0...1 + random.number(below: 4)).map { _ in
                        (random.pick(Self.names + ["A", "A"]), random.pick([nil, nil, "red", "blue"]))
                    },
                    windowSeconds: random.pick([1, 3600, 7200, 86_400]),
                    range: Self.start..<Self.start + .seconds(86_400),
                    isByPlan: random.pick([true, false]), limit: random.pick([1, 100]))
                let results = try await belfry.funnel(funnel.parameters.merging(Self.firstDay))["results"]
                #expect(results == funnel.results(of: events), "\(JSON.object(funnel.parameters))")
            }
        }
    }

    private static let names = ["A", "B", "C", "D"]

    @Test func aFunnelThatDoesNotFitInMemoryTakesSeveralPasses() async throws {
        var random = SeededRandom(seed: 3)
        let events = (0..<8000).map { _ in
            SentEvent(
                device: random.number(below: 6000), name: random.pick(["A", "B"]),
                at: Self.start + .seconds(random.number(below: 5000)), plan: random.pick(["free", "pro"]))
        }
        let funnel = PlainFunnel(
            steps: [("A", nil), ("B", nil)], windowSeconds: 1000, range: Self.start..<Self.start + .seconds(86_400),
            isByPlan: true, limit: 100)
        try await InProcessServer.run(settings: Self.settings) { belfry in
            try await belfry.record(events.map(\.json))
            let now = belfry.clock.now
            let query = try FunnelQuery(funnel.parameters.merging(Self.firstDay), now: now, limits: Limits())
            var report = FunnelReport(
                query: query, storage: try belfry.parts().stores.analytics, now: now, limits: Limits())
            let expected = funnel.results(of: events).array?.map { $0["steps"]?.array?.map { $0["count"]?.int } }
            report.maxBytes = 70_000
            #expect(try await report.results().map { $0.counts.map(Optional.some) } == expected)
            report.maxBytes = 10_000
            await #expect(throws: ParseError.self) { try await report.results() }
        }
    }

    @Test func aFaultyFunnelIsRefusedWithItsCause() async throws {
        let faults: [(JSONObject, String)] = [
            ([:], "steps must be a JSON list"), (["steps": "A,B"], "steps must be a JSON list"),
            (["steps": ["A"]], "2 to 10"), (["steps": .array(Array(repeating: "A", count: 11))], "2 to 10"),
            (["steps": ["A", 5]], "steps[1]: event must name an event"),
            (["steps": ["$pushOpened", "B"]], "names no installation"),
            (["steps": ["A", ["event": "B", "sum": "x"]]], #"not "sum""#),
            (["steps": ["A", ["event": "B", "where": ["n": ["$gt": 1]]]]], "takes no operators"),
            (["steps": ["A", "B"], "windowSeconds": 0], "1 or more"),
            (["steps": ["A", "B"], "windowSeconds": 40_000_000], "366 days"),
            (["steps": ["A", "B"], "limit": 3], "needs by"),
        ]
        try await InProcessServer.run { belfry in
            for (query, cause) in faults {
                let reply = try await belfry.master.get("/analytics/funnel", query)
                #expect(reply.status == 400 && reply.json["error"]?.string?.contains(cause) == true, "\(reply.json)")
            }
        }
    }
}

extension InProcessServer {
    fileprivate func funnel(_ query: JSONObject) async throws -> JSON {
        try await master.get("/analytics/funnel", query).json
    }
}

private struct SentEvent {
    let device: Int
    let name: String
    let at: Timestamp
    var plan: String?
    var color: String?

    var json: JSON {
        var dimensions: JSONObject = [:]
        dimensions["plan"] = plan.map(JSON.string)
        dimensions["color"] = color.map(JSON.string)
        return [
            "name": .string(name), "at": .string(at.iso), "installationId": "device-\(device)",
            "dimensions": .object(dimensions),
        ]
    }
}

/// A funnel worked out by trying every sequence of events.
private struct PlainFunnel {
    let steps: [(name: String, color: String?)]
    let windowSeconds: Int
    let range: Range<Timestamp>
    let isByPlan: Bool
    let limit: Int

    var parameters: JSONObject {
        let list = steps.map { name, color -> JSON in
            color.map { ["event": .string(name), "where": ["color": .string($0)]] } ?? .string(name)
        }
        let parameters: JSONObject = ["steps": .string(JSON.array(list).text), "windowSeconds": JSON(windowSeconds)]
        return isByPlan ? parameters.merging(["by": "plan", "limit": JSON(limit)]) : parameters
    }

    func results(of events: [SentEvent]) -> JSON {
        let paths = Dictionary(grouping: events, by: \.device).values.compactMap(bestPath)
        let byPlan = Dictionary(grouping: paths) { isByPlan ? $0[0].plan ?? "" : "" }
        let ranked = byPlan.sorted { ($1.value.count, $0.key) < ($0.value.count, $1.key) }
        let merged = ranked.filter { $0.key != "" }.dropFirst(limit)
        var groups = ranked.filter { group in !merged.contains { $0.key == group.key } }
        if !merged.isEmpty { groups.append(("(other)", merged.flatMap(\.value))) }
        if groups.isEmpty, !isByPlan { groups = [("", [])] }
        return .array(groups.map { ["key": $0 == "" ? .null : .string($0), "steps": json(of: $1)] })
    }

    private func json(of paths: [[SentEvent]]) -> JSON {
        let entries = steps.indices.map { step -> JSON in
            let reached = paths.filter { $0.count > step }
            let gaps = step == 0 ? [] : reached.map { Double($0[step].at.seconds - $0[step - 1].at.seconds) }.sorted()
            let median = gaps.isEmpty ? JSON.null : .number((gaps[(gaps.count - 1) / 2] + gaps[gaps.count / 2]) / 2)
            return ["event": .string(steps[step].name), "count": JSON(reached.count), "medianSeconds": median]
        }
        return .array(entries)
    }

    /// The longest. Of those it takes the earliest first step, then the one that was sent first, then the earliest others.
    private func bestPath(among events: [SentEvent]) -> [SentEvent]? {
        func paths(from path: [Int]) -> [[Int]] {
            guard path.count < steps.count else { return [path] }
            let step = steps[path.count]
            let next = events.indices.filter { index in
                let event = events[index]
                guard event.name == step.name, step.color == nil || event.color == step.color else { return false }
                guard let first = path.first, let last = path.last else { return range.contains(event.at) }
                return !path.contains(index) && event.at >= events[last].at
                    && event.at <= events[first].at + .seconds(windowSeconds)
            }
            return next.isEmpty ? [path] : next.flatMap { paths(from: path + [$0]) }
        }
        func rank(_ path: [Int]) -> [Int64] {
            let times = path.map { events[$0].at.milliseconds }
            return [Int64(-path.count), times[0], Int64(path[0])] + times
        }
        let best = paths(from: []).filter { !$0.isEmpty }.min { rank($0).lexicographicallyPrecedes(rank($1)) }
        return best?.map { events[$0] }
    }
}
