import APITestSupport
import Foundation
import ParseCore
import TestSupport
import Testing

/// Config experiments and scheduled changes across processes, crashes and restores.
struct ConfigReplicaTests {
    @Test(arguments: [false, true])
    func withTwoReplicasTheGuardMakesOneVersionThatNoHookCanRefuse(isSplit: Bool) async throws {
        try await Deployment.withPeer(asUpstream: false) { belfry, receiver in
            var replicas = [try await Replica("belfry-config", of: belfry)]
            if isSplit {
                replicas.append(try await Replica("belfry-config", of: belfry))
                replicas.append(try await Replica("belfry-analytics", of: belfry))
                try belfry.configure(settings: [
                    "configUrl": "http://127.0.0.1:\(replicas[1].port)",
                    "analyticsUrl": "http://127.0.0.1:\(replicas[2].port)",
                ])
                try await belfry.restart()
            }
            try await belfry.seed(0..<200)
            try await belfry.setConfig(["params": ["checkout": "classic"]])
            let id = try await belfry.startExperiment()
            try await receiver.script("/before", ["body": ["error": "The config is frozen."]])
            try await belfry.setTrigger("@Config", "beforeSave", url: "\(receiver.origin)/before")
            try await belfry.setTrigger("@Config", "afterSave", url: "\(receiver.origin)/after")
            #expect(try await belfry.master.post("/config/experiments/\(id)/ship").error == "The config is frozen.")

            let treated = try await belfry.readCheckout(as: 0..<200)
            try await belfry.waitForDevices(200, in: id)
            let phone = Client(
                port: replicas[0].port, prefix: "/parse",
                headers: belfry.asDevice("device-\(try #require(treated.first))").headers)
            try await waitUntil("the new value") { try await phone.params() == ["checkout": "one-tap"] }
            try await belfry.record("Crash", from: treated)
            try await waitUntil("the old value") { try await phone.params() == ["checkout": "classic"] }
            try await waitUntil("the old value at the other") {
                try await belfry.readCheckout(as: treated.prefix(1)) == []
            }

            let call = try await receiver.waitForCalls(to: "/after", count: 1).first?["body"]
            expect(call?["object"], has: ["version": 3, "author": "belfry guard"])
            expect(call?["experiment"], has: ["objectId": .string(id), "state": "rolledBack"])
            #expect(try await receiver.calls(to: "/before").count == 1)
            #expect(try await belfry.versionNumbers() == [3, 2, 1])
            expect(try await belfry.configExperiment(id), has: ["state": "rolledBack", "endVersion": 3])
            withExtendedLifetime(replicas) {}
        }
    }

    @Test func whatCameDueWhileTheConfigServiceWasDeadIsDoneOnce() async throws {
        try await Deployment.run { belfry in
            try await belfry.seed(0..<200)
            try await belfry.setConfig(["params": ["checkout": "classic", "n": 0]])
            let id = try await belfry.startExperiment()
            let treated = try await belfry.readCheckout(as: 0..<200)
            try await belfry.waitForDevices(200, in: id)
            try await belfry.schedule(
                ["params": ["n": ["__op": "Increment", "amount": 1]]], at: .now + .seconds(86_400))
            let analytics = try await Replica("belfry-analytics", of: belfry)
            try await belfry.stop(signal: SIGKILL)
            let crashes: [JSON] = treated.map { ["name": "Crash", "installationId": "device-\($0)"] }
            #expect(try await analytics.master.post("/events", ["events": .array(crashes)]).status == 200)
            try belfry.database.run("UPDATE config_schedule SET due_at = 1", in: "config")

            try await belfry.start()
            try await belfry.restart(signal: SIGKILL)
            try await waitUntil("both versions") { try await belfry.versionNumbers().count >= 4 }
            try await belfry.restart(signal: SIGKILL)
            #expect(try await belfry.versionNumbers() == [4, 3, 2, 1])
            #expect(try await belfry.client.params() == ["checkout": "classic", "n": 1])
            let report = try await belfry.configExperiment(id)
            #expect(report["state"] == "rolledBack" && report.total("guarded") == treated.count)
        }
    }

