import AnalyticsModel
import ParseCore
import Storage

/// Where one device stands in an automation with an event trigger. All the rules for triggers, cancelling and cooldowns are
/// here, and need no database.
struct DeviceProgress: Equatable, Sendable {
    /// A trigger that has entered, and has neither fired nor been cancelled.
    struct Wait: Equatable, Sendable {
        let event: String
        /// Its value of the `key` dimension, or null.
        let key: JSON
        /// The event's own time.
        let triggeredAt: Timestamp
        /// Never before the event arrived.
        let dueAt: Timestamp
        let dimensions: JSONObject
    }

    /// A `cancelOn` event, which is kept for the triggers that may arrive after it.
    struct Cancellation: Equatable, Sendable {
        /// Null stands for all keys.
        let key: JSON
        let at: Timestamp

        func cancels(key: JSON, triggeredAt: Timestamp) -> Bool {
            (self.key.isNull || self.key == key) && triggeredAt <= at
        }
    }

    /// A push that has been sent to the device, or may yet be.
    struct Send: Equatable, Sendable {
        let key: JSON
        let triggeredAt: Timestamp
        var at: Timestamp
        /// The campaign that has its outcome. Nil once it is known to have been sent.
        var campaign: Int64?
    }

    /// A goal's window that was opened for the device, whether or not it was then sent to.
    struct Window: Equatable, Sendable {
        let key: JSON
        let openedAt: Timestamp
    }

    /// What has become of a `Send`.
    enum SendOutcome: Sendable {
        case pending
        case sent(at: Timestamp)
        case notSent
    }

    /// How a trigger has ended.
    enum Decision: Equatable, Sendable {
        case queued(campaign: Int64)
        case cancelled(at: Timestamp)
        case passedOver(reason: String, at: Timestamp)
    }

    private static let maxWaitingKeys = 10
    /// Any phone can send any events, so each list has a bound.
    private static let maxWaits = 1000
    private static let maxSends = 500
    private static let maxCancellations = 100
    private static let tooManyKeys = "TooManyKeys"

    /// In the order in which they are due.
    var waits: [Wait] = []
    var cancellations: [Cancellation] = []
    var sends: [Send] = []
    /// Those that are still cooling down.
    var windows: [Window] = []
    /// Whether a push is known to have been sent.
    var wasEverSent = false
    var lastDecision: Decision?

    var dueAt: Timestamp? { waits.first?.dueAt }

    /// The campaigns that hold the outcomes of its sends.
    var unresolvedCampaigns: [Int64] { sends.compactMap(\.campaign) }

    /// Acts on an event that triggers the automation.
    mutating func enter(_ event: TriggeringEvent, of trigger: EventTrigger, counts: inout AutomationCounts) {
        let now = event.receivedAt
        guard !event.wasTooOld, now - (event.at + trigger.delay) <= Automation.maxLateness else {
            return ignore(because: Automation.lateReason, at: now, counts: &counts)
        }
        let wait = Wait(
            event: event.name, key: trigger.key(in: event.dimensions), triggeredAt: event.at,
            dueAt: max(event.at + trigger.delay, now), dimensions: event.dimensions)
        if cancellations.contains(where: { $0.cancels(key: wait.key, triggeredAt: event.at) }) {
            counts.add(to: .entered)
            counts.add(to: .cancelled)
            lastDecision = .cancelled(at: now)
        } else if let index = waits.lastIndex(where: { $0.isRestarted(by: wait, arrivingAt: now, delay: trigger.delay) }
        ) {
            counts.add(to: .restarted)
            guard wait.triggeredAt >= waits[index].triggeredAt else { return }
            waits.remove(at: index)
            insert(wait)
        } else if waits.count >= Self.maxWaits || (wait.dueAt > now && waitingKeys(at: now) >= Self.maxWaitingKeys) {
            ignore(because: Self.tooManyKeys, at: now, counts: &counts)
        } else {
            counts.add(to: .entered)
            insert(wait)
        }
    }

    /// Acts on a `cancelOn` event. Returns the campaigns in which the device's push should be called off if it is still held.
    mutating func cancel(by event: TriggeringEvent, of trigger: EventTrigger, counts: inout AutomationCounts) -> [Int64]
    {
        let cancellation = Cancellation(key: trigger.key(in: event.dimensions), at: event.at)
        let countBefore = waits.count
        waits.removeAll { cancellation.cancels(key: $0.key, triggeredAt: $0.triggeredAt) }
        if waits.count < countBefore {
            counts.add(countBefore - waits.count, to: .cancelled)
            lastDecision = .cancelled(at: event.receivedAt)
        }
        remember(cancellation, forgettingBefore: event.receivedAt - trigger.delay - Automation.maxLateness * 2)
        return sends.filter { cancellation.cancels(key: $0.key, triggeredAt: $0.triggeredAt) }.compactMap(\.campaign)
    }

