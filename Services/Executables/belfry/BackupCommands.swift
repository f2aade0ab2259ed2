import FrontDoor
import ParseAPI
import Platform
import Runtime
import Storage

/// These copy the whole database, and need no keys and no running server.
extension Command {
    static let backup = Command(
        "belfry backup", summary: "Copies live data to a new folder that --database opens.", operand: "DIR",
        options: dataOptions
    ) { arguments in
        guard let target = arguments.operands.first, !target.isEmpty else {
            throw UsageError("Name a new folder for the backup.")
        }
        let source = try database(arguments)
        let bar = ProgressBar()
        let paused = try Backup(of: source, to: target).run { bar.show($1, $0) }
        bar.finish(1, "copied")
        Terminal.output("\(target) holds a backup of \(source). Unfinished pushes, which are paused in it: \(paused).")
        Terminal.output("Any automations and scheduled config changes are paused in it too.")
    }

    static let copy = Command(
        "belfry copy", summary: "Copies everything into another, empty database. Stop the servers first.",
        options: [Option("to", .path, "a postgres:// URL, or a folder")] + dataOptions
    ) { arguments in
        guard let setting = arguments["to"] else { throw UsageError("Name the database to copy to with --to.") }
        let source = try database(arguments)
        let target = try Settings.database(setting)
        let bar = ProgressBar()
        let rows = try await DatabaseCopy(of: source, to: target).run(
            onRestore: { Terminal.notice(RestoredPushPauser.warning(pausedPushes: $0)) },
            onRestoredSchedule: { Terminal.notice(RestoredPushPauser.warning(pausedChanges: $0)) },
            progress: { bar.show($1, $0) })
        bar.finish(1, "copied")
        Terminal.output(
            "Copied \(rows) rows from \(source) to \(target). Serve only the new one: both hold the unfinished pushes.")
    }
}
