import AllServices
import AppData
import Console
import FrontDoor
import ParseAPI
import ParseCore
import Platform
import Runtime
import ServiceCatalog
import Simulator

extension Command {
    static let dev = Command(
        "belfry dev", summary: "Runs everything on loopback, with simulated gateways and sample data.",
        options: [
            .setting("port", .number, "port to listen on; 0 picks a free one (1337)"),
            .setting("database", .path, "folder for the data and the throwaway keys (belfry-dev)"),
            .setting("appId", .text, "application id (dev)"),
            .setting("masterKey", .text, "master key (dev-master)"),
            .setting("webhookKey", .text, "sent to every webhook as X-Parse-Webhook-Key"),
            .setting("logLevel", .text, "error, warn, info or debug (info)"),
        ]
    ) { arguments in
        // Variables are ignored, so that those of a real deployment cannot point it at real data.
        var sources = try SettingSources(arguments) { _ in nil }
        sources.addDefaults([
            "appId": "dev", "masterKey": .string(Keys.devMasterKey), "readOnlyMasterKey": "dev-read-only",
            "database": "belfry-dev", "appData": true, "allowClientClassCreation": true, "verifyUserEmails": true,
            "liveQuery": ["classNames": [".*"]],
        ])
        let settings = try Settings(sources)
        guard let folder = settings.database.folder else {
            throw UsageError("--database must be a folder for belfry dev.")
        }
        let host = try ServiceHost(settings)
        try Files.createFolder(folder)
        var credentials = try SimulatorCredentials(folder: "\(folder)/simulator")
        credentials.coversEveryApp = true
        let simulator = try Simulator(credentials: credentials) { delivery in
            Terminal.output("\(delivery.shownGateway) → \(delivery.shownToken)…  \(delivery.shownPayload)")
        }
        sources.addDefaults(["push": simulator.pushSettings, "publicServerURL": .string(host.url)])
        let mailbox = SimulatedMailbox()
        let services = try AllServices(try Settings(sources), isDev: true) { mail in
            mailbox.add(mail)
            Terminal.output("Mail → \(mail.recipient.withoutControlCharacters)  \(mail.subject): \(mail.link)")
        }

        try await host.run(
            openingStores: { try await RestoredPushPauser().openStores(for: settings) },
            services: { try await services.build(server: $0, stores: $1) + [.inbox(of: simulator, mailbox: mailbox)] },
            whenReady: {
                let client = try APIClient(url: host.url, keys: settings.keys)
                try await SampleDevices.register(through: client, mountPath: settings.mountPath)
                try await SampleHistory.record(through: client, until: WallClock.system.now)
                Terminal.output(welcome(to: host, keys: settings.keys))
            })
        await simulator.stop()
    }

    private static func welcome(to host: ServiceHost, keys: Keys) -> String {
        let url = host.url
        let headers = "-H 'X-Parse-Application-Id: \(keys.appId)' -H 'X-Parse-Master-Key: \(keys.masterKey)'"
        return """

            Belfry is running with simulated gateways: no push leaves this computer, and no mail is sent.
            Its devices named sample-… and its events with the dimension sample are made up.

              Console        \(host.consoleURL)
              Server URL     \(url)
              App id         \(keys.appId)
              Master key     \(keys.masterKey)
              Read-only key  \(keys.readOnlyMasterKey ?? "none")
              Inbox          GET \(url)/simulator/inbox

            Paste this into another terminal, and the push arrives here:

              curl \(url)/push \(headers) -H 'Content-Type: application/json' -d '{"channels":["news"],"data":{"alert":"Hello from Belfry","badge":"Increment"}}'

            """
    }
}

extension Delivery {
    fileprivate var shownGateway: String {
        switch gateway {
        case .apns: "APNs"
        case .fcm: "FCM "
        case .web: "Web "
        case .expo: "Expo"
        }
    }

    fileprivate var shownToken: String {
        String((token.after("ExponentPushToken[") ?? token).prefix(8)).withoutControlCharacters
    }

    /// What the app would see, without FCM's envelope and the token in it.
    fileprivate var shownPayload: String {
        guard gateway == .fcm, let message = payload["message"]?.object else { return payload.text }
        let text =
            message["android"]?["data"]?["data"]?.string ?? JSON.object(message.filter { $0.key != "token" }).text
        return text.withoutControlCharacters
    }
}
