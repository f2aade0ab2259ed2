import ParseCore

/// The part of a push that changes while it runs. What its sender asked for is in a `CampaignRequest`.
///
/// This is only the stored row. In the push service, `CampaignTransitions.swift` has its changes of state, and
/// `CampaignLifecycle` stores them.
package struct Campaign: Sendable {
    /// Where a campaign is in its life. The raw values are stored.
    package enum State: String, CaseIterable, Sendable {
        case scheduled, running, paused, finished, cancelled, failed

        package var isActive: Bool { self == .scheduled || self == .running }
        package var hasEnded: Bool { !isActive && self != .paused }
    }

    /// Where a campaign waits for planning, which is finding its devices and storing them in chunks.
    ///
    /// Each queue is served separately, so that slow plans do not hold up quick ones. The raw values are stored.
    package enum PlanningQueue: Int, CaseIterable, Sendable {
        /// It is waiting for its first step, which for most pushes is also the last.
        case new
        case urgent
        /// Its subqueries or behaviours have yet to be answered, which may take long, or need another server.
        case subqueries
        /// Many devices are left, and an index finds them.
        case indexed
        /// Many rows are left, and each of them has to be read.
        case scanning
    }

    /// How far planning has come.
    package enum PlanningProgress: Equatable, Sendable {
        /// Planning continues after `cursor`. That is the key of an installation or, for a campaign that takes its
        /// devices from an earlier one, the id of a chunk.
        case inProgress(cursor: Int64)
        /// The whole audience is in chunks.
        case complete
    }

    /// Also the key of its `_PushStatus` row.
    package let key: Int64
    /// Whether it was read from the database.
    package internal(set) var isStored = false
    /// Whether it was read with a lock, as a stored campaign must be before it is saved.
    var isLocked = false
    package var state: State
    package var updatedAt: Timestamp
    package var endedAt: Timestamp?
    package var counts = DeliveryCounts()
    /// Nil for a plain push.
    package var experiment: ExperimentState?
    /// Nil unless an automation has made it.
    package var automation: AutomationLink?
    /// Whether it has a `GoalMeasurement`.
    package var hasGoal = false
    /// How many devices are in its holdout so far. Nil if it has none.
    package var heldOut: Int?

    /// When planning begins or continues.
    package var planAt: Timestamp
    package var planningQueue = PlanningQueue.new
    package var planning = PlanningProgress.inProgress(cursor: 0)
    /// How often its request has been replaced, which can happen only before its audience is taken.
    package var edits = 0

    /// Used only if the sender has limited the push's rate.
    package var rateSchedule = RateSchedule()
    /// Whether any device has been leased for sending.
    package var hasStarted = false
    package var resumedAt: Timestamp?
    /// Why it was cancelled or has failed.
    package var endReason: String?
    /// Why it is waiting, for example because a gateway is down.
    package var delayReason: String?
    /// A message for each credential that a gateway has refused. Devices that need such a credential wait until the
    /// campaign is resumed.
    package var configurationErrors = JSONObject()

    package init(key: Int64, state: State, planAt: Timestamp, now: Timestamp) {
        self.key = key
        self.state = state
        self.planAt = planAt
        updatedAt = now
    }
}
