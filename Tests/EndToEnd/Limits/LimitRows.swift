import APITestSupport
import Foundation
import ParseCore
import TestSupport
import Testing

extension LimitRow {
    static let settings = requests + installations + queries + config + analytics + peers + appData

    private static let requests: [LimitRow] = [
        LimitRow(name: "bodyBytes") { trial in
            try await trial.expectEdge(far: 5 * trial.limit, status: 413) {
                try await trial.master.send("POST", "/events/a", body: Array(("{}" + " " * ($0 - 2)).utf8))
            }
        },
        LimitRow(name: "urlBytes") { trial in
            try await trial.expectEdge(far: 10 << 20) {
                try await trial.master.get(
                    "/installations?comment=" + "x" * ($0 - "/parse/installations?comment=".count))
            }
        },
        LimitRow(name: "jsonDepth") { trial in
            try await trial.expectEdge(far: 1_000_000) { depth in
                let nested = "[" * (depth - 1) + "]" * (depth - 1)
                return try await trial.master.send("POST", "/events/a", body: Array(#"{"a":\#(nested)}"#.utf8))
            }
        },
        LimitRow(name: "jsonValues") { trial in
            try await trial.expectEdge(far: 10 * trial.limit) { count in
                let zeros = "0," * (count - 3) + "0"
                return try await trial.master.send("POST", "/events/a", body: Array(#"{"a":[\#(zeros)]}"#.utf8))
            }
        },
        LimitRow(name: "requestSeconds", lowered: 4) { trial in
            let start = ContinuousClock.now
            let clients = try trial.belfry.hold(2, sending: "GET /healthz?")
            clients[0].send(" HTTP/1.1\r\nHost: test\r\n\r\n", afterSeconds: trial.secondsThatFit)
            try await clients[0].receive("200 OK")
            try await waitUntil("the server to hang up") { !clients[1].send("x") }
            #expect(.now - start > .seconds(trial.secondsThatFit + 2))
        },
        // 840 is shared evenly by any number of loops.
        LimitRow(name: "connections", lowered: 840) { trial in
            var held = try trial.belfry.hold(trial.limit - 1)
            try await trial.belfry.expectPhonesToBeServed()
            held += try trial.belfry.hold(100)
            let late = try trial.belfry.hold(1, sending: "GET /healthz HTTP/1.1\r\nHost: test\r\n\r\n")[0]
            try await Task.sleep(for: .seconds(1))
            #expect(try trial.belfry.clientCount() <= trial.limit)
            held.removeAll()
            try await late.receive("200 OK")
        },
        LimitRow(name: "batchItems") { trial in
            try await trial.expectEdge(far: 20 * trial.limit) {
                try await trial.master.batch(.init(repeating: ("GET", "/serverInfo", .null), count: $0))
            }
        },
        LimitRow(name: "batchReplyBytes") { trial in
            let id = try await trial.belfry.install(device(1, ["note": .filler(100_000)]))
            func read(times: Int) async throws -> Reply {
                try await trial.master.batch(.init(repeating: ("GET", "/installations/\(id)", .null), count: times))
            }
            let fitting = trial.limit / 100_500
            #expect(try await read(times: fitting).itemCodes == Array(repeating: 0, count: fitting))
            trial.expectLastItemRefused(try await read(times: 1000))
        },
        LimitRow(name: "transactionMilliseconds") { trial in
            let id = try await trial.belfry.install(device(1))
            // Each of these replaces all the row's entries in the index.
            func replaceChannels(_ count: Int, times: Int) async throws -> Reply {
                let items: [Client.BatchItem] = (0..<times).map { round in
                    ("PUT", "/installations/\(id)", ["channels": .list(count) { "\(round % 2)-\($0)" }])
                }
                return try await trial.belfry.client.batch(items, transaction: true)
            }
            #expect(try await replaceChannels(1, times: 2).itemCodes == [0, 0])
            trial.expectRefusal(try await replaceChannels(2000, times: 300))
            #expect(try await trial.belfry.installation(id)["channels"] == ["1-0"])
        },
        LimitRow(name: "batchSeconds", lowered: 4, peer: .webhook) { trial in
            try await trial.addFunction()
            try await trial.peer.script("/", ["seconds": 1])
            func call(times: Int) async throws -> Reply {
                try await trial.master.batch(.init(repeating: ("POST", "/functions/hook", .null), count: times))
            }
            try await waitUntil("a batch that fits") {
                try await call(times: trial.secondsThatFit + 1).itemCodes.last == 0
            }
            trial.expectLastItemRefused(try await call(times: 1000))
        },
    ]

    private static let installations: [LimitRow] = [
        LimitRow(name: "installationBytes") { trial in
            try await trial.expectEdge(slack: 300, far: 100 * trial.limit) {
                try await trial.save(["note": .filler($0)])
            }
        },
        LimitRow(name: "columns") { trial in
            let builtIn = try #require(try await trial.master.get("/schemas/_Installation")["fields"]?.object?.count)
            try await trial.expectEdge(far: 50 * trial.limit) {
                try await trial.save(JSON.fields($0 - builtIn, named: "f").object ?? [:])
            }
        },
        LimitRow(name: "channels") { trial in
            try await trial.expectEdge(far: 20 * trial.limit) {
                try await trial.save(["channels": .list($0) { "c\($0)" }])
            }
        },
    ]

    /// Its work doubles with each `a` of a text such as `aaa!`.
    private static let slowPattern: JSON = ["note": ["$regex": "^(a|a)*$"]]

    private static let queries: [LimitRow] = [
        LimitRow(name: "queryClauses") { trial in
            try await trial.expectEdge(far: 50 * trial.limit) {
                try await trial.master.findInstallations(["where": ["$or": .list($0) { ["badge": JSON($0)] }]])
            }
        },
        LimitRow(name: "inValues") { trial in
            try await trial.expectEdge(far: 5 * trial.limit) {
                try await trial.master.findInstallations(["where": ["badge": ["$in": .list($0) { JSON($0) }]]])
            }
        },
        LimitRow(name: "regexSteps") { trial in
            func match(length: Int) async throws -> Reply {
                _ = try await trial.save(["note": .string("a" * length + "!")])
                return try await trial.master.findInstallations(["where": slowPattern])
            }
            #expect(try await match(length: 15).status == 200)
            for length in [16, 100_000] { trial.expectRefusal(try await match(length: length)) }

            // Each of these stays under the limit at any one place in the text.
            _ = try await trial.save(["note": .string(("a" * 12 + "!") * 9000 + "c")])
            trial.expectRefusal(try await trial.master.findInstallations(["where": ["note": ["$regex": "(a|a)*c$"]]]))
            trial.expectRefusal(try await trial.master.findInstallations(["where": ["note": ["$regex": "[a!]*+\\d"]]]))
            #expect(try await trial.belfry.count(["note": ["$regex": "[a!]c$"]]) == 1)
        },
        LimitRow(name: "querySeconds", lowered: 2) { trial in
            // To test every row against every clause would take minutes. No one row reaches its own limit of time.
            try await trial.belfry.seed(0..<3000) { _ in ["note": .string("a" * 14 + "!")] }
            let slow: JSON = ["$or": .list(30) { _ in slowPattern }]
            try await waitUntil("a query that fits") {
                let quick: JSONObject = ["where": ["note": ["$regex": "a!$"]], "count": 1, "limit": 0]
                return try await trial.master.findInstallations(quick)["count"] == 3000
            }
            for order in ["note", "createdAt"] as [JSON] {
                trial.expectRefusal(try await trial.master.findInstallations(["where": slow, "order": order]))
            }
            trial.expectRefusal(try await trial.master.post("/push/preview", ["where": slow, "data": ["alert": "Hi"]]))
        },
        LimitRow(name: "subqueryValues", lowered: 5000, peer: .upstream) { trial in
            try await trial.expectEdge(far: 2 * trial.limit) { count in
                let pages: [JSON] = stride(from: 0, to: count + 50_000, by: 50_000).map { start in
                    let rows = (start..<max(start, min(start + 50_000, count))).map { #"{"objectId":"u\#($0)"}"# }
                    return ["text": #"{"results":[\#(rows.joined(separator: ","))]}"#]
                }
                try await trial.peer.set(["scripts": ["/up": .array(pages)]])
                let users: JSON = ["$inQuery": ["className": "_User", "where": [:]]]
                return try await trial.master.findInstallations(["where": ["user": users]])
            }
        },
    ]

    private static let config: [LimitRow] = [
        LimitRow(name: "configParameters") { trial in
            try await trial.expectEdge(far: 20 * trial.limit) {
                try await trial.master.put("/config", ["params": .fields($0, named: "p")])
            }
        },
        LimitRow(name: "configBytes") { trial in
            try await trial.expectEdge(far: 15 * trial.limit) {
                try await trial.master.put("/config", ["params": ["a": .filler($0 - #""a""""#.count)]])
            }
        },
        LimitRow(name: "configRules") { trial in
            try await trial.expectEdge(far: 200 * trial.limit) {
                let rules = JSON.list($0) { ["percent": 1, "value": JSON($0)] }
                return try await trial.master.put("/config", ["params": ["a": 1], "rules": ["a": rules]])
            }
        },
        LimitRow(name: "configStreams") { trial in
            let streams = try trial.belfry.hold(trial.limit, sending: trial.master.request("GET", "/config/stream"))
            for stream in streams { try await stream.receive(#"{"version":0}"#) }
            trial.expectRefusal(try await trial.master.get("/config/stream"), status: 503, code: 100)
            try await trial.belfry.setConfig(["params": ["a": 1]])
            for stream in streams { try await stream.receive(#"{"version":1}"#) }
        },
    ]

    private static let analytics: [LimitRow] = [
        LimitRow(name: "bulkEvents") { trial in
            try await trial.expectEdge(far: 10 * trial.limit) {
                try await trial.master.post("/events", ["events": .list($0) { _ in ["name": "a"] }])
            }
        },
        LimitRow(name: "eventTextBytes") { trial in
            for length in [trial.limit, trial.limit + 1, 1_000_000] {
                try await trial.belfry.record([["name": .filler(length), "dimensions": ["d": .filler(length)]]])
            }
            let cut = "x" * trial.limit
            #expect(try await trial.belfry.totals(cut, ["by": "d"]) == [cut: 3])
        },
        LimitRow(name: "eventNames") { trial in
            try await trial.belfry.record((0..<5 * trial.limit).map { ["name": "e\($0)"] })
            let totals = try await trial.belfry.eventTotals()
            #expect(totals.count == trial.limit + 1 && totals["(other)"] == 4 * trial.limit)
        },
        LimitRow(name: "eventDimensions") { trial in
            try await trial.belfry.record((0..<50 * trial.limit).map { ["name": "a", "dimensions": ["d\($0)": "x"]] })
            let listed = try await trial.master.get("/analytics/events").results.first { $0["name"] == "a" }
            #expect(listed?["dimensions"]?.array?.count == trial.limit)
        },
        LimitRow(name: "dimensionValues") { trial in
            let time = JSON.string(daysAgo(1).iso)
            for round in 0..<3 {
                try await trial.belfry.record(
                    (0..<trial.limit).map { ["name": "a", "at": time, "dimensions": ["d": "\(round) \($0)"]] })
            }
            let totals = try await trial.belfry.totals("a", ["by": "d", "last": 3])
            #expect(totals.count == trial.limit + 1 && totals["(other)"] == 2 * trial.limit)
        },
        LimitRow(name: "waitingEvents") { trial in
            let bulk: JSON = ["events": .list(trial.limit / 5) { _ in ["name": "a"] }]
            let fitting = try await trial.master.postAtOnce(5, to: "/events", body: bulk.bytes)
            #expect(fitting.allSatisfy { $0.status == 200 })
            let refusals = try await trial.belfry.flood(with: bulk, times: 60).filter { $0.status != 200 }
            #expect(refusals.allSatisfy { $0.status == 503 && $0.code == 100 })
            #expect(refusals.contains { $0.error.contains("waitingEvents") })
            #expect(try await trial.belfry.eventTotals() == ["a": (65 - refusals.count) * trial.limit / 5])
        },
        // `FullDiskTests` tries both sides of the default, on a disk of its own.
        LimitRow(name: "diskReserveMegabytes") { trial in
            #expect(try await trial.master.post("/events/a").status == 200)
            guard !TestDatabase.isPostgres else { return }
            try trial.belfry.configure(settings: ["limits": ["diskReserveMegabytes": JSON(1 << 30)]])
            try await trial.belfry.restart()
            trial.expectRefusal(try await trial.master.post("/events/a"), status: 503, code: 100)
        },
        LimitRow(name: "seriesPoints") { trial in
            try await trial.expectEdge(far: 1000 * trial.limit) {
                try await trial.master.get("/analytics/series", ["event": "a", "step": "minute", "last": JSON($0)])
            }
        },
        LimitRow(name: "savedViews") { trial in
            func save(_ numbers: Range<Int>) async throws -> Reply {
                try await trial.master.batch(numbers.map { ("PUT", "/analytics/views/v\($0)", ["event": "a"]) })
            }
            #expect(try await save(0..<trial.limit).itemCodes == Array(repeating: 0, count: trial.limit))
            trial.expectLastItemRefused(try await save(trial.limit..<trial.limit + 1))
        },
    ]

    private static let peers: [LimitRow] = [
        LimitRow(name: "upstreamSeconds", lowered: 4, peer: .upstream) { trial in
            try await trial.expectTimeLimit(on: "/classes/Ship", status: 503, code: 100)
        },
        LimitRow(name: "upstreamRequests", lowered: 200, peer: .upstream) { trial in
            try await trial.expectCapOnCalls(to: "/classes/Ship")
        },
        LimitRow(name: "webhookSeconds", lowered: 4, peer: .webhook) { trial in
            try await trial.addFunction()
            try await trial.expectTimeLimit(on: "/functions/hook", status: 400, code: 141)
        },
        LimitRow(name: "webhookCalls", otherLimits: ["webhookSeconds": 120], peer: .webhook) { trial in
            try await trial.addFunction()
            try await trial.expectCapOnCalls(to: "/functions/hook")
        },
    ]
}
