import ParseCore
import Storage

/// Checks a new push against the rules of the gateways that its devices use, and of no others.
///
/// The push is refused if it breaks a gateway's rules for every device. It is also refused if it has a value that
/// cannot be read, and any device would therefore get it without that value. Otherwise it is sent, and the devices for
/// which it breaks a rule fail with that rule as their reason.
struct PayloadCheck {
    /// What is wrong with one message in each format.
    private struct FormatErrors {
        /// The formats in which it cannot be sent at all.
        var blocking: [PayloadFormat: String] = [:]
        /// The formats in which it would be sent without a value that cannot be read.
        var unreadable: [PayloadFormat: String] = [:]

        func blockAll(of formats: Set<PayloadFormat>) -> Bool { formats.allSatisfy { blocking[$0] != nil } }

        /// Why the push is refused if its devices get these formats, or nil if it is accepted.
        func refusalReason(for formats: Set<PayloadFormat>) -> String? {
            let ordered = PayloadFormat.allCases.filter(formats.contains)
            if blockAll(of: formats) { return ordered.first.flatMap { blocking[$0] } }
            return ordered.compactMap { unreadable[$0] }.first
        }

        /// Whether finding devices with other formats could no longer change that.
        func areDecided(by formats: Set<PayloadFormat>) -> Bool {
            unreadable.isEmpty ? !blockAll(of: formats) : formats.contains { unreadable[$0] != nil }
        }
    }

    /// A body up to this size cannot make a payload that is too large, so most pushes need no payload built here.
    private static let safeBodyBytes = 1024
    private static let pageSize = 256
    /// The sender is waiting, so after this long the devices that were found stand for the whole audience.
    private static let maxSearchDuration = Duration.seconds(2)

    let push: ValidatedPush
    let context: PushContext

    func run() async throws {
        guard !push.gatewaySettings.isEmpty else {
            throw ParseError.invalidPush(
                "There are no gateway credentials. Set push.ios or push.android (or push.web or push.expo), "
                    + "or try `belfry dev`.")
        }
        // A launch's message was accepted together with its experiment.
        if case .launchGroup = push.request.audience { return }
        for arm in push.request.arms {
            let errors = formatErrors(in: push.request.variant(arm))
            guard !errors.blocking.isEmpty || !errors.unreadable.isEmpty else { continue }
            // Any device can name another gateway in its `pushType`. Only FCM is assumed without finding one that does.
            let possible = possibleFormats(withPushTypes: [.fcm, .expo, .web])
            let likely = possibleFormats(withPushTypes: [.fcm])
            var formats = likely.isEmpty ? possible : likely
            if !errors.blockAll(of: possible) {
                let found = try await formatsInAudience(until: errors.areDecided)
                if !found.isEmpty { formats = found }
            }
            if let reason = errors.refusalReason(for: formats) {
                throw ParseError.invalidPush(reason.prefixed(with: arm))
            }
        }
    }

    private func formatErrors(in variant: Variant) -> FormatErrors {
        let message = variant.message
        let isSmall = JSON.object(variant.body).bytes.count <= Self.safeBodyBytes
        var errors = FormatErrors()
        for format in PayloadFormat.allCases {
            let error = message.headerError(in: format) ?? (isSmall ? nil : message.sizeError(in: format))
            errors.blocking[format] = error?.message
            errors.unreadable[format] = message.unreadableValue(in: format)
        }
        return errors
    }

    /// The formats that the credentials and the `where` itself allow, whichever devices exist.
    private func possibleFormats(withPushTypes others: [DeviceType]) -> Set<PayloadFormat> {
        let constraints = push.parsedConstraints
        var types = Set(DeviceType.allCases)
        for clause in constraints.filter(answers: constraints.subqueries.map { _ in [] }).conjuncts {
            guard case .field(let path, .oneOf(let wanted), _) = clause, path.description == "deviceType" else {
                continue
            }
            let named = wanted.values.compactMap { $0.string.flatMap(DeviceType.init(name:)) }
            if !named.isEmpty { types.formIntersection(named) }
        }
        let settings = push.gatewaySettings
        let formats = types.flatMap { type in ([type] + others).compactMap { settings.format(for: type, pushType: $0) }
        }
        return Set(formats)
    }

    /// The formats of the matching devices. It is empty if none matches now, or if only the upstream could tell.
    private func formatsInAudience(until isEnough: (Set<PayloadFormat>) -> Bool) async throws -> Set<PayloadFormat> {
        guard push.parsedConstraints.externalQueries.isEmpty else { return [] }
        let settings = push.gatewaySettings
        let filter = try await context.search().filter(for: push.parsedConstraints)
        var scan = try await context.storage.read { try KeyScan(.installation, matching: filter, in: $0) }
        var formats: Set<PayloadFormat> = []
        let deadline = ContinuousClock.now + Self.maxSearchDuration
        while !scan.isFinished, !isEnough(formats), ContinuousClock.now < deadline {
            try Task.checkCancellation()
            let page = try await context.storage.read { [scan] tables in
                var scan = scan
                let keys = try scan.nextKeys(in: tables, limit: Self.pageSize)
                return (scan: scan, recipients: try tables.installations.recipients(keys: keys))
            }
            scan = page.scan
            formats.formUnion(page.recipients.compactMap { settings.format(for: $0) })
        }
        return formats
    }
}
