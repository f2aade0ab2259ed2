import APITestSupport
import HTTP
import ParseCore
import Platform
import Testing

/// Changes of the config that are made at a later time.
@Suite struct ScheduledChangeTests {
    private static let increment: JSONObject = ["params": ["n": ["__op": "Increment", "amount": 1]]]

    @Test func aChangeBecomesOneVersionWhenItIsDue() async throws {
        try await InProcessServer.run { belfry in
            try await belfry.setConfig(["params": ["n": 1]])
            let at = belfry.clock.now + .seconds(3600)
            let body = Self.increment.merging(["author": "ops", "message": "One more"])
            let id = try await belfry.schedule(body, at: at)
            let withdrawn = try await belfry.schedule(["params": ["n": 100]], at: at)
            #expect(try await belfry.master.delete("/config/scheduled/\(withdrawn)").status == 200)
            try await belfry.setConfig(["params": ["n": 10]])
            try await belfry.advance(seconds: 3000)
            let waiting = try await belfry.scheduledChanges()
            #expect(waiting.count == 1)
            expect(
                waiting.first, has: body.merging(["objectId": .string(id), "at": .string(at.iso), "state": "waiting"]))

            try await belfry.advance(seconds: 600)
            try await waitUntil("the new value") { try await belfry.client.params() == ["n": 11] }
            #expect(try await belfry.versionNumbers() == [3, 2, 1])
            expect(
                try await belfry.master.get("/config/versions/3").json,
                has: ["author": "ops", "message": "One more", "changed": ["n"]])
            #expect(try await belfry.scheduledChanges() == [])
            try await belfry.master.delete("/config/scheduled/\(id)").expectRefusal(101, status: 404)
        }
    }

    @Test func afterAnOutageTwoReplicasApplyEachChangeOnceAndInOrder() async throws {
        try await InProcessServer.run { belfry in
            let start = belfry.clock.now
            for hour in [3, 1, 5, 2, 4] {
                let add: JSON = ["__op": "Add", "objects": [JSON(hour)]]
                try await belfry.schedule(["params": ["hours": add]], at: start + .seconds(hour * 3600))
            }
            // It changes nothing, and still becomes a version.
            try await belfry.schedule(["params": ["hours": [1, 2, 3, 4, 5]]], at: start + .seconds(5 * 3600))
            try await belfry.withReplica { replica in
                try await belfry.restart {
                    for server in [belfry, replica] { server.clock.advance(by: .seconds(86_400)) }
                }
                try await replica.settle()
                try await belfry.settle()
            }
            #expect(try await belfry.versionNumbers() == [6, 5, 4, 3, 2, 1])
            #expect(try await belfry.master.get("/config/versions/5")["params"] == ["hours": [1, 2, 3, 4, 5]])
        }
    }

    @Test func aChangeIsCheckedWhenItIsScheduled() async throws {
        try await InProcessServer.run { belfry in
            try await belfry.setConfig(["params": ["n": "text"]])
            let later: JSON = "2100-01-01T00:00:00Z"
            let rules: JSON = ["banner": [["percent": 10, "value": true]]]
            let cases: [(JSON, Int, String)] = [
                (["params": ["a": 1]], 107, "at must"),
                (["params": ["a": 1], "at": "2100-01-01T00:00:00"], 107, "zone"),
                (["params": ["a": 1], "at": "2001-01-01T00:00:00Z"], 107, "has passed"),
                (["at": later], 107, "needs params"),
                (["at": later, "parms": ["a": 1]], 107, "parms"),
                (["at": later, "rules": rules], 107, "no such parameter"),
                (["at": later, "params": ["a": 1], "ifVersion": 7], 137, "version 1"),
                (.object(Self.increment.merging(["at": later])), 141, ""),
            ]
            for (body, code, cause) in cases {
                let reply = try await belfry.master.post("/config/scheduled", body)
                #expect(reply.code == code && (cause.isEmpty || reply.error.contains(cause)), "\(body): \(reply)")
            }
            #expect(try await belfry.scheduledChanges() == [])

            // One change may build on another that is due before it.
            let soon = belfry.clock.now + .seconds(3600)
            try await belfry.schedule(["params": ["banner": false]], at: soon)
            let reply = try await belfry.master.post("/config/scheduled", ["at": JSON(date: soon), "rules": rules])
            #expect(reply.status == 201, "\(reply)")
            try await belfry.advance(seconds: 3600)
            #expect(try await belfry.master.get("/config/versions/3")["rules"] == rules)
        }
    }

