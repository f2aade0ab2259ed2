import ConfigModel
import ParseAPI
import ParseCore
import Platform
import Runtime
import Storage

/// The newest version, in memory. Reads need no database for it, so they go on while that is down.
final class LiveConfig: Sendable {
    /// How soon it notices a version that another process has written.
    private static let pollInterval = Duration.milliseconds(250)

    let streams: ChangeStreams
    private let storage: ConfigStorage
    private let pushStorage: ReadOnlyPushStorage
    private let clock: WallClock
    private let limits: Limits
    private let newest: Locked<Snapshot>

    init(storage: ConfigStorage, pushStorage: ReadOnlyPushStorage, clock: WallClock, limits: Limits) async throws {
        self.storage = storage
        self.pushStorage = pushStorage
        self.clock = clock
        self.limits = limits
        let snapshot = try await storage.read { store in
            let number = try store.newestNumber()
            return try Snapshot(
                version: number, document: try store.document(number), limits: limits, now: clock.now)
        }
        newest = Locked(snapshot)
        streams = ChangeStreams(version: snapshot.version, limit: limits.configStreams)
    }

    var snapshot: Snapshot { newest.current }

    /// Refuses a `where` that a find would refuse, such as `{"badge":{"gt":1}}`, which would silently match nobody.
    func checkTypes(of constraints: [Where]) async throws {
        guard !constraints.isEmpty else { return }
        try await pushStorage.read { tables in
            for each in constraints { try each.checkTypes(in: .installation, schema: tables.schemas.schema(of:)) }
        }
    }

    /// Polls for versions that other processes have written, until the task is cancelled.
    func followOtherWriters() async {
        await repeatUntilCancelled("Looking for a newer config") {
            try await Task.sleep(for: Self.pollInterval)
            let known = snapshot.version
            let other = try await storage.read { store in
                let number = try store.newestNumber()
                return number != known ? (number, try store.document(number)) : nil
            }
            guard let (number, document) = other else { return }
            try serve(document, as: number, replacing: known)
        }
    }

    func subject(installationId: String) async throws -> RuleSubject {
        let id = installationId.lowercased()
        let stored = try await withDatabaseDeadline { [pushStorage] in
            try await pushStorage.read { try $0.installations.find(installationId: id) }
        }
        return RuleSubject(installationId: id, installation: stored?.object, key: stored?.key)
    }

    /// What the snapshot's experiments have stored of the subject, by their object ids.
    func participants(of subject: RuleSubject, in snapshot: Snapshot) async throws -> [String: Participant] {
        try await participants(of: subject, in: snapshot.experiments.compactMap(\.self))
    }

    /// Returns the subject with the experiments whose treatment it keeps, though it no longer matches their `where`.
    func withJoinedExperiments(_ subject: RuleSubject, for positions: [Int], in snapshot: Snapshot, now: Timestamp)
        async throws -> RuleSubject
    {
        let undecided = positions.compactMap { snapshot.experiments[$0] }.filter {
            $0.dependsOnJoining(subject, now: now)
        }
        var subject = subject
        do {
            subject.join(try await participants(of: subject, in: undecided))
        } catch {
            throw Self.lookUpFailure(error)
        }
        return subject
    }

    /// Looks the installation up only if one of the parameters needs it. If that fails, the read fails too. A device
    /// would cache a wrong value, whereas after an error it keeps the value that it has.
    func subject(installationId: String, for positions: [Int], in snapshot: Snapshot, givenFields: [String] = [])
        async throws -> RuleSubject
    {
        let bare = RuleSubject(installationId: installationId.lowercased(), installation: nil)
        let isNeeded = positions.contains { snapshot.needsLookUp(forParameter: $0, of: bare, givenFields: givenFields) }
        guard isNeeded else { return bare }
        do {
            return try await subject(installationId: installationId)
        } catch {
            throw Self.lookUpFailure(error)
        }
    }

    /// Writers finish in any order, so a version that is older than the one being served is ignored.
    ///
    /// - Parameter known: A version that even an older one replaces, because it is no longer the database's newest,
    ///   as after a failover or a restore.
    func serve(_ document: ConfigDocument, as number: Int, replacing known: Int? = nil) throws {
        func replaces(_ served: Snapshot) -> Bool { number > served.version || served.version == known }
        guard replaces(snapshot) else { return }
        let replacement = try Snapshot(version: number, document: document, limits: limits, now: clock.now)
        newest.withLock { served in
            guard replaces(served) else { return }
            served = replacement
            streams.announce(version: number)  // Under the lock, so that streams get versions in the order served.
        }
    }

    private func participants(of subject: RuleSubject, in experiments: [ServedExperiment]) async throws
        -> [String: Participant]
    {
        guard let key = subject.key, !experiments.isEmpty else { return [:] }
        return try await withDatabaseDeadline { [storage] in
            try await storage.read { try $0.participants.find(key, inExperiments: experiments.map(\.objectId)) }
        }
    }

    private static func lookUpFailure(_ error: any Error) -> ParseError {
        Log.recurring(.error, "A config rule needs an installation, which cannot be read: \(error)")
        return ParseError(.tryLater, "The config depends on the installation, which cannot be read. Try again later.")
    }
}
