import Config
import FrontDoor
import ParseAPI
import Runtime
import ServiceCatalog

/// The executable `belfry-config`, which runs the config service alone.
@main
enum ConfigServer {
    static func main() async {
        let command = Command(
            "belfry-config", summary: "Serves the app's config and its versions.", options: SettingOptions.all
        ) { arguments in
            let settings = try Settings(try SettingSources(arguments))
            try await ServiceHost(settings).run(
                openingStores: { try await RestoredPushPauser().openStores(for: settings) },
                services: { server, stores in
                    let config = try await Service.config(server: server, stores: stores)
                    return [.frontDoor(for: [config], server: server, stores: stores)]
                })
        }
        await command.runAndExit(Array(CommandLine.arguments.dropFirst()))
    }
}
