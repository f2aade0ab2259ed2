import ParseCore
import Storage

/// Turns a chunk's due records into pushes, going by the installations as they are now and by the sending policy, and
/// changes their badges.
///
/// Call `readRecipients`, get what it, `devicesToCount` and `templateNeed` ask for, and then call `pushes`.
struct OutgoingPushBuilder {
    /// When a device is to get the push, by its local time or its arm's time.
    private enum Timing {
        case now(start: Timestamp)
        case later(start: Timestamp)
        case never(reason: String)
    }

    /// How long a device waits whose row another transaction is changing.
    private static let busyRowDelay = Duration.milliseconds(20)

    let campaign: PreparedCampaign
    /// The installations of the records that are due.
    let dueKeys: [Int64]
    /// The most pushes that it will make.
    let maxPushes: Int
    /// The devices whose counted sends it has to know.
    private(set) var devicesToCount: [PolicyGate.Device] = []
    /// Nil unless the push is a template.
    private(set) var templateNeed: TemplateRenderer.Need?
    private let chunkId: Int64
    private let wasLeased: Bool
    /// Whether a device is passed over if its local time came over an hour ago, as in an automation's run.
    private let skipsLateDevices: Bool
    private let now: Timestamp
    /// The positions of the records to deal with.
    private var due: [Int]
    /// One for each of `due`; nil for a device that cannot be sent to.
    private var recipients: [Recipient?] = []
    private var memberships = Memberships()
    private var dueTimes: DueTimeCache
    /// Nil if the policy limits nothing.
    private var policy: PolicyGate?
    private var policyScope = PolicyScope()

    init(for chunk: Chunk, of campaign: PreparedCampaign, limit: Int, skipsLateDevices: Bool, now: Timestamp) {
        let records = chunk.records
        self.campaign = campaign
        chunkId = chunk.id
        wasLeased = chunk.fencingToken > 0
        self.skipsLateDevices = skipsLateDevices
        self.now = now
        due = records.indices.filter { records[$0].isDue(at: now) }
        dueKeys = due.map { records[$0].installation }
        maxPushes = min(due.count, limit)
        dueTimes = DueTimeCache(of: campaign.request)
    }

    /// Returns what else it needs to know of the installations.
    mutating func readRecipients(
        of records: [DeliveryRecord], from installations: InstallationStore, policy: PolicyGate?
    ) throws
        -> [InstallationRows.Need]
    {
        var found = try installations.recipients(keys: dueKeys)[...]
        // Both lists are in the order of their keys.
        recipients = dueKeys.map { found.first?.key == $0 ? found.popFirst() : nil }
        memberships = try installations.behaviourSets.memberships(of: dueKeys, for: campaign.filter)
        if due.count > maxPushes { dropRecordsPastLimit(of: records) }
        self.policy = policy
        if policy != nil { policyScope = PolicyScope(of: campaign.request) }
        findNeedsOfPolicyAndTemplate(in: records)
        let hasBadge = campaign.request.arms.contains { campaign.request.variant($0).message.badge != nil }
        return zip(due, recipients).compactMap { index, recipient in
            let key = records[index].installation
            guard let recipient else { return .existence(key) }
            if hasBadge, badgeChange(for: records[index]) != nil, maySendNow(records[index], to: recipient) {
                return .badge(key)
            }
            return records[index].revision == recipient.revision ? nil : .fields(key)
        }
    }

