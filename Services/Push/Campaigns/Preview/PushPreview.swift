import AnalyticsModel
import ParseCore
import Storage

/// What a push would do, worked out without sending or storing anything.
struct PushPreview {
    /// One device of the audience, with what the policy and the template need to know of it.
    private struct Device: Sendable {
        let recipient: Recipient
        let sends: [CountedSend]
        let withoutTemplateValue: TemplatePreview.Device?
    }

    /// Reads the devices with these keys, which are in ascending order.
    private typealias DeviceReader = @Sendable ([Int64], any ObjectTables) throws -> [Device]

    private static let usersPerLookUp = 1000

    let push: ValidatedPush
    let sample: SamplePreview
    let context: PushContext

    /// The reply of `POST /push/preview`.
    func json() async throws -> JSON {
        let unknownColumns = try await context.storage.read { [push] tables in
            try push.parsedConstraints.unknownColumns(in: .installation, schema: tables.schemas.schema(of:))
        }
        let sampleJSON = try await sample.json(of: push, context: context)
        let storedPolicy = try await context.storage.read { try $0.policy.find() }
        var policy = PolicyPreview(try SendingPolicy(stored: storedPolicy), of: push.request, createdAt: push.createdAt)
        let template = TemplatePreview(push: push, event: sample.event)
        let unknownEvents = try await context.behaviours.unknownEvents(in: push.parsedConstraints)
        var audience = AudienceSummary(of: push, gateways: context.gateways)
        let appData = context.server.classStorages?.appData
        var missingValue = 0
        var uncounted: [TemplatePreview.Device] = []
        try await forEachDevice(readBy: Self.reader(template: template, needsSends: policy.needsSends)) { device in
            audience.count(device.recipient)
            policy.count(device.recipient, sends: device.sends)
            guard let lacking = device.withoutTemplateValue else { return }
            uncounted.append(lacking)
            guard uncounted.count == Self.usersPerLookUp else { return }
            missingValue += try await template.countWithoutValue(exchange(&uncounted, with: []), usersIn: appData)
        }
        missingValue += try await template.countWithoutValue(uncounted, usersIn: appData)

        var json: JSONObject = [
            "targeted": JSON(audience.total), "byDeviceType": JSON(counts: audience.byDeviceType),
            "byLocale": JSON(counts: audience.byTranslation), "payloads": payloads,
            "unknownColumns": .array(unknownColumns.map(JSON.string)),
            "unknownEvents": .array(unknownEvents.map(JSON.string)),
        ]
        json["localTime"] = audience.localTime?.json
        json["policy"] = policy.json
        json["template"] = template.json(missingValue: missingValue)
        json["sample"] = sampleJSON
        var warnings = warnings(about: audience, unknownColumns: unknownColumns)
        let schema = try await context.storage.read { try $0.schemas.schema(of: .installation) }
        let userSchema = try await appData?.read { try $0.schemas.schema(of: .user) }
        warnings += template.warnings(missingValue: missingValue, schema: schema, userSchema: userSchema)
        warnings += unknownEvents.map {
            "The where names the event \($0.quoted), which nobody has sent. Check its spelling."
        }
        let goal = try await GoalPreview(of: push.request, audienceSize: audience.total, context: context)
        json = json.merging(goal.fields)
        warnings += goal.warnings
        if let experiment = push.request.experiment {
            let sampleSize =
                if let ofGoal = goal.sampleSize { ofGoal } else {
                    SampleSize(baseline: try await context.storage.read { try Rate(ofRecentOpensIn: $0) })
                }
            let preview = ExperimentPreview(
                experiment: experiment, audienceSize: audience.total - goal.heldOut, sampleSize: sampleSize,
                hasGoal: push.request.goal != nil)
            json = json.merging(preview.fields)
            warnings += preview.warnings
        }
        json["warnings"] = .array(warnings.map(JSON.string))
        return .object(json)
    }

    private func warnings(about audience: AudienceSummary, unknownColumns: [String]) -> [String] {
        var warnings = audience.total == 0 ? ["No device matches."] : []
        for column in unknownColumns {
            warnings.append("The where names the column \(column.quoted), which does not exist. Check its spelling.")
        }
        warnings += audience.localTime?.warnings ?? []
        for (deviceType, count) in audience.withoutCredentials.sorted(by: { $0.key < $1.key }) {
            warnings.append("\(count) \(deviceType) devices have no credentials in the settings, and will fail.")
        }
        // If no device matches yet, the message is checked in the two usual formats.
        let formats = audience.total == 0 ? [.apns, .fcmAndroid] : audience.formats
        for arm in push.request.arms {
            warnings += variantPreview(of: arm).warnings(for: formats).map { $0.prefixed(with: arm) }
        }
        return warnings
    }

    private var payloads: JSON {
        guard push.request.experiment != nil else { return variantPreview(of: nil).payloads }
        return .object(JSONObject(Arm.allCases.map { ($0.name, variantPreview(of: $0).payloads) }))
    }

    private func variantPreview(of arm: Arm?) -> VariantPreview {
        VariantPreview(
            variant: push.request.variant(arm), createdAt: push.createdAt, webOptions: push.gatewaySettings.webOptions)
    }

    private static func reader(template: TemplatePreview, needsSends: Bool) -> DeviceReader {
        { keys, tables in
            let recipients = try tables.installations.recipients(keys: keys)
            let sends = needsSends ? try tables.countedSends.find(keys: keys) : [:]
            let lacking = try template.devicesWithoutValue(among: recipients, in: tables.installations)
            return recipients.map {
                Device(recipient: $0, sends: sends[$0.key] ?? [], withoutTemplateValue: lacking[$0.key])
            }
        }
    }

    private func forEachDevice(readBy read: @escaping DeviceReader, _ visit: (Device) async throws -> Void) async throws
    {
        if let source = push.sourceCampaignKey {
            return try await forEachDevice(reachedBy: source, readBy: read, visit)
        }
        let search = context.search()
        let filter = try await search.filter(for: push.parsedConstraints)
        let deduplicator = TokenDeduplicator(
            filter: filter, lastKey: .max, request: push.request, gateways: context.gateways)
        try await search.forEach(
            of: .installation, matching: filter,
            loading: { keys, tables in
                try read(try deduplicator.withoutDuplicates(keys, in: tables), tables)
            }, visit)
    }

    /// Visits the audience of a follow-up, which is the devices that the earlier campaign was sent to.
    private func forEachDevice(
        reachedBy campaign: Int64, readBy read: @escaping DeviceReader, _ visit: (Device) async throws -> Void
    ) async throws {
        var cursor: Int64 = 0
        while true {
            try Task.checkCancellation()
            let page = try await context.storage.read { [cursor] tables in
                let chunks = try tables.chunks.page(campaign: campaign, after: cursor, limit: 4)
                let keys = chunks.flatMap(\.records).filter { $0.state == .sent }.map(\.installation).sorted()
                return (devices: try read(keys, tables), lastChunk: chunks.last?.id)
            }
            guard let lastChunk = page.lastChunk else { return }
            for device in page.devices { try await visit(device) }
            cursor = lastChunk
        }
    }
}
