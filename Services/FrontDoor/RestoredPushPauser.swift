import ParseAPI
import Runtime
import Storage

/// Pauses unfinished pushes in data that has been restored, since they may have gone out after the copy was made.
/// The same holds for automations and for scheduled changes of the config.
package struct RestoredPushPauser: Sendable {
    /// It is an option and not a setting, since a setting would pause the pushes at every start.
    package static let pauseOption = Option(
        "pauseUnfinished", .toggle,
        "pause unfinished pushes, automations and scheduled config first, as after restoring a copy of the files")

    private static let automationsNotice = "Any automations are paused too, until you resume them."

    private let pausesUnfinishedPushes: Bool

    /// - Parameter arguments: Those of a command that takes `pauseOption`.
    package init(_ arguments: Arguments? = nil) throws(UsageError) {
        pausesUnfinishedPushes = try arguments?[Self.pauseOption.name]?.flag() ?? false
    }

    package static func warning(pausedPushes count: Int) -> String {
        "The database was restored from a dump. Unfinished pushes, which are now paused: \(count). "
            + "They may have gone out since the dump was made, so resume or cancel each. \(automationsNotice)"
    }

    package static func warning(pausedChanges count: Int) -> String {
        "The config is a restored one. Scheduled changes, which are now paused: \(count). Resume or withdraw each. "
            + "Any experiments that were running when it was saved are running again."
    }

    /// Opens the data for a server. A restored PostgreSQL dump is noticed, but a copy of the files needs the option.
    package func openStores(for settings: Settings) async throws -> Stores {
        let stores = try await Stores(settings.database, appData: settings.appData)
        try await stores.push.watchForRestores { Log.warning(Self.warning(pausedPushes: $0)) }
        try await stores.config.watchForRestores { Log.warning(Self.warning(pausedChanges: $0)) }
        if pausesUnfinishedPushes {
            let changes = try await stores.config.pauseSchedule()
            Log.warning(Self.warning(pausedChanges: changes))
            let count = try await stores.push.pauseUnfinishedPushes()
            Log.warning(
                "Unfinished pushes, which are now paused: \(count). Resume or cancel each. \(Self.automationsNotice)")
        }
        return stores
    }
}
