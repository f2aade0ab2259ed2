import ParseAPI
import ParseCore
import TextMatching

/// The `query` of a subscription. Whether its subscriber may ask it is for `SubscriberView` to say.
struct LiveQuery: Sendable {
    /// `fields` is the older name of `keys`, which Parse-Swift still sends.
    private static let keys = ["className", "where", "keys", "fields", "watch"]

    let parseClass: ParseClass
    let constraints: Where
    let projection: Projection
    /// If there are any, `create` and `update` are sent only when one of them has changed.
    let watched: [FieldPath]
    /// A rough measure of the memory that it takes: the size of its message, and that of its larger patterns.
    let size: Int

    init(_ json: JSON?, size messageSize: Int, context: LiveQueryContext) throws {
        guard let query = json?.object, let className = query["className"]?.string else {
            throw LiveQueryError.malformed("query must be an object with className.")
        }
        if let unknown = query.first(where: { !$0.value.isNull && !Self.keys.contains($0.key) })?.key {
            throw LiveQueryError.malformed("query takes className, where, keys and watch, but not \(unknown.quoted).")
        }
        let settings = context.server.settings
        parseClass = try ParseClass(name: className)
        guard settings.appData?.isLiveClass(parseClass) == true else {
            throw ParseError(.forbidden, "The class \(className) is not among liveQuery.classNames.")
        }
        let regexEngine = TimedRegexEngine(timer: context.matchTimer)
        constraints = try Where(
            query["where"]?.nonNull ?? [:], in: parseClass, now: context.server.clock.now, limits: settings.limits,
            regexEngine: regexEngine, textEngine: .snowball)
        guard !constraints.needsAnswers else { throw Self.needsOtherRows }
        size = messageSize + regexEngine.compiledSize

        // An event includes no other rows, so a dotted key selects its whole field.
        let selected = try Self.paths("keys", in: query) ?? Self.paths("fields", in: query)
        let parameters: JSONObject = ["keys": selected.map { .array($0.map { .string($0.root) }) } ?? .null]
        projection = try Projection(parameters, in: parseClass, limits: settings.limits)
        watched = try Self.paths("watch", in: query) ?? []
    }

    static let needsOtherRows = ParseError(
        .invalidQuery, "A live query tests one row at a time, so it cannot have subqueries or conditions on relations.")

    /// Whether the write has changed one of the watched fields, or none is watched.
    func watches(changeFrom old: ParseObject?, to new: ParseObject) -> Bool {
        watched.isEmpty || watched.contains { path in path.values(in: new) != old.map(path.values) ?? [] }
    }

    /// An empty list counts as absent.
    private static func paths(_ key: String, in query: JSONObject) throws -> [FieldPath]? {
        guard let value = query[key]?.nonNull else { return nil }
        guard let names = value.array?.compactMap(\.string), names.count == value.array?.count else {
            throw LiveQueryError.malformed("\(key) must be a list of field names.")
        }
        return names.isEmpty ? nil : try names.map { try FieldPath($0) }
    }
}
