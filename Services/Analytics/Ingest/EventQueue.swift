import AnalyticsModel
import HTTP
import ParseAPI
import ParseCore
import Platform
import Runtime
import Storage

/// Gathers the events that arrive during one commit into the next, where they share every statement.
///
/// In PostgreSQL, an event may need a row that another transaction holds: its id, a new name, or its installation's
/// first visit of a day. That can last seconds if the other's replica is frozen. So a commit gives up on such a lock
/// soon, the requests that need it move to a lane of their own, and the rest are stored without them.
final class EventQueue: Sendable {
    /// A request that waits for its commit.
    private struct Submission {
        var write: EventWrite
        /// It is told how many of the events were new, or nil if the request is a repeat of an idempotency key.
        let caller: CheckedContinuation<Int?, any Error>

        var events: [Event] { write.events }
    }

    private enum Lane {
        /// Its commits do not wait long for a lock.
        case main
        /// It has the submissions that do have to wait.
        case blocked
    }

    private struct LaneState {
        private var waiting = Queue<Submission>()
        /// The submission that did not fit into the last group, and so begins the next.
        private var next: Submission?
        private var committingTasks = 0

        /// Returns whether the caller has to start a further committing task.
        mutating func append(_ submission: Submission, maxTasks: Int) -> Bool {
            waiting.append(submission)
            guard committingTasks < maxTasks else { return false }
            committingTasks += 1
            return true
        }

        /// Returns nothing if nothing is waiting, and the committing task must then end.
        mutating func takeGroup() -> [Submission] {
            var group: [Submission] = []
            var eventCount = 0
            while let submission = next.take() ?? waiting.popFirst() {
                eventCount += submission.events.count
                guard group.isEmpty || eventCount <= eventsPerCommit else {
                    next = submission
                    break
                }
                group.append(submission)
            }
            if group.isEmpty { committingTasks -= 1 }
            return group
        }
    }

    private struct State {
        var lanes: [Lane: LaneState] = [:]
        var waitingEvents = 0
    }

    /// A commit takes no submission that would bring it past this many events, so that it stays short.
    private static let eventsPerCommit = 2000
    /// With several commits under way, neither a large one nor the round trips of one hold up the next events.
    private static let maxConcurrentCommits = 3
    /// Long enough for a healthy transaction that holds the same row to end.
    private static let firstLockTimeout = Duration.milliseconds(40)
    /// For the parts of a group that has waited once already.
    private static let laterLockTimeout = Duration.milliseconds(10)
    /// Into how many parts the suspects of a wait are split.
    private static let partsPerSplit = 4

    private let storage: AnalyticsStorage
    private let devices: DeviceLookup
    private let subscriptions: SubscriptionMatcher
    private let limits: Limits
    private let refusedDiskUses: @Sendable () async throws -> [DiskUse]
    private let state = Locked(State())

    init(
        storage: AnalyticsStorage, pushStorage: ReadOnlyPushStorage, configStorage: ReadOnlyConfigStorage,
        limits: Limits, refusedDiskUses: @escaping @Sendable () async throws -> [DiskUse]
    ) {
        self.storage = storage
        devices = DeviceLookup(pushStorage: pushStorage, limits: limits)
        subscriptions = SubscriptionMatcher(pushStorage: pushStorage, configStorage: configStorage, limits: limits)
        self.limits = limits
        self.refusedDiskUses = refusedDiskUses
    }

    /// Returns the request's reply, once its events are on disk.
    func store(_ write: EventWrite) async throws -> Response {
        let newCount: Int? = try await withCheckedThrowingContinuation {
            enqueue(Submission(write: write, caller: $0), in: .main)
        }
        guard newCount == nil, let keyedWrite = write.keyedWrite else { return write.reply(newCount ?? 0) }
        return try await keyedWrite.firstReply(in: storage, orThrow: .keyInUse)
    }

