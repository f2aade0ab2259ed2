import ParseModel
import Testing

/// Cases that need hooks, which Belfry does not serve.
private let unserved = ["hooks.", "auth.server_info"]

@Test(arguments: [
    (["belfry", "serve"], []),
    (["belfry-push"], ["--skip", "config.", "--skip", "events.", "--skip", "batch.other_routes_are_reachable"]),
    (["belfry-config"], ["-k", "config."]), (["belfry-analytics"], ["-k", "events."]),
])
func conformanceSuitePasses(command: [String], selection: [String]) async throws {
    try await Deployment.run(command: command) { belfry in
        let options = [
            "--url", "http://127.0.0.1:\(belfry.port)/parse", "--app-id", "app", "--master-key", "the-master-key",
            "--read-only-key", "the-read-only-key",
        ]
        let suite = try ChildProcess(
            ["python3", "\(Workspace.testsFolder)/Conformance/run.py"] + options + selection
                + unserved.flatMap { ["--skip", $0] },
            in: belfry.workspace.folder)
        let status = try await suite.waitForExit(seconds: 600)
        let failures = suite.output.split(separator: "\n").filter { !$0.hasPrefix("ok") }.joined(separator: "\n")
        #expect(status == 0, "\(failures)\(suite.errorOutput)")
        #expect(suite.output.contains(/\n[1-9]\d* passed, 0 failed/))
    }
}
