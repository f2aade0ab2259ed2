import Analytics
import Config
import FrontDoor
import Push
import ServiceKit
import Storage

extension Command {
    static let serve = Command("belfry serve", summary: "Runs every service on one port.", options: Settings.options) {
        arguments in
        let settings = try Settings(try SettingSources(arguments))
        let pushSettings = try PushSettings(settings)
        try await Host(settings).run { try await allServices(settings, pushSettings, stores: $0) }
    }

    static func allServices(_ settings: Settings, _ push: PushSettings, stores: Stores) async throws -> [Service] {
        try await [
            .push(push, stores: stores), .config(settings, stores: stores),
            .analytics(AnalyticsSettings(settings), stores: stores),
        ]
        .behindFrontDoor(settings: settings, storage: stores.push)
    }
}
