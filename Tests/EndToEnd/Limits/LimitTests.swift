import APITestSupport
import Foundation
import ParseCore
import Platform
import TestSupport
import Testing

/// Tries each limit just under and far over, on a server whose memory is capped.
struct LimitTests {
    private static let defaults = Dictionary(
        uniqueKeysWithValues: Mirror(reflecting: Limits()).children.map { ($0.label ?? "", $0.value as? Int) })
    /// A limit whose default takes a minute or many clients to reach is lowered, unless this is set.
    private static let keepsDefaults = ProcessInfo.processInfo.environment["BELFRY_TEST_DEFAULT_LIMITS"] != nil

    @Test func everyLimitHasARowAndIsInTheManual() throws {
        #expect(Set(LimitRow.settings.map(\.name)).symmetricDifference(Self.defaults.keys) == [])
        let manual = try String(contentsOfFile: "\(Workspace.testsFolder)/../docs/settings.md", encoding: .utf8)
        #expect(Self.defaults.keys.filter { !manual.contains("`\($0)`") } == [])
    }

    @Test(.enabled(if: keepsDefaults, "It takes 80 seconds."))
    func anIdleConnectionIsKeptFor75Seconds() async throws {
        try await Deployment.run { belfry in
            let clients = try belfry.hold(2, sending: "GET /healthz HTTP/1.1\r\nHost: test\r\n\r\n")
            for client in clients { try await client.receive("200 OK") }
            try await Task.sleep(for: .seconds(70))
            clients[0].send("GET /nowhere HTTP/1.1\r\nHost: test\r\n\r\n")
            try await clients[0].receive("404 Not Found")
            try await Task.sleep(for: .seconds(10))
            #expect(try belfry.clientCount() == 1)
        }
    }

    @Test(arguments: LimitRow.settings + LimitRow.fixed)
    func aLimitTakesWhatFitsAndNamesItselfPastThat(row: LimitRow) async throws {
        let lowered = Self.keepsDefaults ? nil : row.lowered
        let limit = try #require(row.fixedAt ?? lowered ?? Self.defaults[row.name] ?? nil)
        var limits = row.otherLimits
        limits[row.name] = lowered.map { JSON($0) }
        let settings = row.otherSettings.merging(["limits": .object(limits)])
        func run(on belfry: Deployment, peer: Peer?) async throws {
            try await belfry.capMemory()
            let mention = row.fixedAt.map(String.init) ?? "limits.\(row.name)"
            try await row.trial(LimitTrial(belfry: belfry, standIn: peer, limit: limit, mention: mention))
            #expect(try await belfry.bare.get("/readyz").status == 200)
        }
        if let peer = row.peer {
            try await Deployment.withPeer(asUpstream: peer == .upstream, settings: settings) {
                try await run(on: $0, peer: $1)
            }
        } else {
            try await Deployment.run(settings: settings) { try await run(on: $0, peer: nil) }
        }
    }
}

struct LimitRow: Sendable, CustomTestStringConvertible {
    enum PeerRole { case upstream, webhook }

    let name: String
    /// For a limit that is not a setting.
    var fixedAt: Int?
    var lowered: Int?
    var otherLimits: JSONObject = [:]
    var otherSettings: JSONObject = [:]
    var peer: PeerRole?
    let trial: @Sendable (LimitTrial) async throws -> Void

    var testDescription: String { name }
}

/// What the test of one limit has to work with.
struct LimitTrial: Sendable {
    let belfry: Deployment
    let standIn: Peer?
    let limit: Int
    /// What a refusal must say.
    let mention: String

    var master: Client { belfry.master }
    var peer: Peer { get throws { try #require(standIn) } }
    /// For a limit on time. It leaves a busy machine some room.
    var secondsThatFit: Int { limit - 3 }

    /// Sends what is at the limit, or `slack` under it, then what is one past it, and then `far`.
    func expectEdge(
        slack: Int = 0, far: Int, status: Int = 400, code: Int = 116, _ send: (Int) async throws -> Reply
    ) async throws {
        let fitting = try await send(limit - slack)
        #expect((200...201).contains(fitting.status), "\(fitting)")
        for size in [limit + 1, far] { expectRefusal(try await send(size), status: status, code: code) }
    }

    func expectRefusal(_ reply: Reply, status: Int = 400, code: Int = 116) {
        #expect(reply.status == status && reply.code == code && reply.error.contains(mention), "\(reply)")
    }

    func expectLastItemRefused(_ reply: Reply) {
        let error = reply.json.array?.last?["error"]
        #expect(error?["code"] == 116 && error?["error"]?.string?.contains(mention) == true, "\(error ?? .null)")
    }

    func save(_ fields: JSONObject) async throws -> Reply { try await master.post("/installations", device(1, fields)) }

    /// Makes `/functions/hook` call the peer.
    func addFunction() async throws {
        try await master.post("/hooks/functions", ["functionName": "hook", "url": "\(try peer.origin)/hook"])
    }

    /// Has the peer answer calls to `path` just in time, and then never.
    func expectTimeLimit(on path: String, status: Int, code: Int) async throws {
        try await peer.script("/", ["seconds": JSON(secondsThatFit)], "hang")
        #expect(try await belfry.client.post(path).status == 200)
        expectRefusal(try await belfry.client.post(path), status: status, code: code)
    }

    /// Fills every place with a call to `path` that the peer leaves hanging.
    func expectCapOnCalls(to path: String) async throws {
        try await peer.script("/", "hang")
        var waiting: [HeldConnection] = []
        while waiting.count < limit {
            waiting += try belfry.hold(min(100, limit - waiting.count), sending: belfry.client.request("POST", path))
            _ = try await peer.waitForCalls(to: "/", count: waiting.count)
        }
        for reply in try await belfry.client.postAtOnce(100, to: path, body: []) {
            expectRefusal(reply, status: 503, code: 100)
        }
        try await belfry.expectPhonesToBeServed()
        withExtendedLifetime(waiting) {}
    }
}
