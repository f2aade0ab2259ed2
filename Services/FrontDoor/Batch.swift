import HTTP
import ParseAPI
import ParseCore
import Storage

/// The result of one item of a batch.
typealias ItemResult = Result<Response, ParseError>

/// `POST /batch`.
///
/// Every item's path is checked before anything runs. Belfry's items then run in order, whichever of its processes
/// answers them, and the upstream's run at the same time.
struct Batch: Sendable {
    /// An item, and where it is answered.
    private enum Item {
        case local(LocalBatchItems.Item)
        case remote(Remote, ParseRequest)

        var local: LocalBatchItems.Item? { if case .local(let item) = self { item } else { nil } }
        var remote: Remote? { if case .remote(let remote, _) = self { remote } else { nil } }

        func keyed(as write: KeyedWrite) -> Item {
            switch self {
            case .local(var item):
                item.request.keyedWrite = write
                return .local(item)
            case .remote(let remote, var request):
                request.keyedWrite = write
                return .remote(remote, request)
            }
        }
    }

    private let routes: RouteTable
    private let forwarding: ForwardingTable
    private let settings: Settings
    private let storage: any ObjectStorage

    init(routes: [Route], forwarding: ForwardingTable, settings: Settings, storage: any ObjectStorage) {
        let nestedBatch = Self.route { _ in Response([:]) }
        let unbatchable = [nestedBatch] + routes.filter { !$0.isBatchable }
        self.routes = RouteTable(unbatchable.map(\.batchRefusal) + routes)
        self.forwarding = forwarding
        self.settings = settings
        self.storage = storage
    }

    var route: Route { Self.route(respond: respond) }

    /// Each item is authorized and counted by itself, so the batch is open to anyone and is not counted.
    private static func route(respond: @escaping Route.Handler) -> Route {
        var route = Route("POST", "batch", .anyone, allowsReadOnlyKey: true, respond: respond)
        route.countedClass = nil
        let items = AcceptedKey("requests", holding: .list(["method", "path", "body"]))
        return route.taking(body: [items, "transaction"])
    }

    private func respond(to request: ParseRequest) async throws -> Response {
        let items = try items(of: request)
        if items.allSatisfy(isForUpstream), let upstreamItems = remoteItems(items) {
            return try await storage.claimingId(of: request) { try await upstreamItems.reply(to: request) }
        }
        return try await request.answeredOnce { keyedRequest in
            // An idempotency key does nothing for the upstream's items, so with those the request id must still count.
            try await run(
                keying(items, under: keyedRequest.keyedWrite),
                for: items.contains(where: isForUpstream) ? request : keyedRequest)
        }
    }

    /// Gives each of Belfry's items a stored reply of its own, so that a repeat of the batch does only what is left.
    private func keying(_ items: [Item], under batch: KeyedWrite?) -> [Item] {
        guard let batch else { return items }
        var keyed = items
        for (position, index) in items.indices.filter({ !isForUpstream(items[$0]) }).enumerated() {
            keyed[index] = items[index].keyed(as: batch.item(at: position))
        }
        return keyed
    }

    private func run(_ items: [Item], for request: ParseRequest) async throws -> Response {
        let groups = Self.groupedByServer(items.filter { !isForUpstream($0) })
        let upstreamItems = remoteItems(items.filter(isForUpstream))
        let isForOneServer = upstreamItems == nil && groups.count <= 1
        if isForOneServer, let serviceItems = remoteItems(items) { return try await serviceItems.reply(to: request) }
        if request.body["transaction"] == true {
            guard isForOneServer else {
                throw ParseError(
                    .invalidJSON, "A transaction cannot hold the items of more than one server. Nothing was written.")
            }
            return try await runAsTransaction(items.compactMap(\.local), for: request)
        }

        try await storage.claimId(of: request)
        // Nothing throws from here on. Once an item may have been applied, a 5xx would make SDKs send the whole batch
        // again, and its increments would be applied twice.
        async let upstreamAnswer = upstreamItems?.results(for: request)
        var belfryResults = await results(of: groups, for: request)[...]
        var upstreamResults = (await upstreamAnswer ?? [])[...]
        return Response(
            batch: items.compactMap { isForUpstream($0) ? upstreamResults.popFirst() : belfryResults.popFirst() })
    }

