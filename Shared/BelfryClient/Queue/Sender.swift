import Foundation
internal import ParseCore

/// Sends the queued writes, one at a time in each lane.
final class Sender: Sendable {
    /// How a lane's tries have gone in this process.
    private struct LaneStatus {
        var failuresInARow = 0
        var pausedUntil: ContinuousClock.Instant?
        /// The end of the part of that pause for which the server has asked.
        var retryAfter: ContinuousClock.Instant?
        var waitsForDevice = false
    }

    /// How many tries have failed in each lane, and why the last did.
    struct Failures {
        fileprivate var byLane: [Lane: (count: Int, last: BelfryError)] = [:]

        /// The last failure in a lane, if that has come after `earlier`.
        func last(in lane: Lane, since earlier: Failures) -> BelfryError? {
            byLane[lane]?.count == earlier.byLane[lane]?.count ? nil : byLane[lane]?.last
        }

        fileprivate mutating func add(_ error: BelfryError, in lane: Lane) {
            byLane[lane] = ((byLane[lane]?.count ?? 0) + 1, error)
        }
    }

    let failures = Locked(Failures())
    /// Takes the progress of an upload, by the file's local id.
    let progressHandlers = Locked<[String: @Sendable (Double) -> Void]>([:])
    private let store: Store
    private let server: Server
    private let sessions: Sessions
    private let claimant = UUID().uuidString
    private let statuses = Locked<[Lane: LaneStatus]>([:])

    init(store: Store, server: Server, sessions: Sessions) {
        self.store = store
        self.server = server
        self.sessions = sessions
    }

    private func status(of lane: Lane) -> LaneStatus { statuses.current[lane] ?? LaneStatus() }

    /// Ends a lane's pause, unless the server has asked for it. Returns whether the lane may send.
    func endBackOff(of lane: Lane) -> Bool {
        let maySend = statuses.withLock { statuses in
            if let until = statuses[lane]?.retryAfter, until > .now { return false }
            statuses[lane]?.pausedUntil = nil
            return true
        }
        if maySend { store.changes.notify() }
        return maySend
    }

    /// Ends the pause of every lane, even one for which the server has asked.
    func resume() {
        statuses.withLock { statuses in
            for lane in Lane.allCases {
                statuses[lane]?.pausedUntil = nil
                statuses[lane]?.retryAfter = nil
            }
        }
        store.changes.notify()
    }

    /// Runs until it is cancelled.
    func run(_ lane: Lane) async {
        var timer: Task<Void, any Error>?
        for await _ in store.changes.stream() {
            timer?.cancel()
            guard let next = await drain(lane) else { continue }
            timer = Task { [store] in
                try await Task.sleep(until: next)
                store.changes.notify()
            }
        }
        timer?.cancel()
    }

    /// Sends until nothing more can go. Returns when to look again, if no change in the store will say so.
    private func drain(_ lane: Lane) async -> ContinuousClock.Instant? {
        if let until = status(of: lane).pausedUntil, until > .now { return until }
        while !Task.isCancelled {
            do {
                let session = lane == .user ? try sessions.active() : nil
                if lane == .user, session == nil { return nil }
                let step = try await store.write(as: session.owner, notifies: false) { [claimant] in
                    try $0.claimNext(in: lane, for: claimant)
                }
                let waitsForDevice = if case .waitForDevice = step { true } else { false }
                statuses.withLock { $0[lane, default: LaneStatus()].waitsForDevice = waitsForDevice }
                switch step {
                case .idle: return nil
                case .waitForOthers, .waitForDevice: return .now + .seconds(1)
                case .lookAgain: store.changes.notify()
                case .send(let write, let file, let isFirstTry):
                    try await deliver(write, file: file, isFirstTry: isFirstTry, as: session)
                }
                statuses.withLock { $0[lane]?.failuresInARow = 0 }
            } catch {
                return Task.isCancelled ? nil : pause(lane, after: BelfryError(error, otherwise: .unavailable))
            }
        }
        return nil
    }

    private func pause(_ lane: Lane, after error: BelfryError) -> ContinuousClock.Instant {
        var status = status(of: lane)
        status.failuresInARow += 1
        let holdsUpUser = lane == .device && self.status(of: .user).waitsForDevice
        for failed in holdsUpUser ? [lane, .user] : [lane] { failures.withLock { $0.add(error, in: failed) } }
        let delay = max(server.configuration.retryDelay(status.failuresInARow), .seconds(error.retryAfter ?? 0))
        let until = ContinuousClock.now + delay
        status.pausedUntil = until
        status.retryAfter = error.retryAfter.map { ContinuousClock.now + .seconds($0) }
        statuses.withLock { $0[lane] = status }
        store.changes.notify()
        return until
    }

