import AllServices
import Console
import FrontDoor
import ParseAPI
import Runtime
import ServiceCatalog

extension Command {
    static let serve = Command(
        "belfry serve", summary: "Runs every service on one port, or forwards to those that run elsewhere.",
        options: [RestoredPushPauser.pauseOption] + SettingOptions.all
    ) { arguments in
        let settings = try Settings(try SettingSources(arguments))
        let services = try AllServices(settings)
        let restoreSafety = try RestoredPushPauser(arguments)
        let host = try ServiceHost(settings)
        try await host.run(
            openingStores: { try await restoreSafety.openStores(for: settings) },
            services: services.build,
            whenReady: { Log.info("The console is at \(host.consoleURL)") })
    }
}
