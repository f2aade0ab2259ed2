import ParseCore
import RegexMatching
import Storage

/// The body of `POST /push`, parsed and checked. A campaign stores the body as JSON, which is parsed again when needed.
struct PushRequest: Sendable {
    /// How the push names its devices.
    enum Audience: Sendable {
        /// A `where`, or the `channels` written as one.
        case constraints(JSONObject)
        case saved(audienceId: String)
        /// The devices that an earlier push reached.
        case followUp(pushId: String)
        /// The devices that an experiment has held back for its launch.
        case launchGroup(pushId: String)
    }

    /// In a launch's stored body, this key names the experiment. No caller may give it, since a launch happens once.
    static let launchKey = "_launchOf"

    let audience: Audience
    let audienceId: String?
    let experiment: Experiment?
    /// The push's only variant, or that of the arm which starts first.
    let earliestVariant: Variant
    let name: String?
    /// The sender's limit, in devices a second.
    let rate: Double?
    let isUrgent: Bool
    /// Whether the sender has put it outside the sending policy.
    let isExempt: Bool
    /// A later push with the same key cancels this one.
    let supersedeKey: String?
    let goal: Goal?
    /// The share of the audience that is not sent to. Nil if that is none.
    let holdoutPercent: Double?

    init(_ body: JSONObject, createdAt: Timestamp, limits: Limits) throws(ParseError) {
        audienceId = try Self.text("audience_id", in: body)
        audience = try Self.audience(body, audienceId: audienceId, limits: limits)
        supersedeKey = try Self.text("supersede_key", in: body)
        if let json = body["experiment"]?.nonNull {
            let experiment = try Experiment(json, of: body, createdAt: createdAt, supersedeKey: supersedeKey)
            self.experiment = experiment
            earliestVariant = experiment.earliestVariant
        } else {
            experiment = nil
            earliestVariant = try Variant(body, createdAt: createdAt, supersedeKey: supersedeKey)
        }
        name = try Self.text("name", in: body)
        rate = try body["rate"]?.nonNull.map { value throws(ParseError) in
            guard let rate = value.number, rate >= 0.001 else {
                throw .invalidPush("rate must be a number of devices a second, 0.001 or more.")
            }
            return min(rate, 1e9)
        }
        isUrgent = try Self.flag("urgent", in: body)
        isExempt = try Self.flag("exempt", in: body)
        goal = try body["goal"]?.nonNull.map { json throws(ParseError) in try Goal(json, limits: limits) }
        guard let percent = (body["holdout_percent"]?.nonNull ?? 0).number, percent >= 0, percent < 100 else {
            throw .invalidPush("holdout_percent must be a number from 0 to below 100.")
        }
        holdoutPercent = percent > 0 ? percent : nil
        guard earliestVariant.schedule.ifPast == .send || hasLocalTime else {
            throw .invalidPush("if_past needs a push_time without a zone, which is read in each device's own.")
        }
    }

    init(_ stored: CampaignRequest, limits: Limits) throws(ParseError) {
        try self.init(stored.body, createdAt: stored.createdAt, limits: limits)
    }

    /// The arms that its devices can be in. For a plain push, that is only nil.
    var arms: [Arm?] { experiment == nil ? [nil] : Arm.allCases }

    var hasLocalTime: Bool { arms.contains { variant($0).schedule.isLocal } }

    func variant(_ arm: Arm?) -> Variant { arm.flatMap { experiment?[$0] } ?? earliestVariant }

    /// The paths of its placeholders, in all arms.
    var templatePaths: [TemplatePath] { arms.flatMap { variant($0).message.template?.paths ?? [] }.withoutRepeats }

    /// The dimensions that its placeholders take from a triggering event.
    var eventDimensions: Set<String> { Set(templatePaths.compactMap(\.eventDimension)) }

    /// Reads a boolean from the body. A missing one is false.
    static func flag(_ key: String, in body: JSONObject) throws(ParseError) -> Bool {
        guard let flag = (body[key]?.nonNull ?? false).bool else { throw .invalidPush("\(key) must be true or false.") }
        return flag
    }

    /// Reads an optional string from the body. An empty one counts as missing.
    static func text(_ key: String, in body: JSONObject) throws(ParseError) -> String? {
        guard let value = body[key]?.nonNull else { return nil }
        guard let text = value.string, text.utf8.count <= 1024 else {
            throw .invalidPush("\(key) must be a string of up to 1024 bytes.")
        }
        return text.isEmpty ? nil : text
    }

    /// Parses a push's `where`. An error in it has code 115, like the other errors in a push.
    static func parse(constraints: JSON, now: Timestamp, limits: Limits) throws(ParseError) -> Where {
        do {
            return try Where(constraints, now: now, limits: limits, regexEngine: .pcre2)
        } catch {
            throw error.asInvalidWhere
        }
    }

    private static func audience(_ body: JSONObject, audienceId: String?, limits: Limits) throws(ParseError) -> Audience
    {
        if let pushId = try text(launchKey, in: body) { return .launchGroup(pushId: pushId) }
        switch (body["channels"]?.nonNull, body["where"]?.nonNull, try text("follow_up", in: body)) {
        case (let channels?, nil, nil):
            guard channels.array?.allSatisfy({ $0.string != nil }) == true else {
                throw .invalidPush("channels must be an array of strings.")
            }
            return .constraints(["channels": ["$in": channels]])
        case (nil, let constraints?, nil):
            do {
                return .constraints(try Where.object(from: constraints, limits: limits))
            } catch {
                throw error.asInvalidWhere
            }
        case (nil, nil, let pushId?):
            return .followUp(pushId: pushId)
        case (nil, nil, nil):
            guard let audienceId else { throw .invalidPush("A push needs channels, where, audience_id or follow_up.") }
            return .saved(audienceId: audienceId)
        default:
            throw .invalidPush("Give only one of channels, where and follow_up.")
        }
    }
}

extension ParseError {
    static func invalidPush(_ message: String) -> ParseError { ParseError(.invalidPush, message) }

    /// This error from a push's `where`, as the push's sender is told it.
    var asInvalidWhere: ParseError { code == .pastLimit ? self : .invalidPush("Bad where. \(message)") }
}
