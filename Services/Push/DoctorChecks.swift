import ParseCore
import Runtime
import TimeZones

// What `belfry doctor` says about the push service.
extension PushSettings {
    /// Without the system's zones, every device would count as being in UTC.
    package static var timeZoneFinding: Finding {
        Zone(name: "Asia/Tokyo") != nil
            ? Finding(.ok, "Time zones are known.")
            : Finding(.error, "No time zone is known, so local-time pushes go at UTC. Install tzdata.")
    }

    /// What can be told about the credentials without contacting anyone.
    package func credentialFindings(at now: Timestamp) -> [Finding] {
        guard !gateways.isEmpty else {
            let text =
                "There are no gateway credentials, so every push is refused. "
                + "Set push.ios or push.android (or push.web or push.expo)."
            return [Finding(.warning, text)]
        }
        var findings = gateways.configurations.flatMap { $0.credentialFindings(at: now) }
        if gateways.servesOnlyBrowsers {
            findings.append(
                Finding(.ok, "Only browsers get pushes. For apps, set push.ios, push.android or push.expo."))
        }
        if !gateways.unusedKeys.isEmpty {
            let names = gateways.unusedKeys.joined(separator: ", ")
            findings.append(Finding(.warning, "The credentials have keys that Belfry does not use: \(names)."))
        }
        return findings
    }

    /// Asks each provider whether it takes the credentials, with a request that can reach no device.
    package func connectionFindings(clock: WallClock) async throws -> [Finding] {
        var findings: [Finding] = []
        for configuration in gateways.configurations {
            findings += try await configuration.connectionFindings(clock: clock)
        }
        return findings
    }
}