    private func enqueue(_ submission: Submission, in lane: Lane) {
        let maxTasks = lane == .main && storage.hasConcurrentWriters ? Self.maxConcurrentCommits : 1
        let (hasRoom, needsTask) = state.withLock { state in
            let total = state.waitingEvents + submission.events.count
            guard state.waitingEvents == 0 || total <= limits.waitingEvents else { return (false, false) }
            state.waitingEvents = total
            return (true, state.lanes[lane, default: LaneState()].append(submission, maxTasks: maxTasks))
        }
        if !hasRoom {
            submission.caller.resume(
                throwing: ParseError(.tryLater, "Too many events are waiting to be stored (limits.waitingEvents)."))
        }
        // This is not one of the service's workers, because requests that are under way at a stop need it.
        if needsTask { Task { await commitAll(in: lane) } }
    }

    private func commitAll(in lane: Lane) async {
        while let group = takeGroup(from: lane) {
            switch lane {
            case .main: await commit(await prepare(group), lockTimeout: Self.firstLockTimeout)
            case .blocked: await commit(group, lockTimeout: nil)
            }
        }
    }

    private func takeGroup(from lane: Lane) -> [Submission]? {
        state.withLock { state in
            let group = state.lanes[lane]?.takeGroup() ?? []
            state.waitingEvents -= group.reduce(0) { $0 + $1.events.count }
            return group.isEmpty ? nil : group
        }
    }

    private func prepare(_ submissions: [Submission]) async -> [Submission] {
        let group = await refuseIfDiskIsFull(submissions)
        let completed = await devices.addingDeviceDimensions(to: group.map(\.events))
        do {
            return zip(try await subscriptions.marking(completed), group).map { events, submission in
                var marked = submission
                marked.write.events = events
                return marked
            }
        } catch {
            for submission in group { submission.caller.resume(throwing: error) }
            return []
        }
    }

    private func commit(_ group: [Submission], lockTimeout: Duration?) async {
        guard !group.isEmpty else { return }
        do {
            let writes = group.map(\.write)
            if storage.hasConcurrentWriters, writes.reduce(0, { $0 + $1.events.count }) > Self.eventsPerCommit {
                let events = writes.flatMap(\.events)
                try await storage.write { [limits] in
                    try EventRecorder(tables: $0, limits: limits, lockTimeout: lockTimeout).introduceNames(of: events)
                }
            }
            let newCounts = try await storage.write { [limits] in
                try writes.apply(in: $0, limits: limits, lockTimeout: lockTimeout)
            }
            for (submission, newCount) in zip(group, newCounts) { submission.caller.resume(returning: newCount) }
        } catch let blocked as BlockedEvents {
            await commitInParts(group, after: blocked)
        } catch {
            for submission in group { submission.caller.resume(throwing: error) }
        }
    }

    /// The database does not say which row was locked. So the suspects are split until those that need it stand alone.
    private func commitInParts(_ group: [Submission], after blocked: BlockedEvents) async {
        let suspects = group.filter { $0.events.contains(where: blocked.isSuspect) }
        var parts = [group.filter { !$0.events.contains(where: blocked.isSuspect) }]
        if blocked.isCertain || suspects.count == 1 {
            for submission in suspects { enqueue(submission, in: .blocked) }
        } else {
            let size = suspects.count / Self.partsPerSplit + 1
            parts += stride(from: 0, to: suspects.count, by: size).map { Array(suspects[$0...].prefix(size)) }
        }
        await withDiscardingTaskGroup { commits in
            for part in parts { commits.addTask { await self.commit(part, lockTimeout: Self.laterLockTimeout) } }
        }
    }

    /// Fails the submissions that the disk has no room for, and returns the others. Phones keep a refused event and
    /// send it again, so theirs are refused first.
    private func refuseIfDiskIsFull(_ group: [Submission]) async -> [Submission] {
        // If the database does not answer, the write will report that.
        let refused = (try? await refusedDiskUses()) ?? []
        return group.filter { submission in
            let isFromClient = submission.events.first?.isFromClient == true
            guard refused.contains(isFromClient ? .clientEvents : .masterEvents) else { return true }
            let message = "The disk is nearly full, so events are refused (limits.diskReserveMegabytes)."
            Log.recurring(.error, message)
            submission.caller.resume(throwing: ParseError(.tryLater, message))
            return false
        }
    }
}
