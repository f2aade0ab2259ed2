import APITestSupport
import Foundation
import ParseCore
import Testing

/// The OpenAPI document as it is served.
struct OpenAPITests {
    @Test(arguments: ["/parse", "/api/v1", "/"])
    func theFileIsServedWithoutAKeyAndNamesTheMountPoint(mountPath: String) async throws {
        try await InProcessServer.run(settings: ["mountPath": .string(mountPath)]) { belfry in
            let reply = try await belfry.bare.get(Self.path("/openapi.json", under: mountPath))
            #expect(reply.status == 200 && reply.headers["content-type"]?.hasPrefix("application/json") == true)
            #expect(reply["openapi"] == "3.1.0")
            #expect(reply["servers"] == [["url": .string(mountPath)]])
            #expect(try await belfry.bare.get("/elsewhere/openapi.json").status != 200)

            let keyless = try #require(reply["paths"]?.object).filter {
                let security = $0.value["get"]?["security"]
                return security == [] || security?.array?.contains([:]) == true
            }
            let scripts = ["/push/web.js", "/push/web-worker.js"]
            #expect(keyless.keys == ["/health", "/healthz", "/readyz"] + scripts + ["/openapi.json"])
            for (path, item) in keyless {
                let server = item["servers"]?.array?.first?["url"]?.string ?? mountPath
                #expect(try await belfry.bare.get(Self.path(path, under: server)).status == 200, "\(path)")
            }
        }
    }

    private static func path(_ path: String, under server: String) -> String { server == "/" ? path : server + path }
}
