import FrontDoor
import Push
import ServiceKit

extension Command {
    static let serve = Command("belfry serve", summary: "Runs every service on one port.", options: Settings.options) {
        arguments in
        let settings = try Settings(try SettingSources(arguments))
        let pushSettings = try PushSettings(settings)
        try await Host(settings).run {
            try [.push(pushSettings, storage: $0)].behindFrontDoor(settings: settings, storage: $0)
        }
    }
}
