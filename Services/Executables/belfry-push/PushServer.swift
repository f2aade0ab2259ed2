import FrontDoor
import ParseAPI
import Push
import Runtime
import ServiceCatalog

/// The executable `belfry-push`, which runs the push service alone.
@main
enum PushServer {
    static func main() async {
        let summary = "Runs the installation registry and sends pushes."
        let options = [RestoredPushPauser.pauseOption] + SettingOptions.all
        let command = Command("belfry-push", summary: summary, options: options) { arguments in
            let settings = try Settings(try SettingSources(arguments))
            let pushSettings = try PushSettings(settings)
            let restoreSafety = try RestoredPushPauser(arguments)
            try await ServiceHost(settings).run(
                openingStores: { try await restoreSafety.openStores(for: settings) },
                services: { server, stores in
                    let push = try Service.push(pushSettings, server: server, stores: stores)
                    return [.frontDoor(for: [push], server: server, stores: stores)]
                })
        }
        await command.runAndExit(Array(CommandLine.arguments.dropFirst()))
    }
}
