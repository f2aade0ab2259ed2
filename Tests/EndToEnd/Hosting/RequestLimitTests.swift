import ParseModel
import Testing

struct RequestLimitTests {
    @Test func eachDefaultLimitTakesWhatFitsAndNamesItselfPastThat() async throws {
        try await Deployment.run { belfry in
            let (master, path) = (belfry.master, "/installations/\(try await belfry.install(device(1)))")
            try await check("jsonDepth", fits: 64, past: [65, 400]) { depth in
                try await master.put(path, ["deep": (1..<depth).reduce(1) { inner, _ in [inner] }])
            }
            try await check("channels", fits: 10_000, past: [10_001, 50_000]) {
                try await master.put(path, ["channels": list($0) { JSON($0 % 10) }])
            }
            try await check("installationBytes", fits: 130_000, past: [131_072, 1_000_000]) {
                try await master.put(path, ["channels": [], "note": .string(filler($0))])
            }
            try await master.put(path, ["note": .deletion])
            let columns = try #require(try await master.get("/schemas/_Installation")["fields"]?.object?.count)
            try await check("columns", fits: 1000 - columns, past: [1001 - columns, 5000]) { count in
                try await master.put(path, .object(JSONObject((0..<count).map { ("f\($0)", 1) })))
            }
            try await check("batchItems", fits: 1000, past: [1001, 5000]) {
                try await master.batch(.init(repeating: ("GET", "/serverInfo", .null), count: $0))
            }
            try await check("queryClauses", fits: 1000, past: [1001, 5000]) {
                try await master.findInstallations(["where": ["$or": list($0) { ["badge": JSON($0)] }]])
            }
            try await check("inValues", fits: 100_000, past: [100_001]) {
                try await master.findInstallations(["where": ["badge": ["$in": list($0) { JSON($0 % 10) }]]])
            }
            try await check("urlBytes", fits: 262_000, past: [262_144, 310_000]) {
                try await master.get("/installations?comment=\(filler($0))")
            }
        }
    }

    @Test func aBodyIsLimitedHoweverItIsSent() async throws {
        try await Deployment.run(settings: ["limits": ["bodyBytes": 50_000]]) { belfry in
            func padded(_ size: Int) -> String { "{}" + String(repeating: " ", count: size - 2) }
            let path = "/installations/\(try await belfry.install(device(1)))"
            try await check("bodyBytes", fits: 50_000, past: [50_001, 300_000], status: 413) {
                try await belfry.client.send("PUT", path, body: Array(padded($0).utf8))
            }
            try await check("bodyBytes", fits: 50_000, past: [50_001, 20_000_000], status: 413) {
                let packed = try await belfry.workspace.gzipped(padded($0))
                return try await belfry.client.with(["Content-Encoding": "gzip"]).send("PUT", path, body: packed)
            }
            try await belfry.rawSave(["Transfer-Encoding: chunked"], body: "10000\r\n\(padded(0x10000))\r\n0\r\n\r\n")
                .expectRefusal(116, status: 413)
            try await belfry.rawSave(["Content-Length: 999999999999"], body: "").expectRefusal(116, status: 413)
        }
    }

    @Test(arguments: ["GET /", "POST /parse/installations HTTP/1.1\r\nHost: test\r\nContent-Length: 9999999\r\n\r\n"])
    func aDrippingClientIsCutOff(start: String) async throws {
        try await Deployment.run(settings: ["limits": ["requestSeconds": 1]]) { belfry in
            let connection = try HeldConnection(port: belfry.port)
            connection.send(start)
            try await waitUntil("the server to hang up") { !connection.send("x") }
            #expect(try await belfry.bare.get("/readyz").status == 200)
        }
    }

    private func check(_ limit: String, fits: Int, past: [Int], status: Int = 400, _ send: (Int) async throws -> Reply)
        async throws
    {
        let accepted = try await send(fits)
        #expect(accepted.status == 200, "\(limit): \(accepted)")
        for size in past {
            let reply = try await send(size)
            #expect(reply.status == status && reply.code == 116 && reply.error.contains(limit), "\(size): \(reply)")
        }
    }

    private func list(_ count: Int, _ element: (Int) -> JSON) -> JSON { .array((0..<count).map(element)) }

    private func filler(_ count: Int) -> String { String(repeating: "x", count: count) }
}
