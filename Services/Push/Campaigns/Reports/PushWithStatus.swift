import ParseCore
import Storage

/// A stored push: its campaign, and the `_PushStatus` row that has its id and its name.
struct PushWithStatus: Sendable {
    let campaign: Campaign
    let status: ParseObject
    /// Nil if it has no goal, or `withGoal` has not read its results.
    var goal: GoalReport?

    /// The reply of `GET /push/:id`.
    func report(at now: Timestamp) -> JSON {
        let counts = campaign.counts
        let byDeviceType = counts.byDeviceType.map { ($0.type.name, JSON.object(json(of: $0.counts))) }
        var report: JSONObject = [
            "objectId": .string(status.objectId), "name": status.fields["title"] ?? .null,
            "state": .string(campaign.state.rawValue),
        ]
        report = report.merging(json(of: counts.total)).merging([
            "reasons": JSON(counts: counts.failuresByReason), "byDeviceType": .object(JSONObject(byDeviceType)),
            "planning": .bool(!campaign.isFullyPlanned && !campaign.state.hasEnded),
            "pushTime": status.fields["pushTime"] ?? .null, "createdAt": .string(status.createdAt.iso),
        ])
        report["capped"] = counts.cancellationsByReason[SendingPolicy.cappedReason].map { JSON($0) }
        report["held"] = counts.held > 0 && campaign.state != .cancelled ? JSON(counts.held) : nil
        report["holdout"] = campaign.heldOut.map { JSON($0) }
        report["goal"] = goal?.json(at: now)
        report["experiment"] = campaign.experiment?.report(
            counts: counts, goal: goal, endedAt: campaign.endedAt, now: now)
        report["endedAt"] = campaign.endedAt.map { .string($0.iso) }
        report["error"] = campaign.errorMessage.map(JSON.string)
        report["delay"] = (campaign.delayReason ?? planningDelay(at: now)).map(JSON.string)
        report["cancelReason"] = campaign.state == .cancelled ? campaign.endReason.map(JSON.string) : nil
        return .object(report)
    }

    /// Planning saves a campaign several times a second, so one that is idle for longer is waiting in a queue.
    private func planningDelay(at now: Timestamp) -> String? {
        let idleTime = now - max(campaign.planAt, campaign.updatedAt)
        guard campaign.state.isActive, !campaign.isFullyPlanned, idleTime > .seconds(2) else { return nil }
        return switch campaign.planningQueue {
        case .subqueries: "Its subqueries, or its $did and $didNot, have yet to be answered."
        case .scanning: "Its audience needs every installation read, and other such pushes are ahead. Index the field."
        case .new, .urgent, .indexed: "Other pushes are having their audiences found first."
        }
    }

    /// Cancelling a campaign leaves its records pending, so they are moved to `cancelled` here.
    private func json(of counts: DeliveryCounts.Counts) -> JSONObject {
        let dropped = campaign.state == .cancelled ? counts.pending : 0
        return [
            "targeted": JSON(counts.targeted), "sent": JSON(counts.sent), "failed": JSON(counts.failed),
            "pending": JSON(counts.pending - dropped), "cancelled": JSON(counts.cancelled + dropped),
            "opened": JSON(counts.opened),
        ]
    }
}

extension JSON {
    /// An object with its keys in alphabetical order.
    init(counts: [String: Int]) { self = .object(JSONObject(counts.sorted { $0.key < $1.key }.map { ($0, JSON($1)) })) }
}
