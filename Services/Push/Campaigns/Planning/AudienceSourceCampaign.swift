import ParseCore
import Storage

/// The earlier campaign from which a follow-up or a launch takes its devices.
struct AudienceSourceCampaign: Sendable {
    let key: Int64
    /// The devices to take are those whose record is in one of these states.
    let recordStates: [DeliveryRecord.State]
    /// Whether more records may yet get into those.
    let isUnderWay: Bool
    /// For a follow-up, when the push ended or was paused. No device was due before that.
    private(set) var stoppedAt: Timestamp?

    /// A follow-up goes to the devices that the push was sent to, which are known once its last send has ended.
    init(followingUp pushId: String, in tables: PushTables) throws {
        key = try PushFinder(tables).requireSource(id: pushId).key
        recordStates = [.sent]
        let campaign = try tables.campaigns.find(key: key)
        isUnderWay = try campaign?.state.isActive == true || tables.chunks.hasLease(campaign: key)
        stoppedAt = campaign?.endedAt ?? campaign?.updatedAt
    }

    /// A launch goes to the devices that the experiment held back, which are known once it is fully planned. It is
    /// compared with the same holdout.
    init(launching pushId: String, in tables: PushTables) throws {
        key = try PushFinder(tables).requireSource(id: pushId).key
        recordStates = [.held, .holdout]
        isUnderWay = try tables.campaigns.find(key: key).map { !$0.isFullyPlanned && $0.state != .cancelled } ?? false
    }
}
