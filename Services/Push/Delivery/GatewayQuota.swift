import ParseAPI
import ParseCore
import Runtime
import Storage

/// A gateway's limit on all campaigns together. It is kept in the database, so it holds across processes.
struct GatewayQuota {
    /// The express queue may run this far ahead, so that a broadcast that uses the whole quota cannot shut it out.
    private static let expressLead = Duration.milliseconds(100)

    private let queue: SendQueue
    private let store: GatewayStateStore
    private let perSecond: Double
    private let heldUntil: Timestamp
    private let storedSchedule: RateSchedule
    private var rateSchedule: RateSchedule

    /// Returns nil if the gateway has no quota.
    init?(of queue: SendQueue, context: PushContext, tables: PushTables, now: Timestamp) throws {
        guard let perSecond = context.gateways.quota(of: queue.gateway) else { return nil }
        self.queue = queue
        self.perSecond = perSecond
        store = tables.gatewayStates
        heldUntil = try store.heldUntil(queue.gateway, now: now)
        storedSchedule = try store.rateSchedule(of: queue.gateway)
        rateSchedule = storedSchedule
        // No more than one batch is ever reserved ahead. Any more was reserved before the clock was set back.
        if rateSchedule.nextAt > now + .seconds(Double(batchSize) / perSecond) + ClockWatch.tolerance {
            rateSchedule.dropReservations(after: now)
        }
    }

    /// When the next batch may be sent.
    var opensAt: Timestamp { max(heldUntil, rateSchedule.nextAt - (queue.isExpress ? Self.expressLead : .zero)) }

    /// Expo takes few requests at a time, so they must be full to reach its rate.
    var batchSize: Int {
        let fullRequest = queue.gateway == .expo ? min(ExpoBatch.maxCount, Int(perSecond)) : 1
        return max(RateSchedule.batchSize(perSecond: perSecond), fullRequest)
    }

    /// Call it last in the transaction. Leases that run at the same moment all go ahead, and the next waits for them all.
    func reserve(_ sends: Int, at now: Timestamp) throws {
        guard sends > 0 else { return }
        var reserved = rateSchedule
        reserved.reserve(sends, perSecond: perSecond, now: now)
        let length = RateSchedule.microseconds(for: sends, perSecond: perSecond)
        try store.replace(storedSchedule, with: reserved, orAdd: length, of: queue.gateway)
    }
}

extension GatewayStateStore {
    /// Makes all sends to the gateway wait, as its provider has asked.
    func pauseForQuota(_ gateway: GatewayKind, for wait: Duration, now: Timestamp) throws {
        try lockHold(of: gateway)
        try save(hold: now..<max(now, now + wait, try heldUntil(gateway, now: now)), of: gateway)
    }

    /// A hold from before the clock was set back is void. If the provider still wants it, it asks again.
    fileprivate func heldUntil(_ gateway: GatewayKind, now: Timestamp) throws -> Timestamp {
        guard let hold = try hold(of: gateway), hold.lowerBound <= now + ClockWatch.tolerance else { return .epoch }
        return hold.upperBound
    }
}