    /// A record that gets no push is given its final state, or is put off, as until its local time or the end of quiet
    /// hours. Records for which there is no room or no time left stay due.
    mutating func pushes(
        from records: inout [DeliveryRecord], counts: inout DeliveryCounts, rows: inout InstallationRows,
        templates: TemplateRenderer?
    ) throws -> [OutgoingPush] {
        var pushes: [OutgoingPush] = []
        pushes.reserveCapacity(maxPushes)
        for (index, recipient) in zip(due, recipients) {
            let key = records[index].installation
            let wasHeld = records[index].waitsForQuietHours
            if let recipient {
                if policy?.isBusy(key) == true, policyScope.binds(records[index].arm, pushType: recipient.pushType) {
                    records[index].time = now + Self.busyRowDelay
                    continue
                }
                if let push = try push(
                    for: &records[index], at: index, to: recipient, rows: &rows, templates: templates)
                {
                    pushes.append(push)
                }
            } else {
                records[index].settle(.cancelled, reason: rows.exists(key) ? "NoDeviceToken" : "Deleted", at: now)
            }
            // A record that is being sent, or is left to the next lease, is still due.
            if let policy, records[index].handedOverAt != nil, !records[index].isDue(at: now) {
                policy.takeBack(key, chunk: chunkId)
            }
            if records[index].waitsForQuietHours != wasHeld { counts.held += wasHeld ? -1 : 1 }
            counts.countOutcome(of: records[index])
        }
        return pushes
    }

    private mutating func findNeedsOfPolicyAndTemplate(in records: [DeliveryRecord]) {
        let isTemplate = campaign.request.arms.contains { campaign.request.variant($0).message.template != nil }
        let hasCaps = policy?.hasCaps == true && !policyScope.isEmpty
        guard hasCaps || isTemplate else { return }
        var keysToSend: [Int64] = []
        for (index, recipient) in zip(due, recipients) {
            let key = records[index].installation
            let maySend = recipient.map { maySendNow(records[index], to: $0) } ?? false
            if maySend { keysToSend.append(key) }
            if hasCaps, maySend || records[index].handedOverAt != nil,
                policyScope.binds(records[index].arm, pushType: recipient?.pushType)
            {
                devicesToCount.append(PolicyGate.Device(key: key, zoneName: recipient?.timeZone))
            }
        }
        guard isTemplate, !keysToSend.isEmpty else { return }
        templateNeed = TemplateRenderer.Need(
            chunk: chunkId, wasLeased: wasLeased, paths: campaign.request.templatePaths, keys: keysToSend)
    }

    /// Whether its time has come, outside quiet hours. For other devices, nothing more need be read or locked.
    private mutating func maySendNow(_ record: DeliveryRecord, to recipient: Recipient) -> Bool {
        guard case .now = timing(of: record, recipient) else { return false }
        return localPolicy(of: record, recipient)?.quietUntil == nil
    }

    /// Nil if the policy does not bind the record.
    private func localPolicy(of record: DeliveryRecord, _ recipient: Recipient) -> LocalPolicy? {
        policyScope.binds(record.arm, pushType: recipient.pushType) ? policy?.localPolicy(in: recipient.timeZone) : nil
    }

    /// Only the devices that would be sent to now count towards the limit.
    private mutating func dropRecordsPastLimit(of records: [DeliveryRecord]) {
        var kept = 0
        var sendable = 0
        while kept < due.count, sendable < maxPushes {
            if let recipient = recipients[kept], case .now = timing(of: records[due[kept]], recipient) { sendable += 1 }
            kept += 1
        }
        due.removeSubrange(kept...)
        recipients.removeSubrange(kept...)
    }

