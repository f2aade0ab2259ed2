import Cryptography
import ParseAPI
import ParseCore
import Platform
import Runtime

extension Command {
    static let initialize = Command(
        "belfry init", summary: "Writes a settings file with fresh keys.",
        options: [
            .setting("config", .path, "the file to write (belfry.json)"),
            .setting("appId", .text, "the application id that your apps already use (a new one)"),
            .setting("appData", .toggle, "also hold the app's own classes, users and files (it asks at a terminal)"),
        ]
    ) { arguments in
        let path = try arguments["config"]?.path() ?? "belfry.json"
        guard !Files.exists(path) else {
            throw Failure("\(path) already exists, and is left as it is. Name another with --config.")
        }
        let holdsAppData = try arguments["appData"]?.flag() ?? asksForAppData()
        var settings: JSONObject = [
            "appId": .string(try arguments["appId"]?.text() ?? randomKey(bytes: 12)),
            "masterKey": .string(randomKey(bytes: 24)),
            "readOnlyMasterKey": .string(randomKey(bytes: 24)),
            "port": 1337, "database": "belfry-data", "push": ["web": ["vapidDetails": try newVapidDetails()]],
        ]
        if holdsAppData { settings["appData"] = true }
        let text = JSON.object(settings).indentedText() + "\n"
        try Files.writePrivate(Array(text.utf8), to: path, replacing: false)
        Terminal.output(
            """
            Wrote \(path), readable by you alone. It holds the app id, the master keys and keys for Web Push. Next:

            1. Put your gateway credentials under "push", for example:
                 "ios": {"token": {"key": "AuthKey.p8", "keyId": "…", "teamId": "…"},
                         "topic": "com.example.app", "production": true},
                 "android": {"firebaseServiceAccount": "service-account.json"}
               For browsers, set "subject" under "web" to your mailto: address. Without a web site, remove "web".
            2. Check them:  belfry doctor --config \(path)
            3. Start:       belfry serve --config \(path)
            4. Open the console at http://127.0.0.1:1337/console, and sign in with the masterKey.
            """)
        if holdsAppData { Terminal.output(#"For password resets, also set "mail" and "publicServerURL"."#) }
    }

    /// Without a terminal the answer is no, so that a script opens no sign-up by accident.
    private static func asksForAppData() -> Bool {
        let question = "Should Belfry also hold your app's objects, users and files, with no Parse Server? [y/N] "
        return ["y", "yes"].contains(Terminal.ask(question)?.trimmed.lowercased())
    }

    private static func newVapidDetails() throws -> JSON {
        let pair = try P256.KeyPair()
        return [
            "subject": "", "publicKey": .string(pair.publicKey.base64URL),
            "privateKey": .string(pair.privateKey.base64URL),
        ]
    }

    private static func randomKey(bytes: Int) -> String { [UInt8](randomCount: bytes).hex }
}
