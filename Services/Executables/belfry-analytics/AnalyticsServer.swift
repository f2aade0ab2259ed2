import Analytics
import Config
import FrontDoor
import ParseAPI
import ParseCore
import Push
import Runtime
import ServiceCatalog
import Storage

/// The executable `belfry-analytics`, which runs the analytics service alone.
@main
enum AnalyticsServer {
    static func main() async {
        let summary = "Takes the app's events, and reports on them."
        let command = Command("belfry-analytics", summary: summary, options: SettingOptions.all) { arguments in
            let settings = try Settings(try SettingSources(arguments))
            let analyticsSettings = try AnalyticsSettings(settings)
            try await ServiceHost(settings).run(
                openingStores: { try await RestoredPushPauser().openStores(for: settings) },
                services: { server, stores in
                    let services = [
                        Service.analytics(analyticsSettings, stores: stores),
                        privacy(stores: stores, limits: settings.limits),
                    ]
                    return [.frontDoor(for: services, server: server, stores: stores)]
                })
        }
        await command.runAndExit(Array(CommandLine.arguments.dropFirst()))
    }

    /// This executable also serves `/privacy`, which is all that it needs `Push` and `Config` for.
    private static func privacy(stores: Stores, limits: Limits) -> Service {
        let push = PushPersonalData(storage: stores.push)
        let analytics = AnalyticsPersonalData(storage: stores.analytics)
        return .privacy(registry: stores.push, limits: limits) {
            [push, try await ConfigPersonalData(storage: stores.config), analytics]
        }
    }
}
