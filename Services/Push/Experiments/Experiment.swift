import ParseCore
import Storage

/// The `experiment` of a push, parsed and checked.
///
/// An experiment sends two variants to two equal groups of devices, its arms, and compares how often they are opened,
/// or reach the push's goal. The rest of the audience is the launch group, which is held back until the sender
/// chooses an arm for it.
struct Experiment: Sendable {
    static let maxSecondsUntilComparable = 86_400

    let a: Variant
    let b: Variant
    /// The share of the audience that the arms take together. Only a preview may leave it open.
    let percent: Double?

    init(_ json: JSON, of body: JSONObject, createdAt: Timestamp, supersedeKey: String?) throws(ParseError) {
        let experiment = try Self.object(json, named: "experiment", keys: ["percent", "a", "b"])
        func variant(_ arm: Arm) throws(ParseError) -> Variant {
            let changes = try Self.object(
                experiment[arm.name], named: "experiment.\(arm.name)", keys: ["data", "image", "link", "push_time"])
            do {
                return try Variant(try Self.apply(changes, to: body), createdAt: createdAt, supersedeKey: supersedeKey)
            } catch {
                throw .invalidPush(error.message.prefixed(with: arm))
            }
        }
        a = try variant(.a)
        b = try variant(.b)
        let requestedPercent = try experiment["percent"]?.nonNull.map(Self.percent)
        // When the winning time is known it has passed, so there is nothing to hold a launch group for.
        percent = a.schedule.start == b.schedule.start ? requestedPercent : 100
    }

    subscript(arm: Arm) -> Variant { arm == .a ? a : b }

    /// The variant that starts first, or A's if they start together.
    var earliestVariant: Variant { b.schedule.firstStart < a.schedule.firstStart ? b : a }

    var differsInTime: Bool { a.schedule.start != b.schedule.start }

    /// How long after the last send the arms can be compared, or nil if they are sent at the same time.
    ///
    /// In a test of two times, the earlier arm leads at first merely because it has had longer to be opened. That no
    /// longer counts for much after twenty times its head start, or after a day, by when opens have died down.
    var secondsUntilComparable: Int? {
        guard differsInTime else { return nil }
        // Between a local time and an instant, the head start differs from zone to zone.
        guard a.schedule.isLocal == b.schedule.isLocal else { return Self.maxSecondsUntilComparable }
        let headStart = abs((a.schedule.firstStart - b.schedule.firstStart).components.seconds)
        return min(Self.maxSecondsUntilComparable, 20 * Int(headStart))
    }

    /// An arm's `data` is laid over the push's key by key, and null removes a key.
    private static func apply(_ changes: JSONObject, to body: JSONObject) throws(ParseError) -> JSONObject {
        guard var data = (body["data"]?.nonNull ?? [:]).objectOrEmptyList,
            let overrides = (changes["data"]?.nonNull ?? [:]).objectOrEmptyList
        else { throw .invalidPush("data must be an object.") }
        data = data.merging(overrides).filter { !$0.value.isNull || overrides[$0.key] == nil }
        var body = body
        body["experiment"] = nil
        body["data"] = .object(data)
        body["push_time"] = changes["push_time"]?.nonNull ?? body["push_time"]
        for key in ["image", "link"] { body[key] = (changes[key] ?? body[key])?.nonNull }
        return body
    }

    private static func percent(_ json: JSON) throws(ParseError) -> Double {
        guard let percent = json.number, percent > 0, percent <= 100 else {
            throw .invalidPush("experiment.percent must be a number above 0, and at most 100.")
        }
        return percent
    }

    private static func object(_ json: JSON?, named name: String, keys: [String]) throws(ParseError) -> JSONObject {
        guard let object = json?.objectOrEmptyList else { throw .invalidPush("\(name) must be an object.") }
        if let unknownKey = object.keys.first(where: { !keys.contains($0) }) {
            throw .invalidPush("\(name) cannot have \(unknownKey.quoted); it takes \(keys.joined(separator: ", ")).")
        }
        return object
    }
}

extension String {
    /// This message, preceded by the name of the arm that it is about, if any.
    func prefixed(with arm: Arm?) -> String { arm.map { "Arm \($0.name): \(self)" } ?? self }
}
