import ParseModel
import Testing

/// Cases that need config, events or hooks, which Belfry does not serve.
private let unserved = ["config.", "events.", "hooks.", "auth.server_info", "batch.other_routes_are_reachable"]

@Test(arguments: [["belfry", "serve"], ["belfry-push"]])
func conformanceSuitePasses(command: [String]) async throws {
    try await Deployment.run(command: command) { belfry in
        let options = [
            "--url", "http://127.0.0.1:\(belfry.port)/parse", "--app-id", "app", "--master-key", "the-master-key",
            "--read-only-key", "the-read-only-key",
        ]
        let suite = try ChildProcess(
            ["python3", "\(Workspace.testsFolder)/Conformance/run.py"] + options + unserved.flatMap { ["--skip", $0] },
            in: belfry.workspace.folder)
        let status = try await suite.waitForExit(seconds: 600)
        let failures = suite.output.split(separator: "\n").filter { !$0.hasPrefix("ok") }.joined(separator: "\n")
        #expect(status == 0, "\(failures)\(suite.errorOutput)")
        #expect(try await belfry.mock.stats()["accepted"]?.int ?? 0 > 0)
    }
}
