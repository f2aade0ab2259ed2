import AppData
import HTTP
import ParseAPI
import ParseCore
import Platform
import Push
import Runtime
import ServiceCatalog
import Storage

extension Command {
    static let doctor = Command(
        "belfry doctor", summary: "Checks the settings, the database, the credentials and the libraries.",
        options: [
            Option("connect", .toggle, "also ask each gateway, and the mail server, whether it takes the credentials")
        ]
            + SettingOptions.all
    ) { arguments in
        let clock = WallClock.system
        var findings = libraryFindings
        do {
            let sources = try SettingSources(arguments)
            findings += sources.warnings.map { Finding(.warning, $0) }
            let settings = try Settings(sources)
            findings += settingsFindings(settings) + [await databaseFinding(settings.database)]
            let push = try PushSettings(settings)
            findings += push.credentialFindings(at: clock.now)
            let connects = try arguments["connect"]?.flag() == true
            if connects { findings += try await push.connectionFindings(clock: clock) }
            if settings.appData != nil {
                findings.append(await (try AppDataSettings(settings)).mailFinding(connects: connects))
            }
        } catch {
            findings.append(Finding(.error, "\(error)"))
        }
        Terminal.output(table(findings.map { ($0.severity.rawValue, $0.text) }))
        let errorCount = findings.count { $0.severity == .error }
        guard errorCount == 0 else { throw Failure(errorCount == 1 ? "Found a fault." : "Found \(errorCount) faults.") }
    }

    private static var libraryFindings: [Finding] {
        [
            Curl.speaksHTTP2
                ? Finding(.ok, "libcurl \(Curl.version) speaks HTTP/2.")
                : Finding(
                    .error,
                    "libcurl \(Curl.version) lacks HTTP/2, which APNs needs. Install one that is built with nghttp2."),
            PushSettings.timeZoneFinding,
        ]
    }

    private static func settingsFindings(_ settings: Settings) -> [Finding] {
        var findings = [
            Finding(.ok, "The settings are valid: \(settings.origin(port: settings.port))\(settings.mountPath).")
        ]
        if settings.keys.masterKey.utf8.count < 16 {
            findings.append(Finding(.warning, "masterKey is short enough to guess. `belfry init` makes a strong one."))
        }
        if let path = try? settings.sources["config"]?.path(), Files.isReadableByAll(path) {
            findings.append(Finding(.warning, "Every user of this machine can read \(path). Run: chmod 600 \(path)"))
        }
        return findings
    }

    private static func folderError(_ folder: String) -> Finding? {
        let nearest = sequence(first: folder, next: Files.folder(of:)).first(where: Files.exists) ?? "."
        guard Files.isWritableFolder(nearest) else {
            return Finding(
                .error,
                "\(nearest) is not a folder that this user can write to. Mend that, or set database to one that is.")
        }
        if let free = Files.freeSpace(at: nearest), free < 100 << 20 {
            return Finding(.error, "Only \(free >> 20) MB are free for \(folder). Make room, or move the folder.")
        }
        return nil
    }

    /// Opens the database only if it exists already, so that the check creates nothing.
    private static func databaseFinding(_ location: DataLocation) async -> Finding {
        if let finding = location.folder.flatMap(folderError) { return finding }
        do {
            try location.checkForDamage()
            guard try location.holdsData() else {
                return Finding(.ok, "The database in \(location) will be made at the first start.")
            }
            return try await Stores.using(location) { stores in
                let count = try await stores.push.read { try $0.objects(.installation).count() }
                let version = try await stores.config.read { try $0.newestNumber() }
                return Finding(
                    .ok,
                    "The database in \(location) opens, with \(count) installations and the config at version \(version)."
                )
            }
        } catch {
            let advice = location.folder == nil ? " Check that the server runs, and the URL." : ""
            return Finding(.error, "\(error)\(advice)")
        }
    }
}