    @Test func aScheduledChangeGoesThroughTheWebhooks() async throws {
        try await Deployment.withPeer(asUpstream: false) { belfry, receiver in
            try await receiver.script("/before", ["body": ["error": "Not today."]], ["body": [:]])
            try await belfry.setTrigger("@Config", "beforeSave", url: "\(receiver.origin)/before")
            try await belfry.setTrigger("@Config", "afterSave", url: "\(receiver.origin)/after")
            let id = try await belfry.schedule(["params": ["sale": true]], at: .now)
            let error = try await eventually("the refusal") { try await belfry.scheduledChanges().first?["error"] }
            #expect(error == ["code": 141, "error": "Not today."])
            #expect(try await belfry.versionNumbers() == [])

            try await belfry.master.post("/config/scheduled/\(id)/resume")
            let call = try await receiver.waitForCalls(to: "/after", count: 1).first?["body"]
            expect(call, has: ["scheduledChange": .string(id), "master": true, "headers": [:]])
            expect(call?["object"], has: ["version": 1, "params": ["sale": true]])
        }
    }

    @Test func anImportLeavesAnExperimentAloneAndAnExportLeavesItOut() async throws {
        try await Deployment.run { belfry in
            func importConfig(_ params: JSON) async throws {
                let file = try belfry.workspace.write(JSON.object(["params": params]).text, to: "config.json")
                let run = try await belfry.workspace.run(["belfry", "import", "--config", "settings.json", file])
                try #require(run.exitStatus == 0, "\(run.errorOutput)")
            }
            try await importConfig(["checkout": "classic"])
            let id = try await belfry.startExperiment()
            try await importConfig(["checkout": "imported", "more": 2])
            let newest = try await belfry.master.get("/config/versions/3")
            #expect(newest["params"] == ["checkout": "classic", "more": 2])
            #expect(newest["experiments"]?["checkout"]?["objectId"]?.string == id)
            expect(try await belfry.configExperiment(id), has: ["state": "running"])

            let export = try await belfry.workspace.run(["belfry", "export", "--config", "settings.json"])
            #expect(export.output.contains("classic") && !export.output.contains("one-tap"))
        }
    }

    enum Restore {
        case backup, copiedFiles, dump
    }

    @Test(arguments: [Restore.backup, .copiedFiles] + (TestDatabase.isPostgres ? [.dump] : []))
    func aRestorePausesScheduledChangesAndLeavesExperimentsRunning(restore: Restore) async throws {
        try await Deployment.run { belfry in
            try await belfry.seed(0..<2)
            try await belfry.setConfig(["params": ["checkout": "classic"]])
            let experiment = try await belfry.startExperiment()
            let change = try await belfry.schedule(["params": ["sale": true]], at: .now + .seconds(86_400))
            // The stop stores this read.
            try await belfry.readCheckout(as: [0])
            try await belfry.stop()
            try belfry.database.run("UPDATE config_schedule SET due_at = 1", in: "config")
            try await perform(restore, on: belfry)
            try await belfry.start()

            #expect(try await belfry.scheduledChanges().map { $0["state"] } == ["paused"])
            #expect(try await belfry.configExperiment(experiment).total("devices") == 1)
            try await belfry.readCheckout(as: [1])
            try await belfry.waitForDevices(2, in: experiment)
            #expect(try await belfry.versionNumbers() == [2, 1])
            try await belfry.master.post("/config/scheduled/\(change)/resume")
            try await waitUntil("the change") { try await belfry.client.params()?["sale"] == true }
        }
    }

    private func perform(_ restore: Restore, on belfry: Deployment) async throws {
        switch restore {
        case .backup:
            let backup = try belfry.workspace.start(["belfry", "backup", "copy", "--config", "settings.json"])
            try #require(try await backup.waitForExit() == 0, "\(backup.errorOutput)")
            try belfry.configure(settings: ["database": "copy"])
        case .copiedFiles:
            let first = try await Replica("belfry", of: belfry, options: ["serve", "--pause-unfinished"])
            #expect(first.process.errorOutput.contains("Scheduled changes, which are now paused: 1"))
        case .dump:
            let folder = belfry.workspace.folder
            let dump = try ChildProcess(
                ["pg_dump", "--clean", "--file", "dump.sql", belfry.database.setting], in: folder)
            try #require(try await dump.waitForExit() == 0, "\(dump.errorOutput)")
            try belfry.database.restore(from: "\(folder)/dump.sql")
        }
    }
}
