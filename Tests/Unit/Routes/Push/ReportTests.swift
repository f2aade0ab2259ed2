import APITestSupport
import ParseCore
import Testing

/// Previews, reports and lists of pushes.
@Suite struct ReportTests {
    @Test func aPushsRequestIsReadBack() async throws {
        try await InProcessServer.run { belfry in
            try await belfry.seed(0..<10) { _ in [:] }
            let experiment: JSON = ["percent": 40, "a": [:], "b": ["data": ["alert": "B"]]]
            let id = try await belfry.push(["data": ["alert": "A"], "rate": 500, "experiment": experiment])
            let request = try await belfry.readOnly.get("/push/\(id)/request")
            #expect(request["experiment"] == experiment && request["rate"] == 500 && request["launchOf"] == nil)

            try await belfry.master.post("/push/\(id)/launch", ["arm": "b"])
            let launchId = try await belfry.report(id)["experiment"]?["launch"]?["pushId"]?.string ?? ""
            let launch = try await belfry.readOnly.get("/push/\(launchId)/request")
            #expect(launch["data"] == ["alert": "B"] && launch["launchOf"] == .string(id) && launch["_launchOf"] == nil)
            #expect(try await belfry.master.get("/push/missing/request")["code"] == 101)
        }
    }

    @Test func aPreviewCountsAndShowsButSendsNothing() async throws {
        let rows: [JSONObject] = [
            [:], ["localeIdentifier": "de-AT"], ["deviceType": "android"], ["deviceType": "web"],
            ["deviceToken": .null],
        ]
        let push = try InProcessServer.simulator.get().pushSettings.object?.filter { $0.key != "web" }
        try await InProcessServer.run(settings: ["push": .object(try #require(push))]) { belfry in
            try await belfry.seed(0..<rows.count) { rows[$0] }
            let body: JSON = [
                "channels": ["news"], "data": ["alert": "Hi", "alert-de": "Hallo", "badge": "Increment"],
            ]
            let preview = try await belfry.readOnly.post("/push/preview", body).json
            expect(
                preview,
                has: [
                    "targeted": 4, "byDeviceType": ["ios": 2, "android": 1, "web": 1],
                    "byLocale": ["de": 1, "default": 3],
                ])
            expect(preview["payloads"]?["de"]?["apns"], has: ["payload": ["aps": ["alert": "Hallo", "badge": 1]]])
            #expect(preview["warnings"]?.array?.count == 1 && preview["warnings"]?.text.contains("web") == true)
            #expect(try await belfry.master.get("/push")["results"] == [])
            #expect(try await belfry.count(["badge": ["$exists": true]]) == 0)
        }
    }

    @Test func onlyAMasterReadsReportsAndOnlyTheFullKeyPausesOrCancels() async throws {
        try await InProcessServer.run { belfry in
            let row = try await belfry.install(device(1))
            let id = try await belfry.push(["push_time": "2100-01-01T00:00:00Z"])
            for path in [
                "/push", "/push/channels", "/push/\(id)", "/push/\(id)/installations/\(row)",
                "/installations/\(row)/pushes",
            ] {
                #expect(try await belfry.client.get(path).status == 403)
                #expect(try await belfry.readOnly.get(path).status == 200)
            }
            for action in ["cancel", "pause", "resume"] {
                #expect(try await belfry.client.post("/push/\(id)/\(action)").status == 403)
                #expect(try await belfry.readOnly.post("/push/\(id)/\(action)").code == 119)
                #expect(try await belfry.master.post("/push/missing/\(action)").code == 101)
            }
            try await belfry.master.put("/classes/_PushStatus/\(id)", ["title": "Renamed"])
            expect(try await belfry.report(id), has: ["state": "scheduled", "name": "Renamed"])
        }
    }
}