    private mutating func push(
        for record: inout DeliveryRecord, at index: Int, to recipient: Recipient, rows: inout InstallationRows,
        templates: TemplateRenderer?
    ) throws -> OutgoingPush? {
        // Only a row that has changed since it last matched needs its JSON read.
        if record.revision != recipient.revision || rows.hasChanged(recipient.key) {
            guard try confirmMatch(of: &record, rows: &rows) else { return nil }
            record.revision = recipient.revision
        }
        let start: Timestamp
        switch timing(of: record, recipient) {
        case .now(let time):
            start = time
        case .later(let time):
            record.time = time
            return nil
        case .never(let reason):
            record.settle(.cancelled, reason: reason, at: now)
            return nil
        }
        let variant = campaign.request.variant(record.arm)
        let expiry = variant.schedule.expiry(forStart: start)
        guard expiry?.hasPassed(at: now) != true else {
            record.settle(.failed, reason: "Expired", at: now)
            return nil
        }
        if record.waitsForQuietHours { record.reason = nil }
        let localPolicy = localPolicy(of: record, recipient)
        if let localPolicy, policy?.admits(&record, chunk: chunkId, by: localPolicy, expiry: expiry) == false {
            return nil
        }

        // Nothing may be changed for the device until it is certain to be sent to.
        var badge = record.badge
        if badge == nil, let change = variant.message.badge {
            guard let row = try rows.lockedRow(record.installation) else {
                if rows.isUnavailable(record.installation) { record.time = now + Self.busyRowDelay }
                return nil
            }
            badge = change.applied(to: row.fields["badge"])
        }
        let translation = variant.message.translationIndex(for: recipient.locale)
        var personalized: Message.Translation?
        if let templates, let format = templates.format(for: recipient),
            let template = variant.message.template(ofTranslation: translation, in: format)
        {
            do {
                personalized = try templates.render(
                    template, in: format, for: record, at: index, chunk: chunkId, badge: badge)
            } catch {
                record.settle(.failed, reason: error.reason, at: now)
            }
            guard personalized != nil else { return nil }
        }
        if record.badge == nil, let badge { try store(badge: badge, record: &record, rows: &rows) }
        let isCounted = localPolicy != nil && policy?.count(recipient.key, chunk: chunkId) == true
        record.translation = variant.message.translations[translation].number
        let handedOverAt = record.handedOverAt ?? now
        record.handedOverAt = handedOverAt
        let dueSince = max(start, campaign.createdAt)
        let releasedAt = localPolicy?.lastQuietEnd.flatMap { dueSince < $0 ? max($0, handedOverAt) : nil }
        return OutgoingPush(
            recordIndex: index, recipient: recipient, arm: record.arm, start: dueSince,
            sendTime: releasedAt ?? dueSince,
            expiry: expiry, badge: record.badge, credentialsTried: record.credentialsTried, lastReason: record.reason,
            personalized: personalized, isCounted: isCounted)
    }

    private mutating func timing(of record: DeliveryRecord, _ recipient: Recipient) -> Timing {
        guard case .at(let start) = dueTimes.dueTime(of: record.arm, in: recipient.timeZone) else {
            return .never(reason: Schedule.skipReason)
        }
        // One that has a reason is late because of a retry or quiet hours, and not because of an outage.
        if skipsLateDevices, record.reason == nil, record.handedOverAt == nil,
            now - max(start, record.time) > Automation.maxLateness
        {
            return .never(reason: Automation.lateReason)
        }
        // Planning has waited for the first start. Only a later one can still be to come.
        let hasCome = start <= now || start == campaign.request.earliestVariant.schedule.firstStart
        return hasCome ? .now(start: start) : .later(start: start)
    }

    private func badgeChange(for record: DeliveryRecord) -> Message.BadgeChange? {
        record.badge == nil ? campaign.request.variant(record.arm).message.badge : nil
    }

    /// Returns whether the device is known to be in the audience still. If it is known not to be, its record is settled.
    private func confirmMatch(of record: inout DeliveryRecord, rows: inout InstallationRows) throws -> Bool {
        let matches: Bool?
        do {
            matches = try rows.row(record.installation).flatMap {
                try rows.matches($0, key: record.installation, campaign.filter, given: memberships)
            }
        } catch let error as ParseError where error.code == .pastLimit {
            record.settle(.failed, reason: "PatternLimit", at: now)
            return false
        }
        if matches == false { record.settle(.cancelled, reason: "NoLongerMatches", at: now) }
        if matches == nil, rows.isUnavailable(record.installation) { record.time = now + Self.busyRowDelay }
        return matches == true
    }

    /// The number goes into the record in the same transaction, so however often the device is tried, it rises once.
    private func store(badge: Int, record: inout DeliveryRecord, rows: inout InstallationRows) throws {
        record.badge = badge
        guard var object = try rows.lockedRow(record.installation), object.fields["badge"] != JSON(badge) else {
            return
        }
        object.fields["badge"] = JSON(badge)
        object.updatedAt = now
        rows.change(record.installation, to: object)
        // This change must not make a `where` on the badge drop the device at a retry.
        record.revision += 1
    }
}
