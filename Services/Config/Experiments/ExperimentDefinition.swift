import AnalyticsModel
import ConfigModel
import ParseAPI
import ParseCore

/// The checked body of `POST /config/experiments`.
struct ExperimentDefinition: Sendable {
    static let keys: [AcceptedKey] =
        ["parameter", "value", "percent", .constraints]
        + ["goal", "guard"].map { AcceptedKey($0, holding: .object(["event", "where", "source"])) }

    /// Each costs every config read a hash.
    private static let maxRunning = 100

    let parameter: String
    let constraints: Where
    /// The body as it is stored, and shown in reports.
    let json: JSON
    private let rule: JSONObject

    init(_ body: JSONObject, limits: Limits, now: Timestamp) throws(ParseError) {
        guard let parameter = body["parameter"]?.string else {
            throw ParseError(.invalidJSON, "An experiment needs parameter, the name of a config parameter.")
        }
        guard let value = body["value"], value["__op"] == nil else {
            throw ParseError(.invalidJSON, "An experiment needs the value to try, which cannot be an operator.")
        }
        guard let percent = body["percent"]?.number, percent > 0, percent <= 50 else {
            throw ParseError(.invalidJSON, "percent must be above 0 and at most 50, since the control is as large.")
        }
        var rule: JSONObject = ["value": try value.checkedAsSent(), "percent": .number(percent)]
        rule["where"] = body["where"]?.nonNull
        var events: JSONObject = [:]
        for key in ["goal", "guard"] { events[key] = try Self.event(key, in: body, limits: limits) }
        guard !events.isEmpty else {
            throw ParseError(.invalidJSON, #"An experiment needs a goal or a guard, such as {"event":"Paid"}."#)
        }
        self.parameter = parameter
        self.rule = rule
        constraints = try ConfigRule(.object(rule), limits: limits, now: now).constraints
        json = .object((["parameter": .string(parameter)] as JSONObject).merging(rule).merging(events))
    }

    /// Returns the config with this experiment running in it.
    func started(as objectId: String, in config: ConfigDocument) throws(ParseError) -> ConfigDocument {
        guard let current = config[parameter] else {
            throw ParseError(.invalidJSON, "The config has no parameter \(parameter.quoted). Give it a value first.")
        }
        guard !current.isSecret else {
            throw ParseError(.invalidJSON, "\(parameter.quoted) is a secret, which no device is served.")
        }
        if let other = current.experiment {
            throw ParseError(
                .conflict, "\(parameter.quoted) has the experiment \(other.objectId). Stop or ship that first.")
        }
        guard config.entries.count(where: { $0.parameter.experiment != nil }) < Self.maxRunning else {
            throw ParseError(.pastLimit, "The number of running experiments is at the limit of \(Self.maxRunning).")
        }
        return config.changing(parameter) { $0.experiment = RunningExperiment(objectId: objectId, rule: rule) }
    }

    private static func event(_ key: String, in body: JSONObject, limits: Limits) throws(ParseError) -> JSON? {
        guard let given = body[key]?.nonNull else { return nil }
        guard let definition = given.object else {
            throw ParseError(.invalidJSON, #"\#(key) must be an object, such as {"event":"Paid"}."#)
        }
        do {
            return .object(try TrackedEvent(definition, limits: limits).definition)
        } catch {
            throw ParseError(.invalidJSON, "\(key).\(error.message)")
        }
    }
}
