import ParseModel
import Testing

/// `belfry serve` passes every case, and each service alone those that are its own.
@Test(arguments: [
    (["belfry", "serve"], []),
    (
        ["belfry-push"],
        [
            "--skip", "config.", "--skip", "auth.server_info", "--skip", "events.", "--skip",
            "batch.other_routes_are_reachable",
        ]
    ),
    (["belfry-config"], ["-k", "config."]), (["belfry-analytics"], ["-k", "events."]),
])
func conformanceSuitePasses(command: [String], selection: [String]) async throws {
    try await Deployment.run(command: command) { belfry in
        let options = [
            "--url", "http://127.0.0.1:\(belfry.port)/parse", "--app-id", "app", "--master-key", "the-master-key",
            "--read-only-key", "the-read-only-key",
        ]
        let suite = try ChildProcess(
            ["python3", "\(Workspace.testsFolder)/Conformance/run.py"] + options + selection,
            in: belfry.workspace.folder)
        let status = try await suite.waitForExit(seconds: 600)
        let failures = suite.output.split(separator: "\n").filter { !$0.hasPrefix("ok") }.joined(separator: "\n")
        #expect(status == 0, "\(failures)\(suite.errorOutput)")
        #expect(suite.output.contains(/\n[1-9]\d* passed, 0 failed/))
    }
}
