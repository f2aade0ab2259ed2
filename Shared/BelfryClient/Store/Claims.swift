import Foundation
internal import ParseCore

/// What a sender is to do next in one lane.
enum NextStep: Sendable {
    case send(QueuedWrite, file: File.Content?, isFirstTry: Bool)
    /// The write that was first has been set aside.
    case lookAgain
    /// The first write is being sent by another process.
    case waitForOthers
    /// The first write must follow one that was made while nobody was logged in.
    case waitForDevice
    case idle
}

/// A sender claims a write for a short time, which it renews. Unlike a file lock, a claim can be held by a process
/// that iOS has suspended, and it runs out by itself. If two send a write after all, its key makes that harmless.
extension Tables {
    static let claimTime = Duration.seconds(15)

    func claimNext(in lane: Lane, for claimant: String) throws -> NextStep {
        // A write that may have been applied goes first, even if an older one has been queued again since.
        let first = try database.run(
            """
            SELECT * FROM queued_write WHERE owner = \(owner) AND lane = \(lane.rawValue) AND failure IS NULL
            ORDER BY first_try IS NULL, key LIMIT 1
            """)
        guard let row = first.first else { return .idle }
        if Self.isClaimed(row, byOtherThan: claimant) { return .waitForOthers }
        let write = try QueuedWrite(row)
        if let firstTry = write.firstTry {
            // Saving the installation twice does no harm.
            if now - firstTry > QueuedWrite.keyLifetime, write.kind != .installation {
                let message = "Its first try, over 30 days ago, had no answer. The server may have applied it."
                try setAside(write, because: BelfryError(.expired, message))
                return .lookAgain
            }
        } else {
            if let step = try checkDependencies(of: write) { return step }
            let body = try resolve(.object(write.fields)).text
            try database.run(
                "UPDATE queued_write SET body = \(body), first_try = \(now.milliseconds) WHERE key = \(write.key)")
        }
        try database.run(
            "UPDATE queued_write SET claimant = \(claimant), claimant_pid = \(Int64(getpid())) WHERE key = \(write.key)"
        )
        try renewClaim(on: write, for: claimant)
        let file = write.kind == .upload ? try row.required(try file(id: write.target.id), "file") as File.Content : nil
        return .send(try self.write(key: write.key) ?? write, file: file, isFirstTry: write.firstTry == nil)
    }

    func renewClaim(on write: QueuedWrite, for claimant: String) throws {
        let until = (Timestamp.now + Self.claimTime).milliseconds
        try database.run(
            "UPDATE queued_write SET claimed_until = \(until) WHERE key = \(write.key) AND claimant = \(claimant)")
    }

    /// - Parameter isUnapplied: Whether it is certain that no try has been applied, so that the write cannot expire.
    func releaseClaim(on write: QueuedWrite, for claimant: String, after error: BelfryError, isUnapplied: Bool) throws {
        try database.run(
            """
            UPDATE queued_write SET claimant = NULL, last_error = \(error: error),
            first_try = \(isUnapplied ? nil : write.firstTry?.milliseconds)
            WHERE key = \(write.key) AND claimant = \(claimant)
            """)
    }

    /// Returns nil if the server has all that the write refers to, or must follow.
    private func checkDependencies(of write: QueuedWrite) throws -> NextStep? {
        for id in write.dependencies where try resolve(id: id) == id {
            let creation = try creation(of: id)
            if let creation, creation.failure == nil, creation.lane != write.lane { return .waitForDevice }
            let failure =
                creation?.failure ?? BelfryError(.dependencyFailed, "It needs an object or a file that was discarded.")
            try setAside(write, because: Self.dependencyFailure(failure), cause: creation?.key)
            return .lookAgain
        }
        let followsDevice =
            try write.lane == .user && seen(by: "").hasWaitingWrite(to: write.target, where: "key < \(write.key)")
        return followsDevice ? .waitForDevice : nil
    }

    private static func isClaimed(_ row: SQLRow, byOtherThan claimant: String) -> Bool {
        guard let holder = row.optionalText("claimant"), holder != claimant,
            let until = row.optionalInteger("claimed_until"),
            let pid = row.optionalInteger("claimant_pid").flatMap({ pid_t(exactly: $0) })
        else { return false }
        let timeLeft = Timestamp(milliseconds: until) - Timestamp.now
        // More than a whole claim is left only if the clock has been set back. Signal 0 only asks if a process exists.
        return timeLeft > .zero && timeLeft <= claimTime && (kill(pid, 0) == 0 || errno != ESRCH)
    }
}
