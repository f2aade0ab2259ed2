import ParseCore
import Runtime

extension LimitOption {
    /// Every setting under `limits`, in the order in which `--help` lists them.
    package static let all: [LimitOption] = [
        LimitOption(name: "bodyBytes", path: \.bodyBytes, help: "size of a request's body"),
        LimitOption(name: "urlBytes", path: \.urlBytes, help: "size of a request's URL", maxValue: 16_777_216),
        LimitOption(name: "jsonDepth", path: \.jsonDepth, help: "nesting of JSON", maxValue: 200),
        LimitOption(name: "jsonValues", path: \.jsonValues, help: "values in one JSON text"),
        LimitOption(name: "requestSeconds", path: \.requestSeconds, help: "time for a client to send its request"),
        LimitOption(name: "connections", path: \.connections, help: "open client connections"),
        LimitOption(name: "installationBytes", path: \.installationBytes, help: "size of an installation's JSON"),
        LimitOption(name: "objectBytes", path: \.objectBytes, help: "size of a row of app data that a client saves"),
        LimitOption(name: "findRows", path: \.findRows, help: "rows that a client's find skips and returns"),
        LimitOption(name: "findReplyBytes", path: \.findReplyBytes, help: "size of the reply to a client's find"),
        LimitOption(name: "classes", path: \.classes, help: "classes past which clients can create none"),
        LimitOption(name: "columns", path: \.columns, help: "columns of one class"),
        LimitOption(name: "channels", path: \.channels, help: "channels of one installation"),
        LimitOption(name: "batchItems", path: \.batchItems, help: "items in a batch"),
        LimitOption(name: "batchReplyBytes", path: \.batchReplyBytes, help: "size of reply at which a batch stops"),
        LimitOption(name: "batchSeconds", path: \.batchSeconds, help: "time after which a batch stops"),
        LimitOption(
            name: "transactionMilliseconds", path: \.transactionMilliseconds,
            help: "time for a client's all-or-nothing batch"),
        LimitOption(name: "queryClauses", path: \.queryClauses, help: "clauses in a query"),
        LimitOption(name: "inValues", path: \.inValues, help: "values in an $in"),
        LimitOption(name: "regexSteps", path: \.regexSteps, help: "work of matching a $regex against one string"),
        LimitOption(name: "querySeconds", path: \.querySeconds, help: "time for a find"),
        LimitOption(name: "configParameters", path: \.configParameters, help: "parameters in the config"),
        LimitOption(name: "configBytes", path: \.configBytes, help: "size of the config's names, values and rules"),
        LimitOption(name: "configRules", path: \.configRules, help: "rules of one parameter"),
        LimitOption(name: "configStreams", path: \.configStreams, help: "open streams of config changes"),
        LimitOption(name: "bulkEvents", path: \.bulkEvents, help: "events in one POST /events"),
        LimitOption(
            name: "eventTextBytes", path: \.eventTextBytes, help: "size at which an event's texts are cut",
            maxValue: 1024),
        LimitOption(name: "eventNames", path: \.eventNames, help: "event names that reports tell apart"),
        LimitOption(
            name: "eventDimensions", path: \.eventDimensions, help: "dimensions of one event name that are rolled up"),
        LimitOption(
            name: "dimensionValues", path: \.dimensionValues, help: "values of a dimension that are told apart in a day"
        ),
        LimitOption(name: "waitingEvents", path: \.waitingEvents, help: "events that wait to be stored"),
        LimitOption(
            name: "diskReserveMegabytes", path: \.diskReserveMegabytes,
            help: "free disk that clients leave to pushes, config and deletions"),
        LimitOption(name: "seriesPoints", path: \.seriesPoints, help: "points in all the series of one report"),
        LimitOption(name: "savedViews", path: \.savedViews, help: "saved analytics views"),
        LimitOption(name: "subqueryValues", path: \.subqueryValues, help: "values in the answer to a subquery"),
        LimitOption(
            name: "upstreamSeconds", path: \.upstreamSeconds, help: "time for which the upstream may be silent",
            maxValue: 86_400),
        LimitOption(name: "upstreamRequests", path: \.upstreamRequests, help: "requests that wait for the upstream"),
        LimitOption(
            name: "webhookSeconds", path: \.webhookSeconds, help: "time for a webhook to answer", maxValue: 3600),
        LimitOption(name: "webhookCalls", path: \.webhookCalls, help: "calls under way to one webhook"),
    ]
}
