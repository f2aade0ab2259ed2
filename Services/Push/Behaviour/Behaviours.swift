import ParseCore
import Storage

/// Answers `$did` and `$didNot`, either for all installations or for a few.
///
/// For all, a `BehaviourSetBuilder` reads every event of the condition's name. For a few, a `BehaviourProbe` reads only
/// their own events. Both give the same answers, and neither writes to the analytics database.
struct Behaviours: BehaviourSource {
    let storage: PushStorage
    let analytics: ReadOnlyAnalyticsStorage
    /// For how many days raw events are kept.
    let retentionDays: Double

    /// Throws if a condition of the `where`, or of one of its subqueries, cannot be answered.
    func check(_ constraints: Where) throws(ParseError) {
        for behaviour in constraints.behavioursAtAnyDepth {
            _ = try BehaviourQuestion(behaviour, retentionDays: retentionDays)
        }
    }

    /// Does the same, and also throws if events have been removed that a condition will need at `time`.
    func check(_ constraints: Where, dueAt time: Timestamp) async throws {
        for behaviour in constraints.behavioursAtAnyDepth {
            try await requireEvents(for: try BehaviourQuestion(behaviour, retentionDays: retentionDays), askedAt: time)
        }
    }

    func storeSet(of behaviour: Behaviour, lasting lifetime: Duration, timeLimit: TimeLimit) async throws -> Int64 {
        var builder = BehaviourSetBuilder(
            question: try await question(for: behaviour), storage: storage, analytics: analytics, lifetime: lifetime,
            timeLimit: timeLimit)
        return try await builder.build()
    }

    func keys(meeting behaviour: Behaviour, among installations: [StoredObject]) async throws -> Set<Int64> {
        let probe = BehaviourProbe(installations: installations, storage: storage, analytics: analytics)
        return try await probe.keys(meeting: question(for: behaviour))
    }

    /// For each of a few installations, the clause of the `where` that it does not meet now, or nil if it meets them all.
    ///
    /// - Parameter answers: Those of the `where`'s subqueries.
    func failures(of constraints: Where, answers: [[JSON]], on installations: [StoredObject]) async throws -> [JSON?] {
        let filters = try await filters(of: constraints, answers: answers, for: installations)
        return try zip(filters, installations).map { try $0.failure(on: $1.object) }
    }

    /// For each of a few installations, the `where` with its conditions on behaviour decided for that one alone.
    func filters(of constraints: Where, answers: [[JSON]], for installations: [StoredObject]) async throws -> [Filter] {
        var members: [Set<Int64>] = []
        for behaviour in constraints.behaviours {
            members.append(try await keys(meeting: behaviour, among: installations))
        }
        let filter = constraints.filter(answers: answers)
        return installations.map { installation in
            filter.decidingBehaviours { members[$0].contains(installation.key) }
        }
    }

    /// The events that the `where` names and that nobody has sent, in the order of their names.
    func unknownEvents(in constraints: Where) async throws -> [String] {
        let named = Set(constraints.behavioursAtAnyDepth.compactMap(\.event))
        return try await unknownEvents(among: named.subtracting([Event.BuiltIn.pushOpened.rawValue]))
    }

    /// Once names have come past their limit, only the raw events could tell, so it then gives none.
    func unknownEvents(among named: Set<String>) async throws -> [String] {
        guard !named.isEmpty else { return [] }
        let known = try await analytics.read { try $0.names.find(names: Array(named.union([Event.other]))).map(\.name) }
        return known.contains(Event.other) ? [] : named.subtracting(known).sorted()
    }

    private func question(for behaviour: Behaviour) async throws -> BehaviourQuestion {
        let question = try BehaviourQuestion(behaviour, retentionDays: retentionDays)
        try await requireEvents(for: question, askedAt: behaviour.now)
        return question
    }

    /// After `eventRetentionDays` has been raised, the events of the added days are missing, and a `$didNot` would match
    /// too many devices. A condition without `days` asks only for what is kept.
    private func requireEvents(for question: BehaviourQuestion, askedAt time: Timestamp) async throws {
        guard question.behaviour.days != nil else { return }
        let (horizon, now) = try await analytics.read { (try $0.events.horizon(), $0.now) }
        let start = question.times.lowerBound + (time - question.behaviour.now)
        // Events that pass the retention while they are being read are not missing.
        let oldestKept = now - .seconds(retentionDays * 86_400) + BehaviourQuestion.clockTolerance
        guard horizon > max(start, oldestKept) else { return }
        throw ParseError(
            .invalidQuery,
            "$did and $didNot cannot look back before \(horizon.iso), since older events were removed under a lower "
                + "eventRetentionDays. Give fewer days.")
    }
}
