import ParseModel
import Testing

@Suite struct ClientConnectionTests {
    private static let keys = "X-Parse-Application-Id: app\r\nX-Parse-Master-Key: the-master-key\r\n"

    @Test func requestsOnOneConnectionAreAnsweredInOrder() async throws {
        try await Deployment.run { belfry in
            let body = device(1).text
            let requests = [
                "POST /parse/installations HTTP/1.1\r\n\(Self.keys)Content-Length: \(body.utf8.count)\r\n\r\n\(body)",
                "HEAD /healthz HTTP/1.1\r\n\r\n",
                "GET /parse/installations?limit=0&count=1 HTTP/1.1\r\n\(Self.keys)Connection: close\r\n\r\n",
            ]
            let reply = try await belfry.bare.send(raw: Array(requests.joined().utf8))
            let rest = String(decoding: reply.body, as: UTF8.self)
            #expect(reply.status == 201 && rest.ranges(of: "HTTP/1.1 200 OK").count == 2)
            #expect(rest.hasSuffix(#"{"results":[],"count":1}"#) && !rest.contains(#""status":"ok""#))
        }
    }

    @Test func aReplyLargerThanTheSocketTakesArrivesWholeOrIsDroppedQuietly() async throws {
        try await Deployment.run { belfry in
            try await belfry.seed(0..<200) { _ in ["notes": .string(String(repeating: "x", count: 50_000))] }
            do {
                let impatient = try HeldConnection(port: belfry.port)
                impatient.send("GET /parse/installations?limit=200 HTTP/1.1\r\n\(Self.keys)\r\n")
                try await impatient.receive("200 OK")
            }
            #expect(try await belfry.master.get("/installations", ["limit": 200])["results"]?.array?.count == 200)
        }
    }

    @Test func whatIsFarPastALimitStillGetsItsRefusal() async throws {
        try await Deployment.run { belfry in
            let longURL = try await belfry.master.get("/installations?where=" + String(repeating: "a", count: 10 << 20))
            #expect(longURL.code == 116 && longURL.error.contains("urlBytes"))
            let longBody = try await belfry.client.send(
                "POST", "/installations", body: [UInt8](repeating: 32, count: 60 << 20))
            #expect(
                longBody.status == 413 && longBody.code == 116 && longBody.headers["access-control-allow-origin"] == "*"
            )
        }
    }

    @Test func aConnectionPastTheLimitWaitsForItsTurn() async throws {
        try await Deployment.run(settings: ["limits": ["connections": 8]]) { belfry in
            var held = try (0..<8).map { _ in try HeldConnection(port: belfry.port) }
            let late = try HeldConnection(port: belfry.port)
            late.send("GET /healthz HTTP/1.1\r\n\r\n")
            held.removeAll()
            try await late.receive(#"{"status":"ok"}"#)
        }
    }
}
