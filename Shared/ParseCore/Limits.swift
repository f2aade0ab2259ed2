/// How much one request may ask for. Each is a setting under `limits`.
package struct Limits: Sendable {
    /// Not a setting: an installation's id, token and app go into database indexes, whose entries have a bounded size.
    package static let identifierBytes = 1024
    /// For a `deviceToken` that is a Web Push subscription. With an `appIdentifier`, it still fits PostgreSQL's index.
    package static let subscriptionBytes = 1600
    /// The same for an objectId that comes from outside, as in a relation or an import.
    package static let objectIdBytes = 256
    /// The most installations that saves leave with the same device token. It bounds what a save or a push has to look
    /// at for that token.
    package static let tokenHolders = 50
    /// The most dotted keys, such as `a.b`, in one save by a client. Each one copies the value that it writes into.
    package static let dottedKeys = 200
    /// The most members that one save by a client adds to relations and removes from them.
    package static let relationMembers = 10_000
    /// The most fields in the `order` of a find on app data. Each costs a pass over every row's value.
    package static let sortKeys = 32
    /// The same for the steps of all paths in `include`. `a.b,a.c` has three.
    package static let includeSteps = 100

    package var bodyBytes = 20 << 20
    package var urlBytes = 256 << 10
    package var jsonDepth = 64
    package var jsonValues = 1_000_000
    package var requestSeconds = 60
    package var connections = 16_000
    package var installationBytes = 128 << 10
    package var objectBytes = 1 << 20
    package var findRows = 100_000
    package var findReplyBytes = 32 << 20
    package var classes = 1000
    package var columns = 1000
    package var channels = 10_000
    package var batchItems = 1000
    package var batchReplyBytes = 20 << 20
    package var batchSeconds = 45
    package var transactionMilliseconds = 250
    package var queryClauses = 1000
    package var inValues = 100_000
    package var regexSteps = 200_000
    package var querySeconds = 60
    package var configParameters = 3000
    package var configBytes = 1 << 20
    package var configRules = 100
    package var configStreams = 2000
    package var bulkEvents = 10_000
    package var eventTextBytes = 256
    package var eventNames = 2000
    package var eventDimensions = 100
    package var dimensionValues = 10_000
    package var waitingEvents = 50_000
    package var diskReserveMegabytes = 200
    package var seriesPoints = 300_000
    package var savedViews = 1000
    package var subqueryValues = 500_000
    package var upstreamSeconds = 60
    package var upstreamRequests = 2000
    package var webhookSeconds = 15
    package var webhookCalls = 100

    package init() {}

    /// Reads JSON that came from outside. `subject` names it in the error.
    package func json(from bytes: [UInt8], subject: String) throws(ParseError) -> JSON {
        do {
            return try JSON(parsing: bytes, maxDepth: jsonDepth, maxValues: jsonValues)
        } catch {
            throw ParseError(error, in: subject)
        }
    }

    /// Reads a string that may hold JSON, and returns nil if it does not. JSON that is past a limit is still refused.
    package func jsonIfWellFormed(_ text: String, subject: String) throws(ParseError) -> JSON? {
        do {
            return try json(from: Array(text.utf8), subject: subject)
        } catch {
            if error.code == .pastLimit { throw error }
            return nil
        }
    }
}