    private func runAsTransaction(_ items: [LocalBatchItems.Item], for request: ParseRequest) async throws -> Response {
        let storages = items.compactMap(\.route.mutationStorage)
        let storage = storages.first ?? storage
        guard storages.allSatisfy({ $0 === storage }) else {
            throw ParseError(
                .invalidJSON, "A transaction cannot hold both installations and app data. Nothing was written.")
        }
        let budget = BatchBudget(settings.limits, for: request)
        let timeLimit = request.isFromClient ? TransactionTimeLimit(limits: settings.limits) : nil
        return try await storage.commit(request) { _ in
            BatchTransaction(mutations: try items.map { try $0.mutation() }, budget: budget, timeLimit: timeLimit)
        }
    }

    private func results(of groups: [[Item]], for request: ParseRequest) async -> [ItemResult] {
        var budget = BatchBudget(settings.limits, for: request)
        var request = request
        // The id has been claimed here, so another service would refuse it as a duplicate.
        request.requestId = nil
        var results: [ItemResult] = []
        for group in groups {
            if let refusal = budget.refusal {
                results += group.map { _ in .failure(refusal) }
            } else if let items = remoteItems(group) {
                let remoteResults = await items.results(for: request)
                budget.spend(on: remoteResults)
                results += remoteResults
            } else {
                let items = LocalBatchItems(items: group.compactMap(\.local))
                results += await items.results(within: &budget)
            }
        }
        return results
    }

    private func isForUpstream(_ item: Item) -> Bool { item.remote != nil && item.remote === forwarding.upstream }

    /// Splits the items into groups of neighbours that one server answers.
    private static func groupedByServer(_ items: [Item]) -> [[Item]] {
        items.reduce(into: []) { groups, item in
            if groups.isEmpty || groups.last?.last?.remote !== item.remote { groups.append([]) }
            groups[groups.count - 1].append(item)
        }
    }

    /// Returns nil if the items, which must all be for one server, are for this one.
    private func remoteItems(_ items: [Item]) -> RemoteBatchItems? {
        let requests = items.compactMap { if case .remote(_, let request) = $0 { request } else { nil } }
        return items.first?.remote.map { RemoteBatchItems(remote: $0, items: requests) }
    }

    private func items(of request: ParseRequest) throws(ParseError) -> [Item] {
        guard let entries = request.body["requests"]?.array else {
            throw ParseError(.invalidJSON, "requests must be an array.")
        }
        guard (request.body["transaction"]?.nonNull ?? false).bool != nil else {
            throw ParseError(.invalidJSON, "transaction must be true or false.")
        }
        let limit = settings.limits.batchItems
        guard entries.count <= limit else { throw .pastLimit("The number of items", limit, "batchItems") }
        return try entries.map { json throws(ParseError) in try item(json, of: request) }
    }

    private func item(_ json: JSON, of request: ParseRequest) throws(ParseError) -> Item {
        guard let method = json["method"]?.string?.uppercased(), let text = json["path"]?.string,
            let body = (json["body"]?.nonNull ?? [:]).objectOrEmptyList
        else {
            throw ParseError(
                .invalidJSON, "Each item of a batch needs a method and a path, and its body must be an object.")
        }
        let target = try Target(Array(text.utf8))
        guard target.query.isEmpty else {
            throw ParseError(.invalidJSON, "An item's parameters go in its body, not in its path.")
        }
        let path = settings.pathUnderMount(target.segments)
        var item = request.batchItem(method: method, path: path ?? [], body: body)
        if let remote = path.flatMap(forwarding.remote) { return .remote(remote, item) }
        guard let route = routes.route(for: &item) else {
            throw ParseError(.invalidJSON, "A batch cannot route \("\(method) \(text)".quoted).")
        }
        item.count(asCallOf: route)
        return .local(LocalBatchItems.Item(route: route, request: item))
    }
}

extension Response {
    /// The reply to a batch. The items' bodies are copied as they are, without being parsed again.
    init(batch results: [ItemResult]) {
        var body = Array("[".utf8)
        for result in results {
            let (isSuccess, json) =
                switch result {
                case .success(let response): (response.status < 400, response.body)
                case .failure(let error): (false, error.json.bytes)
                }
            if body.count > 1 { body += ",".utf8 }
            body += (isSuccess ? #"{"success":"# : #"{"error":"#).utf8
            body += json
            body += "}".utf8
        }
        body += "]".utf8
        self.init(status: 200, body: body)
    }
}
