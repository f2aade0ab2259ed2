import APITestSupport
import Foundation
import ParseCore
import Platform
import Testing

@Suite struct ImportCommandTests {
    private static let samples = ["_Installation", "_SCHEMA", "_GlobalConfig", "_Audience"].map {
        "\(Workspace.testsFolder)/Unit/Transfer/Samples/\($0).json"
    }

    @Test func aRunningServerServesAndPushesToWhatIsImported() async throws {
        try await Deployment.run { belfry in
            let run = try await belfry.importing(Self.samples)
            #expect(run.output.hasPrefix("5 rows read, 0 merged, 0 rejected") && run.errorOutput.contains("[####"))
            let expected = try JSON(
                parsing: try Files.read("\(Workspace.testsFolder)/Unit/Transfer/Samples/installations-rest.json"))
            #expect(try await belfry.master.get("/installations").json == expected)
            try await waitUntil("the config") {
                try await belfry.client.get("/config")["params"]?["winningNumber"] == 42
            }
            #expect(try await belfry.client.get("/config")["params"]?["apiSecret"] == nil)
            expect(try await belfry.deliver(["audience_id": "slgbXDMKOD"]), has: ["targeted": 1])
            #expect(try await belfry.count(["user": JSON(pointerTo: "Zt71mQw0Bc", in: "_User")]) == 1)
        }
    }