    @Test func aChangeThatCannotBeAppliedIsListedWithTheCauseAndCanBeResumed() async throws {
        try await InProcessServer.run { belfry in
            try await belfry.setConfig(["params": ["n": 1]])
            let at = belfry.clock.now + .seconds(3600)
            let id = try await belfry.schedule(Self.increment, at: at)
            try await belfry.schedule(["params": ["stale": true], "ifVersion": 1], at: at)
            try await belfry.schedule(["params": ["later": true]], at: at)
            try await belfry.setConfig(["params": ["n": "text"]])
            try await belfry.advance(seconds: 3600)
            let failed = try await belfry.scheduledChanges()
            #expect(failed.map { $0["state"] } == ["failed", "failed"])
            #expect(failed.map { $0["error"]?["code"] } == [141, 137])
            #expect(try await belfry.master.get("/config/versions/3")["params"] == ["n": "text", "later": true])

            try await belfry.setConfig(["params": ["n": 5]])
            #expect(try await belfry.master.post("/config/scheduled/\(id)/resume").status == 200)
            try await belfry.settle()
            #expect(try await belfry.master.get("/config/versions/5")["params"]?["n"] == 6)
            #expect(try await belfry.scheduledChanges().count == 1)
        }
    }

    @Test(arguments: [false, true])
    func aBeforeSaveThatIsDownIsAskedAgainForFiveMinutes(recovers: Bool) async throws {
        let hook = Hook()
        let listener = try Listener(host: "127.0.0.1", port: 0)
        let server = try Server(listener: listener, limits: Limits(), responder: hook)
        defer { Task { await server.stop(timeout: .zero) } }
        try await InProcessServer.run { belfry in
            let url = "http://127.0.0.1:\(listener.port)/"
            try await belfry.master.post(
                "/hooks/triggers", ["className": "@Config", "triggerName": "beforeSave", "url": .string(url)])
            try await belfry.schedule(["params": ["sale": true]], at: belfry.clock.now)
            try await waitUntil("a second try") { hook.calls.current >= 2 }
            #expect(try await belfry.scheduledChanges().first?["state"] == "waiting")
            if recovers {
                hook.status.withLock { $0 = 200 }
                try await belfry.settle()
                #expect(try await belfry.versionNumbers() == [1])
            } else {
                belfry.clock.advance(by: .seconds(300))
                try await belfry.settle()
                let error = try await belfry.scheduledChanges().first?["error"]
                #expect(error?["code"] == 141 && error?["error"]?.string?.contains("502") == true)
            }
        }
    }

    @Test func theNameOfAnAPIKeyIsTheAuthor() async throws {
        let keys: JSON = [["name": "release-bot", "key": "the-key-of-the-release-bot", "scopes": ["config"]]]
        try await InProcessServer.run(settings: ["apiKeys": keys]) { belfry in
            let bot = belfry.client.with(["X-Parse-Master-Key": "the-key-of-the-release-bot"])
            let reply = try await bot.post(
                "/config/scheduled", ["at": .string(belfry.clock.now.iso), "params": ["a": 1]])
            #expect(reply.status == 201, "\(reply)")
            try await belfry.settle()
            #expect(try await belfry.master.get("/config/versions/1")["author"] == "release-bot")
        }
    }
}

/// A webhook that answers every call with one status.
private struct Hook: Responder {
    let commonHeaders: [Header] = []
    let status = Locked(502)
    let calls = Locked(0)

    func answer(_ request: Request) -> Answer {
        calls.withLock { $0 += 1 }
        return .ready(Response(status: status.current))
    }
}
