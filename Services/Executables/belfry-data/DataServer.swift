import AppData
import FrontDoor
import ParseAPI
import Runtime
import ServiceCatalog

/// The executable `belfry-data`, which runs the data service alone.
@main
enum DataServer {
    static func main() async {
        let command = Command(
            "belfry-data", summary: "Serves the app's own classes, users and files.", options: SettingOptions.all
        ) { arguments in
            let settings = try Settings(try SettingSources(arguments))
            let dataSettings = try AppDataSettings(settings)
            try await ServiceHost(settings).run(
                openingStores: { try await RestoredPushPauser().openStores(for: settings) },
                services: { server, stores in
                    let appData = try Service.appData(dataSettings, server: server, stores: stores)
                    return [.frontDoor(for: [appData], server: server, stores: stores)]
                })
        }
        await command.runAndExit(Array(CommandLine.arguments.dropFirst()))
    }
}
