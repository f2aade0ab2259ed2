import ParseModel
import Platform
import ServiceKit

/// Follows a push: progress goes to standard error, and the final report to standard output.
struct PushWatch {
    private static let barWidth = 30

    let id: String
    let client: APIClient

    /// Throws if the push failed, was cancelled, or had devices but reached none.
    func follow(untilScheduled: Bool) async throws {
        var (report, shown) = (try await client.call("/push/\(id)").json, "")
        var lastLoggedAt = ContinuousClock.now
        while report["state"] == "running" || report["state"] == "paused"
            || (report["state"] == "scheduled" && !untilScheduled)
        {
            if Terminal.isInteractive {
                Terminal.notice("\r\u{1B}[K" + Self.progress(report), terminator: "")
            } else if ContinuousClock.now - lastLoggedAt > .seconds(1), Self.progress(report) != shown {
                (shown, lastLoggedAt) = (Self.progress(report), .now)
                Terminal.notice(shown)
            }
            try await Task.sleep(for: .milliseconds(100))
            report = try await client.call("/push/\(id)").json
        }
        if report["state"] != "scheduled" {
            Terminal.notice((Terminal.isInteractive ? "\r\u{1B}[K" : "") + Self.progress(report))
        }
        Terminal.output(report.indentedText())
        try Self.check(report)
    }

    private static func progress(_ report: JSON) -> String {
        let (targeted, pending) = (report["targeted"]?.int ?? 0, report["pending"]?.int ?? 0)
        let share = targeted > 0 ? Double(targeted - pending) / Double(targeted) : report["planning"] == true ? 0 : 1
        let filled = Int(min(max(share, 0), 1) * Double(barWidth))
        let bar = String(repeating: "#", count: filled) + String(repeating: "-", count: barWidth - filled)
        let note = report["state"] == "paused" ? "paused" : report["delay"]?.string?.withoutControlCharacters
        return
            "[\(bar)] \(report["sent"] ?? 0) sent, \(report["failed"] ?? 0) failed, of \(targeted)\(report["planning"] == true ? "+" : "")"
            + (note.map { "  \($0.prefix(60))" } ?? "")
    }

    private static func check(_ report: JSON) throws {
        switch report["state"] {
        case "failed": throw Command.Failure(report["error"]?.string ?? "The push failed.")
        case "cancelled": throw Command.Failure("The push was cancelled.")
        case "finished" where report["targeted"] == 0: Terminal.notice("No device matched.")
        case "finished" where report["sent"] == 0:
            throw Command.Failure("No device was reached. The report gives the reasons.")
        default: break
        }
    }
}
