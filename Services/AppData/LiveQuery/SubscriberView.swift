import Objects
import ParseCore
import Storage

/// What one subscription may see of its class, with the permissions, the session and the roles of one moment.
final class SubscriberView: Sendable {
    /// What a subscriber is told of a write. The raw values are the protocol's.
    enum Operation: String {
        case create, update, delete, enter, leave
    }

    let subscription: Subscription
    private let filter: Filter
    private let mayRead: @Sendable (ParseObject) -> Bool
    private let presenter: RowPresenter

    /// Throws what a find with the subscription's query would.
    ///
    /// - Parameter sessionCaller: Whom the subscription's token stands for. Nil if it has none, or the session has ended.
    init(of schema: Schema, for subscription: Subscription, as sessionCaller: Caller?) throws {
        guard subscription.sessionToken == nil || sessionCaller != nil else {
            throw ParseError.invalidSession
        }
        let query = subscription.query
        let caller = subscription.client.isMaster ? nil : sessionCaller ?? .anonymous
        self.subscription = subscription
        presenter = RowPresenter(schema, for: caller, fileURLs: subscription.client.fileURLs)
        if let access = presenter.access {
            mayRead = try access.rowTest(for: query.constraints.isOneObjectId ? .get : .find)
        } else {
            mayRead = { _ in true }
        }
        let resolver = WhereResolver(for: caller) { _ in schema }
        let resolved = try resolver.resolve(
            query.constraints, in: query.parseClass, alsoNaming: query.watched.map(\.root))
        guard !resolved.needsAnswers else { throw LiveQuery.needsOtherRows }
        filter = resolved.filter(answers: [])
    }

    /// Returns nil if the change is nothing to this subscriber.
    func operation(for change: RowChange, timer: MatchTimer) throws -> Operation? {
        // The query never runs on a hidden row, since even its failure would tell something.
        func matches(_ row: ParseObject?) throws -> Bool {
            guard let row, mayRead(row) else { return false }
            return try timer.test(row, against: filter)
        }
        let didMatch = try matches(change.old)
        guard try matches(change.new), let new = change.new else {
            guard didMatch else { return nil }
            return change.new == nil ? .delete : .leave
        }
        if change.old != nil, !didMatch { return .enter }
        guard subscription.query.watches(changeFrom: change.old, to: new) else { return nil }
        return didMatch ? .update : .create
    }

    func send(_ operation: Operation, for change: RowChange) {
        var content = JSONObject()
        content["object"] = (change.new ?? change.old).map(shown)
        content["original"] = change.new == nil ? nil : change.old.map(shown)
        subscription.send(operation.rawValue, content)
    }

    /// The iOS client takes a row for an object only if it has `__type`.
    private func shown(_ row: ParseObject) -> JSON {
        let query = subscription.query
        var fields: JSONObject =
            mayRead(row)
            ? query.projection.selecting(from: presenter.fields(of: row)) : ["objectId": .string(row.objectId)]
        fields["__type"] = "Object"
        fields["className"] = .string(query.parseClass.name)
        return .object(fields)
    }
}
