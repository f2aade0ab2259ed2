import AnalyticsModel
import ParseCore
import Storage

/// Fires a batch of one automation's due triggers.
///
/// It first tests their devices against the push's audience, which can take other databases and servers. One transaction then
/// ends the waits and stores a campaign for the devices that get the push, so each trigger fires once.
struct TriggerFiring {
    /// The triggers that one transaction has fired, and what it has made of the others.
    private struct Round {
        var devices: [Int64: DeviceProgress]
        let holdout: FixedHoldout
        /// Nil if the push has no goal.
        var windows: TriggeredWindows?
        var fired: [Int64: DeviceProgress.Wait] = [:]
        var counts = AutomationCounts()
    }

    /// The automation's key.
    let key: Int64
    let dueBy: Timestamp
    let context: PushContext

    func run() async throws {
        let found = try await context.storage.read { tables in
            (
                automation: try tables.automations.find(keys: [key]).first,
                due: try tables.automationDevices.installations(
                    automation: key, dueBy: dueBy, limit: AudienceExpansion.chunkSize)
            )
        }
        guard let automation = found.automation, !found.due.isEmpty else { return }
        let trigger = try EventTrigger(automation.definition.trigger, limits: context.limits)
        let audience = try await TriggeredAudience(of: automation, among: found.due.sorted(), context: context)
        let entries = try await context.storage.writeCampaigns { tables -> [CampaignQueueEntry] in
            guard let current = try tables.automations.lock(ifUnchanged: automation) else { return [] }
            return try fire(audience, of: current, trigger: trigger, in: tables)
        }
        for entry in entries { context.sendQueues.wake(for: entry) }
    }

    private func fire(
        _ audience: TriggeredAudience, of automation: Automation, trigger: EventTrigger, in tables: PushTables
    )
        throws -> [CampaignQueueEntry]
    {
        let request = try? audience.push.get().request
        let holdout = FixedHoldout(of: automation, percent: request?.holdoutPercent)
        var round = Round(devices: try devices(among: audience.installations, in: tables), holdout: holdout)
        round.windows = try request.flatMap {
            try TriggeredWindows(of: automation, request: $0, audience: audience, in: tables)
        }
        for installation in audience.installations {
            decide(
                for: installation, in: &round, audience: audience, automation: automation, trigger: trigger,
                now: tables.now)
        }
        try round.windows?.store(in: tables)
        var entries: [CampaignQueueEntry] = []
        if case .success(let push) = audience.push, !round.fired.isEmpty {
            let campaign = try tables.automationCampaigns.reserveKey()
            let members = audience.members.filter { round.fired[$0.record.installation] != nil }
            entries = try TriggeredCampaign(key: campaign, of: automation, push: push)
                .store(for: members, events: round.fired.mapValues(\.dimensions), context: context, in: tables)
            for (installation, wait) in round.fired {
                round.devices[installation]?.noteSend(of: wait, campaign: campaign, at: tables.now)
            }
        }
        let kept = audience.installations.filter { !audience.deleted.contains($0) }
        try tables.automationDevices.save(kept.compactMap { round.devices[$0]?.row(installation: $0) }, automation: key)
        try tables.automationDevices.delete(installations: audience.deleted.sorted(), automation: key)
        try tables.automationCounts.add(round.counts, automation: key)
        if automation.error != audience.refusal {
            var automation = automation
            automation.error = audience.refusal
            try tables.automations.save(automation)
        }
        return entries
    }

    /// Their progress, with what has become of their earlier sends.
    private func devices(among installations: [Int64], in tables: PushTables) throws -> [Int64: DeviceProgress] {
        var devices = try tables.automationDevices.progress(automation: key, installations: installations)
            .mapValues(DeviceProgress.init(storedForm:))
        let unresolved = devices.flatMap { installation, progress in
            progress.unresolvedCampaigns.map { SendReference(campaign: $0, installation: installation) }
        }
        let sends = try EarlierSends(Set(unresolved), in: tables)
        for installation in installations {
            devices[installation]?.resolveSends {
                sends.outcome(of: SendReference(campaign: $0, installation: installation))
            }
        }
        return devices
    }

    /// Skips the device's due triggers until one fires. Any after that one is left to the next round, since a campaign has a
    /// device once.
    private func decide(
        for installation: Int64, in round: inout Round, audience: TriggeredAudience, automation: Automation,
        trigger: EventTrigger, now: Timestamp
    ) {
        guard var progress = round.devices[installation] else { return }
        guard !audience.deleted.contains(installation) else {
            return round.counts.add(progress.waits.count, to: .skipped, reason: "Deleted")
        }
        while let wait = progress.takeWait(dueBy: dueBy) {
            let stale = Self.reasonForBeingStale(wait, in: automation, trigger: trigger, now: now)
            if stale == nil {
                round.windows?.open(for: wait, of: installation, progress: &progress, trigger: trigger, now: now)
            }
            let heldBack = stale ?? progress.reasonToHoldBack(wait, of: trigger, now: now)
            let heldOut = round.holdout.contains(installation) ? Holdout.reason : nil
            guard let reason = heldBack ?? audience.exclusions[installation]?.reason ?? heldOut else {
                round.fired[installation] = wait
                break
            }
            round.counts.add(to: .skipped, reason: reason)
            progress.lastDecision = .passedOver(reason: reason, at: now)
        }
        round.devices[installation] = progress
    }

    private static func reasonForBeingStale(
        _ wait: DeviceProgress.Wait, in automation: Automation, trigger: EventTrigger, now: Timestamp
    ) -> String? {
        guard wait.event == trigger.event else { return "TriggerChanged" }
        return min(automation.activeSince, now) - wait.dueAt > Automation.maxLateness ? "Paused" : nil
    }
}
