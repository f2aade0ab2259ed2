import ParseModel
import Storage

/// One device's fate in one push.
struct Outcome {
    enum Kind: String {
        case sent, failed, pending, cancelled, notTargeted
    }

    private var kind: Kind
    private var reason: String?
    /// When it was settled or, while it is pending, when it is due.
    private var time: Timestamp?
    private var arm: Arm?
    private var isOpened = false
    /// For a device in the launch group, the push that has been launched to it.
    private var launchId: String?
    /// The clause that the row fails today.
    var excludedBy: JSON?

    init(of slot: Slot, in campaign: Campaign) {
        (reason, time) = (slot.reason, slot.time == .epoch ? nil : slot.time)
        (arm, isOpened) = (slot.arm, slot.isOpened)
        switch slot.state {
        case .held:
            (kind, reason) = (.notTargeted, "HeldForLaunch")
            if case .made(_, let pushId) = campaign.experiment?.launch { launchId = pushId }
            if case .cancelled = campaign.experiment?.launch { reason = "LaunchCancelled" }
        case .sent: kind = .sent
        case .failed: kind = .failed
        case .cancelled: kind = .cancelled
        case .pending, .blocked:
            kind = .pending
            if slot.state == .blocked { time = nil }
            applyState(of: campaign)
        }
    }

    /// For a row that has no slot: either planning has not come to it, or it was left out.
    init(
        without row: StoredObject, canBeSentTo: Bool, matches: Bool, in campaign: Campaign, push: PushRequest,
        audience: FixedAudience?
    ) {
        kind = .notTargeted
        if !matches {
            reason = "DoesNotMatch"
        } else if row.object.text("deviceToken") == nil {
            (reason, excludedBy) = ("NoDeviceToken", ["deviceToken": ["$exists": true]])
        } else if !canBeSentTo {
            reason = "UnknownDeviceType"
            excludedBy = ["deviceType": ["$in": .array(DeviceType.allCases.map { .string($0.name) })]]
        } else if case .followUp = push.audience {
            if campaign.planCursor == nil { reason = "NotReachedByEarlierPush" } else { kind = .pending }
        } else if case .launchGroup = push.audience {
            if campaign.planCursor == nil { reason = "NotInLaunchGroup" } else { kind = .pending }
        } else if row.key > audience?.lastKey ?? .max {
            reason = "RegisteredLater"
        } else if row.key > campaign.planCursor ?? .max {
            kind = .pending
        } else {
            reason = "ChangedLater"
        }
        if kind == .pending { applyState(of: campaign) }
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

    private mutating func applyState(of campaign: Campaign) {
        switch campaign.state {
        case .cancelled: (kind, reason, time) = (.cancelled, campaign.cause, campaign.endedAt)
        case .paused: (reason, time) = ("Paused", nil)
        case .scheduled: reason = "Scheduled"
        case .running, .finished, .failed: break
        }
    }
}
