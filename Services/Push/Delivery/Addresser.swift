import ParseModel
import Storage

/// One push for one device, ready to go.
struct Letter: Sendable {
    /// The position of its slot in the chunk.
    let slot: Int
    let recipient: Recipient
    let arm: Arm?
    /// When the push became due for this device.
    let start: Timestamp
    let expiry: Timestamp?
    let badge: Int?
    let credentialsTried: Int
    /// What its last try ran into.
    let lastReason: String?
}

/// Turns the due slots of a chunk into letters, going by the rows as they are now, and raises their badges.
struct Addresser {
    private let brief: Brief
    private let tables: PushTables
    private let now: Timestamp
    private var localStarts: [Arm?: [String?: Timestamp]] = [:]

    init(brief: Brief, tables: PushTables, now: Timestamp) {
        (self.brief, self.tables, self.now) = (brief, tables, now)
    }

    /// A slot that gets no letter is settled, or put off until its local time, or its arm's.
    mutating func letters(from slots: inout [Slot], tally: inout Tally, limit: Int) throws -> [Letter] {
        let due = slots.indices.filter { slots[$0].state == .pending && slots[$0].time <= now }
        var recipients = try tables.installations.recipients(keys: due.map { slots[$0].installation })[...]
        var letters: [Letter] = []
        letters.reserveCapacity(min(due.count, limit))
        for index in due where letters.count < limit {
            // Both lists are in the order of their keys.
            let recipient = recipients.first?.key == slots[index].installation ? recipients.popFirst() : nil
            if let letter = try letter(for: &slots[index], at: index, recipient: recipient) { letters.append(letter) }
            tally.record(slots[index])
        }
        return letters
    }

    private mutating func letter(for slot: inout Slot, at index: Int, recipient: Recipient?) throws -> Letter? {
        guard let recipient, try stillMatches(recipient, slot: &slot) else {
            let reason = try recipient != nil ? "NoLongerMatches" : row(slot) == nil ? "Deleted" : "NoDeviceToken"
            slot.settle(.cancelled, reason: reason, at: now)
            return nil
        }
        let variant = brief.request.variant(slot.arm)
        let start = start(of: variant.schedule, arm: slot.arm, in: recipient.timeZone)
        // Planning has waited for the first start. Only a later one can still be to come.
        guard start <= now || start == brief.request.leading.schedule.firstStart else {
            slot.time = start
            return nil
        }
        let expiry = variant.schedule.expiry(forStart: start)
        guard expiry?.hasPassed(at: now) != true else {
            slot.settle(.failed, reason: "Expired", at: now)
            return nil
        }
        if slot.badge == nil, let change = variant.message.badge { try changeBadge(change, slot: &slot) }
        slot.translation = variant.message.translationNumber(for: recipient.locale)
        slot.handedOverAt = slot.handedOverAt ?? now
        return Letter(
            slot: index, recipient: recipient, arm: slot.arm, start: max(start, brief.createdAt), expiry: expiry,
            badge: slot.badge,
            credentialsTried: slot.credentialsTried, lastReason: slot.reason)
    }

    /// Only a row that has changed since it last matched needs its JSON read.
    private func stillMatches(_ recipient: Recipient, slot: inout Slot) throws -> Bool {
        guard exchange(&slot.revision, with: recipient.revision) != recipient.revision else { return true }
        return try row(slot).flatMap { try? brief.filter.matches($0.object) } ?? false
    }

    private mutating func start(of schedule: Schedule, arm: Arm?, in zone: String?) -> Timestamp {
        guard schedule.isLocal else { return schedule.firstStart }
        let start = localStarts[arm]?[zone] ?? schedule.start.time(in: zone)
        localStarts[arm, default: [:]][zone] = start
        return start
    }

    /// The number goes into the slot in the same transaction, so however often the device is tried, it rises once.
    private func changeBadge(_ change: Message.BadgeChange, slot: inout Slot) throws {
        guard let stored = try row(slot) else { return }
        let badge = change.applied(to: stored.object.fields["badge"])
        slot.badge = badge
        guard stored.object.fields["badge"] != JSON(badge) else { return }
        var object = stored.object
        (object.fields["badge"], object.updatedAt) = (JSON(badge), now)
        try tables.installations.update(stored, to: object)
        slot.revision += 1  // Its own change must not make a `where` on the badge drop the device at a retry.
    }

    private func row(_ slot: Slot) throws -> StoredObject? {
        try tables.objects(.installation).find(keys: [slot.installation]).first
    }
}
