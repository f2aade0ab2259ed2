import Storage

/// How a campaign's totals reach the automation that made it, where they outlive the campaign.
extension Campaign {
    /// Call it before each save that may have changed the campaign's totals or its state.
    mutating func passCountsToAutomation(in tables: PushTables) throws {
        guard let link = automation else { return }
        let current = automationCounts(isRun: link.isRun)
        try tables.automationCounts.add(current.change(since: link.counted), automation: link.automation)
        automation?.counted = current
    }

    /// An event's devices were counted as entered when their triggers arrived.
    private func automationCounts(isRun: Bool) -> AutomationCounts {
        let total = counts.total
        var result = AutomationCounts()
        if isRun { result.add(total.targeted + (heldOut ?? 0), to: .entered) }
        result.add(heldOut ?? 0, to: .skipped, reason: Holdout.reason)
        result.add(total.sent, to: .sent)
        result.add(total.opened, to: .opened)
        for (reason, count) in counts.failuresByReason { result.add(count, to: .failed, reason: reason) }
        // These have no reason of their own. The report's `error` tells why their campaign has failed.
        if state == .failed { result.add(total.pending, to: .failed) }
        for (reason, count) in counts.cancellationsByReason {
            if reason == Automation.cancelReason {
                result.add(count, to: .cancelled)
            } else {
                result.add(count, to: .skipped, reason: reason)
            }
        }
        if state == .cancelled { result.add(total.pending, to: .skipped, reason: endReason ?? "Cancelled") }
        return result
    }
}
