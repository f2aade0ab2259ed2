import ParseCore
import Storage

/// What became of one push for one device, as the push service's routes and the privacy export report it.
struct DeliveryOutcome {
    /// The raw values are the `outcome` of a reply.
    enum Kind: String {
        case sent, failed, pending, cancelled, notTargeted
    }

    private(set) var kind: Kind
    private var reason: String?
    /// When it got this outcome or, while it is pending, when it is due.
    private var time: Timestamp?
    private var arm: Arm?
    private var isOpened = false
    /// For a device in the launch group, the push that has been launched to it.
    private var launchId: String?
    /// The clause of the push's `where` that the installation does not match now.
    var excludedBy: JSON?

    init(of record: DeliveryRecord, in campaign: Campaign) {
        reason = record.reason
        time = record.time == .epoch ? nil : record.time
        arm = record.arm
        isOpened = record.isOpened
        switch record.state {
        case .held:
            kind = .notTargeted
            reason = "HeldForLaunch"
            if case .launched(_, let pushId) = campaign.experiment?.launch { launchId = pushId }
            if case .cancelled = campaign.experiment?.launch { reason = "LaunchCancelled" }
        case .holdout:
            kind = .notTargeted
            reason = Holdout.reason
        case .sent: kind = .sent
        case .failed: kind = .failed
        case .cancelled: kind = .cancelled
        case .pending, .blocked:
            kind = .pending
            if record.state == .blocked { time = nil }
            applyState(of: campaign)
        }
    }

    /// For a device that planning has not reached yet.
    init(awaitingPlanningOf campaign: Campaign) {
        kind = .pending
        applyState(of: campaign)
    }

    init(notTargetedBecause reason: String, excludedBy: JSON? = nil) {
        kind = .notTargeted
        self.reason = reason
        self.excludedBy = excludedBy
    }

    var json: JSONObject {
        var json: JSONObject = ["outcome": .string(kind.rawValue)]
        json["reason"] = reason.map(JSON.string)
        json["excludedBy"] = excludedBy
        json[kind == .pending ? "dueAt" : "at"] = time.map { .string($0.iso) }
        json["arm"] = arm.map { .string($0.name) }
        json["launchPushId"] = launchId.map(JSON.string)
        json["opened"] = .bool(isOpened)
        return json
    }

    /// Pausing or cancelling a campaign does not rewrite its records, so the campaign decides for a pending device.
    private mutating func applyState(of campaign: Campaign) {
        switch campaign.state {
        case .cancelled:
            kind = .cancelled
            reason = campaign.endReason
            time = campaign.endedAt
        case .paused:
            reason = "Paused"
            time = nil
        case .scheduled:
            if reason != SendingPolicy.quietReason { reason = "Scheduled" }
        case .running, .finished, .failed:
            break
        }
    }
}
