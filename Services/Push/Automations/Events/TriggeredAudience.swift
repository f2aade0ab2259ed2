import ParseCore
import Storage

/// Tells which of a few devices an automation's push can go to right now.
struct TriggeredAudience: Sendable {
    /// The push as it stands now.
    struct Push: Sendable {
        /// With a saved audience copied into its `where`.
        let body: JSONObject
        let request: PushRequest
        /// What a device must still match if its row changes while the push is held.
        let lastingConstraints: JSON
    }

    /// Why a device does not get the push.
    struct Exclusion: Sendable {
        let reason: String
        /// The clause of the push's `where` that it does not meet.
        var clause: JSON?
    }

    /// The keys of the devices that were tested, in ascending order.
    let installations: [Int64]
    /// Those that no longer exist.
    private(set) var deleted: Set<Int64> = []
    private(set) var exclusions: [Int64: Exclusion] = [:]
    /// Those that can be sent to, whether or not they are excluded.
    private(set) var members: [AudienceMember] = []
    /// Those that are excluded only for having no token. They are tested only if the push has a goal.
    private(set) var matchingWithoutToken: Set<Int64> = []
    private(set) var push: Result<Push, ParseError>

    /// Why the push can no longer be made.
    var refusal: String? { if case .failure(let error) = push { error.message } else { nil } }

    /// Throws only for an error that may pass, such as an upstream that is down.
    init(of automation: Automation, among installations: [Int64], context: PushContext) async throws {
        self.installations = installations
        let gateway = context.gateways.settings.defaultGateway
        let found = try await context.storage.read { tables in
            (
                existing: try tables.installations.sizes(keys: installations),
                members: try tables.installations.members(keys: installations, gateway: gateway)
            )
        }
        deleted = Set(installations.filter { found.existing[$0] == nil })
        members = found.members
        do {
            let (push, constraints) = try await Self.prepare(automation.definition.push, context: context)
            self.push = .success(push)
            let sendable = members.map(\.record.installation)
            let hasGoal = push.request.goal != nil
            try await exclude(among: hasGoal ? installations : sendable, by: constraints, context: context)
            for key in Set(installations).subtracting(sendable) {
                if hasGoal, exclusions[key] == nil { matchingWithoutToken.insert(key) }
                exclusions[key] = Exclusion(reason: "NoDeviceToken")
            }
        } catch let refusal as ParseError where refusal.status < 500 {
            push = .failure(refusal)
            for key in installations { exclusions[key] = Exclusion(reason: "PushRefused") }
        }
    }

    private static func prepare(_ stored: JSONObject, context: PushContext) async throws -> (Push, Where) {
        let now = context.clock.now
        let limits = context.limits
        guard !context.gateways.settings.isEmpty else {
            throw ParseError.invalidPush("There are no gateway credentials.")
        }
        var body = ValidatedAutomation.withAudience(stored)
        if case .saved(let id) = try PushRequest(body, createdAt: now, limits: limits).audience {
            body["where"] = try await context.storage.read { try SavedAudiences($0).constraints(of: id) }
            guard body["where"] != nil else {
                throw ParseError.invalidPush("The audience \(id.quoted) does not exist.")
            }
        }
        let request = try PushRequest(body, createdAt: now, limits: limits)
        guard case .constraints(let clauses) = request.audience else {
            throw ParseError.invalidPush("The push names no audience that a device can be tested against.")
        }
        // Subqueries and behaviour are tested once, since a campaign would have to store their whole answers.
        let lasting = try clauses.filter { clause in
            let parsed = try PushRequest.parse(constraints: .object(JSONObject([clause])), now: now, limits: limits)
            return !parsed.needsAnswers
        }
        let push = Push(body: body, request: request, lastingConstraints: .object(lasting))
        return (push, try PushRequest.parse(constraints: .object(clauses), now: now, limits: limits))
    }

    private mutating func exclude(among keys: [Int64], by constraints: Where, context: PushContext) async throws {
        let answers = try await context.search(isAwaited: false).answers(for: constraints)
        guard !constraints.filter(answers: answers).isEmpty else { return }
        let rows = try await context.storage.read { try $0.installations.find(keys: keys) }
        deleted.formUnion(Set(keys).subtracting(rows.map(\.key)))
        do {
            try await exclude(rows, by: constraints, answers: answers, context: context)
        } catch let error as ParseError where error.code == .pastLimit {
            // One device's text can take a regular expression past its limit, which must not cost the others their push.
            for row in rows {
                do {
                    try await exclude([row], by: constraints, answers: answers, context: context)
                } catch let error as ParseError where error.code == .pastLimit {
                    exclusions[row.key] = Exclusion(reason: "PatternLimit")
                }
            }
        }
    }

    private mutating func exclude(
        _ rows: [StoredObject], by constraints: Where, answers: [[JSON]], context: PushContext
    )
        async throws
    {
        let clauses = try await context.behaviours.failures(of: constraints, answers: answers, on: rows)
        for (row, clause) in zip(rows, clauses) where clause != nil {
            exclusions[row.key] = Exclusion(reason: "DoesNotMatch", clause: clause)
        }
    }
}