    @Test func catchingUpUndoesNothingThatChangedInBelfry() async throws {
        func export(day: Int, value: Int, ids: [String]) -> String {
            let schema: JSON = [
                "_id": "_Installation", "gone": "string", "level": "number",
                "_metadata": [
                    "class_permissions": ["get": ["*": true], "find": ["u\(value)": true]],
                    "indexes": ["l": ["level": 1]],
                ],
            ]
            let time: JSON = "2024-01-0\(day)T00:00:00Z"
            let rows: [JSON] = ids.map {
                ["objectId": .string($0), "deviceType": "ios", "level": JSON(value), "updatedAt": time]
            }
            let config: JSON = [
                "params": .object(JSONObject(["edited", "removed", "untouched"].map { ($0, JSON(value)) }))
            ]
            return ([schema, config, ["objectId": "fans", "query": "{}", "updatedAt": time]] + rows).map(\.text).joined(
                separator: "\n")
        }
        try await Deployment.run { belfry in
            let master = belfry.master
            try await belfry.importing([
                try belfry.workspace.write(export(day: 1, value: 1, ids: ["saved", "deleted", "idle"]), to: "first")
            ])
            try await master.put("/installations/saved", ["level": 7])
            try await master.delete("/installations/deleted")
            try await master.delete("/push_audiences/fans")
            try await master.put("/config", ["params": ["edited": 7, "removed": ["__op": "Delete"]]])
            let schema = try await master.put(
                "/schemas/_Installation", ["fields": ["gone": ["__op": "Delete"]], "classLevelPermissions": [:]]
            ).json
            #expect(schema["indexes"] == ["l": ["level": 1]])

            let second = try belfry.workspace.write(
                export(day: 2, value: 2, ids: ["saved", "deleted", "idle", "late"]), to: "second")
            let run = try await belfry.importing([second])
            #expect(
                run.output.contains("1 new, 1 updated, 1 unchanged")
                    && run.output.contains("deleted in Belfry since: 2"))
            #expect(run.errorOutput.contains(#""edited" has been changed in Belfry"#))
            #expect(try await belfry.importing([second]).output.contains("Config: unchanged"))
            #expect(try await belfry.count(["level": 2]) == 2)
            #expect(try await belfry.installation("saved")["level"] == 7)
            #expect(try await master.get("/schemas/_Installation").json == schema)
            expect(
                try await master.get("/config/versions/3").json,
                has: [
                    "params": ["edited": 7, "untouched": 2], "author": "belfry import",
                    "message": "Imported from second",
                ])

            #expect(try await belfry.importing(["--restore", second]).output.contains("2 new"))
            try await master.delete("/purge/_Installation")
            #expect(try await belfry.importing([second]).output.contains("4 new"))
        }
    }

    /// The rows come through a pipe that stays open, so the import cannot end before it is killed.
    @Test(arguments: [false, true])
    func aKilledImportIsSimplyRunAgain(hasData: Bool) async throws {
        let workspace = try await Workspace()
        func belfry(_ words: String...) async throws -> ChildProcess { try await workspace.run(["belfry"] + words) }
        let rows = (0..<4000).map { number in
            let times: JSONObject = [
                "objectId": "row\(number)", "updatedAt": .string(Timestamp(milliseconds: Int64(number)).iso),
            ]
            return number == 1500 ? "broken" : device(number % 3900, times).text
        }
        try workspace.write(rows.joined(separator: "\n"), to: "rows")
        if hasData { #expect(try await belfry("import", try workspace.write("[]", to: "none")).exitStatus == 0) }
        try #require(mkfifo("\(workspace.folder)/pipe", 0o600) == 0)
        let feeder = try ChildProcess(["sh", "-c", "exec >pipe; cat rows; exec sleep 600"], in: workspace.folder)
        let killed = try workspace.start(["belfry", "import", "pipe"])
        try await waitUntil("some rows to be stored") { killed.errorOutput.contains("line 1501: rejected") }
        killed.send(signal: SIGKILL)
        #expect(try await killed.waitForExit() == 128 + SIGKILL)
        feeder.send(signal: SIGKILL)

        let again = try await belfry("import", "rows")
        #expect(again.exitStatus == 1 && again.output.contains(" 0 unchanged") != hasData, "\(again.output)")
        _ = try await belfry("import", "rows", "--database", "unbroken")
        let exported = try await belfry("export").output
        #expect(try await belfry("export", "--database", "unbroken").output == exported)
        #expect(exported.utf8.count { $0 == 0x0A } == 3900)
    }

    @Test func devicesAreSavedDuringAnImport() async throws {
        try await Deployment.run { belfry in
            let rows = JSON.array((0..<6000).map { device($0) })
            let run = try belfry.workspace.start([
                "belfry", "import", "--config", "settings.json", try belfry.workspace.write(rows.text, to: "rows"),
            ])
            var saved = 0
            repeat {
                try await belfry.install(device(10_000 + saved))
                saved += 1
            } while run.exitStatus == nil
            #expect(try await belfry.count() == 6000 + saved && run.exitStatus == 0)
        }
    }

    @Test func wrongCallsAndMissingDataAreNamed() async throws {
        let workspace = try await Workspace()
        let cases: [([String], Int32, String)] = [
            (["import"], 2, "Name the files"), (["import", "absent"], 1, "Cannot read absent"),
            (["import", "."], 1, "None of the files can be imported"),
            (["export"], 1, "holds no data"), (["export", "--format", "mongo"], 2, "--output"),
            (["export", "--format", "xml"], 2, "jsonl, mongo or csv"),
            (["export", "--format", "csv"], 2, "the one class that --class names"),
            (["backup"], 2, "Name a new folder"), (["backup", "copy"], 1, "holds no data"),
        ]
        for (words, status, cause) in cases {
            let run = try await workspace.run(["belfry"] + words)
            #expect(run.exitStatus == status && run.errorOutput.contains(cause), "\(words): \(run.errorOutput)")
        }
        #expect(!["belfry-data", "copy"].contains { Files.exists("\(workspace.folder)/\($0)") })

        _ = try await workspace.run(["belfry", "import"] + Self.samples)
        let taken = try workspace.write("mine", to: "taken")
        #expect(try await workspace.run(["belfry", "export", "--output", taken]).exitStatus == 1)
        #expect(try Files.read(taken) == Array("mine".utf8))
    }
}