    /// It throws if the write is to be tried again.
    private func deliver(_ write: QueuedWrite, file: File.Content?, isFirstTry: Bool, as session: Session?) async throws
    {
        let renewal = Task { [store, claimant] in
            while true {
                try await Task.sleep(for: Tables.claimTime / 3)
                try await store.write(notifies: false) { try $0.renewClaim(on: write, for: claimant) }
            }
        }
        defer { renewal.cancel() }
        do {
            do {
                let reply = try await send(write, file: file, isFirstTry: isFirstTry, as: session)
                try await complete(write, reply: reply)
            } catch let error as BelfryError where error.kind == .refused {
                try await settle(write, refusedWith: error, as: session)
            }
        } catch {
            let failure = BelfryError(error, otherwise: .unavailable)
            let isUnapplied = isFirstTry && failure.kind == .notLoggedIn
            // If this fails too, the claim runs out by itself.
            _ = try? await store.write(notifies: false) { [claimant] in
                try $0.releaseClaim(on: write, for: claimant, after: failure, isUnapplied: isUnapplied)
            }
            throw error
        }
    }

    private func complete(_ write: QueuedWrite, reply: JSON) async throws {
        let endsAccount = write.kind == .delete && write.target == ObjectRef(className: User.className, id: write.owner)
        try await store.write(as: write.owner) { [sessions] tables in
            try tables.complete(write, reply: reply)
            guard endsAccount else { return }
            try tables.erase()
            try sessions.save(nil) { $0.owner == write.owner }
        }
    }

    private func settle(_ write: QueuedWrite, refusedWith error: BelfryError, as session: Session?) async throws {
        if write.kind == .delete, error.code == BelfryError.notFound.code, try await isGone(write.target, as: session) {
            return try await complete(write, reply: [:])
        }
        // Only an upstream says this of a repeat, since it keeps no replies.
        let isRepeat = error.code == ParseError.Code.duplicateRequest.rawValue
        let message = isRepeat ? "The server has seen an earlier try, and may have applied it." : error.message
        try await store.write { try $0.setAside(write, because: BelfryError(.refused, message, code: error.code)) }
    }

    /// The server refuses a deletion in the same way if the object is gone already, and if the user may only read it.
    private func isGone(_ ref: ObjectRef, as session: Session?) async throws -> Bool {
        do {
            _ = try await sessions.send("GET", ["classes", ref.className, ref.id], as: session)
            return false
        } catch let error as BelfryError where error.kind == .refused {
            return error.code == BelfryError.notFound.code
        }
    }

    private func send(_ write: QueuedWrite, file: File.Content?, isFirstTry: Bool, as session: Session?) async throws
        -> JSON
    {
        // The installation goes as whoever is logged in, so that a webhook can check its `user`. It has no operator
        // that could count twice under another owner's key.
        let session = write.kind == .installation ? try sessions.active() : session
        let target = write.target
        let route: (method: String, path: [String], replyKey: String?) =
            switch write.kind {
            case .create: ("POST", ["classes", target.className], "objectId")
            case .update: ("PUT", ["classes", target.className, target.id], "updatedAt")
            case .delete: ("DELETE", ["classes", target.className, target.id], nil)
            case .upload: ("POST", ["files", file?.name ?? ""], "name")
            case .installation: ("POST", ["installations"], "objectId")
            case .event: ("POST", ["events", target.id], nil)
            }
        var request = try server.request(route.method, route.path, session: session)
        request.headers["Idempotency-Key"] = write.idempotencyKey
        // This is what a Parse Server behind Belfry can be set to look at.
        request.headers["X-Parse-Request-Id"] = write.idempotencyKey
        request.body = write.kind == .delete ? nil : file?.data ?? Data(write.body.utf8)
        if let file { request.headers["Content-Type"] = file.type ?? "application/octet-stream" }
        let firstTry = isFirstTry ? write.key : nil
        let reply = try await sessions.send(request, as: session, firstTry: firstTry) { [progressHandlers] share in
            progressHandlers.current[target.id]?(share)
        }
        let isExpected = route.replyKey.map { reply[$0]?.string != nil } ?? (reply == [:])
        guard isExpected || (write.kind == .installation && reply["updatedAt"] != nil) else {
            throw Server.malformedReply
        }
        return reply
    }
}