    /// Takes in what has become of its sends.
    ///
    /// - Parameter outcome: Gives nil for a campaign that retention has removed. Its push counts as sent.
    mutating func resolveSends(outcome: (_ campaign: Int64) -> SendOutcome?) {
        sends = sends.compactMap { send in
            guard let campaign = send.campaign else { return send }
            switch outcome(campaign) ?? .sent(at: send.at) {
            case .pending: return send
            case .notSent: return nil
            case .sent(let time): return Send(key: send.key, triggeredAt: send.triggeredAt, at: time, campaign: nil)
            }
        }
        if sends.contains(where: { $0.campaign == nil }) { wasEverSent = true }
    }

    /// Removes and returns the first trigger, if it is due by then.
    mutating func takeWait(dueBy time: Timestamp) -> Wait? {
        guard let dueAt, dueAt <= time else { return nil }
        return waits.removeFirst()
    }

    /// Why earlier sends keep a trigger from firing now, or nil if they do not. Call `resolveSends` first.
    mutating func reasonToHoldBack(_ wait: Wait, of trigger: EventTrigger, now: Timestamp) -> String? {
        sends.removeAll { $0.campaign == nil && (trigger.cooldown == .zero || $0.at + trigger.cooldown <= now) }
        if trigger.isOnce, wasEverSent || !sends.isEmpty { return "AlreadySent" }
        if trigger.cooldown > .zero, sends.contains(where: { $0.key == wait.key }) { return "Cooldown" }
        return sends.count >= Self.maxSends ? Self.tooManyKeys : nil
    }

    /// Returns whether a due trigger gets a window for the goal, and notes it if so.
    ///
    /// The cooldown and `once` count from earlier windows here, and not from sends. The holdout has no sends, and a failed
    /// one starts no cooldown, so going by those would give one group more windows than the other.
    mutating func openWindow(for wait: Wait, of trigger: EventTrigger, hasHadWindow: Bool, now: Timestamp) -> Bool {
        windows.removeAll { $0.openedAt + trigger.cooldown <= now }
        let isCoolingDown = windows.contains { $0.key == wait.key } || windows.count >= Self.maxSends
        guard !hasHadWindow || !(trigger.isOnce || isCoolingDown) else { return false }
        if trigger.cooldown > .zero { windows.append(Window(key: wait.key, openedAt: now)) }
        return true
    }

    mutating func noteSend(of wait: Wait, campaign: Int64, at now: Timestamp) {
        sends.append(Send(key: wait.key, triggeredAt: wait.triggeredAt, at: now, campaign: campaign))
        lastDecision = .queued(campaign: campaign)
    }

    private func waitingKeys(at now: Timestamp) -> Int { Set(waits.filter { $0.dueAt > now }.map(\.key)).count }

    private mutating func insert(_ wait: Wait) {
        waits.insert(wait, at: waits.lastIndex { $0.dueAt <= wait.dueAt }.map { $0 + 1 } ?? 0)
    }

    private mutating func ignore(because reason: String, at now: Timestamp, counts: inout AutomationCounts) {
        counts.add(to: .ignored, reason: reason)
        lastDecision = .passedOver(reason: reason, at: now)
    }

    /// - Parameter horizon: A trigger from before this time would be too late anyway.
    private mutating func remember(_ new: Cancellation, forgettingBefore horizon: Timestamp) {
        guard !cancellations.contains(where: { $0.cancels(key: new.key, triggeredAt: new.at) }) else { return }
        cancellations.append(new)
        cancellations.removeAll { $0.at < horizon || ($0 != new && new.cancels(key: $0.key, triggeredAt: $0.at)) }
        guard cancellations.count > Self.maxCancellations else { return }
        cancellations.sort { $0.at < $1.at }
        cancellations.removeFirst()
    }
}

extension DeviceProgress.Wait {
    /// A wait that is over but has yet to fire is restarted only by an event that happened during it. So what a device gets
    /// does not depend on how far behind the worker is.
    fileprivate func isRestarted(by new: Self, arrivingAt now: Timestamp, delay: Duration) -> Bool {
        key == new.key && event == new.event && delay > .zero && (dueAt > now || triggeredAt + delay > new.triggeredAt)
    }
}

/// An event of one installation, as an automation sees it.
struct TriggeringEvent: Sendable {
    let name: String
    let at: Timestamp
    let receivedAt: Timestamp
    var wasTooOld = false
    let dimensions: JSONObject
}
