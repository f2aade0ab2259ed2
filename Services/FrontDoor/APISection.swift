import ParseCore
import Storage

/// The parts of the API that are Belfry's. They decide where a request is forwarded to, and a path that
/// lies in none belongs to the data service or to the upstream.
enum APISection: Sendable {
    case installations, push, config, analytics, privacy
    /// One device's events, whose path lies among the installations'.
    case deviceEvents
    /// The list of all classes' schemas.
    case schemaList
    /// The routes that span all services.
    case frontDoor

    /// Matches paths as loosely as Parse Server's router does. A spelling that Belfry missed would be forwarded, and
    /// would write to the upstream's old copy of a class.
    ///
    /// - Parameter path: The segments after the mount point.
    init?(path: [String]) {
        let subject = path.dropFirst().first
        switch path.first?.lowercased() {
        case "installations" where path.count == 3 && path[2].lowercased() == "events": self = .deviceEvents
        case "installations": self = .installations
        case "push", "push_audiences", "automations": self = .push
        case "config", "ofrep": self = .config
        case "events", "analytics": self = .analytics
        case "privacy": self = .privacy
        case "batch", "serverinfo", "health", "openapi.json", "simulator", "import": self = .frontDoor
        case "schemas" where subject == nil: self = .schemaList
        case "classes", "schemas", "purge", "aggregate":
            guard let parseClass = subject.flatMap(ParseClass.builtIn(named:)) else { return nil }
            self = parseClass == .installation ? .installations : .push
        case "hooks" where subject?.lowercased() == "triggers":
            guard path.count == 2 || Self.isOwnClass(path[2]) else { return nil }
            self = .frontDoor
        default: return nil
        }
    }

    /// Whether the class, and so any trigger on it, belongs to Belfry and not to the upstream.
    static func isOwnClass(_ className: String) -> Bool {
        TriggerClass(named: className)?.isAppData == false || ParseClass.builtIn(named: className) != nil
    }
}
