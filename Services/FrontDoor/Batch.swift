import HTTP
import ParseModel
import ServiceKit
import Storage

/// `POST /batch`. Every path is checked before anything runs. Belfry's items run in order, and the upstream's beside them.
struct Batch: Sendable {
    private enum Entry {
        case own(OwnItems.Item)
        case upstream(ParseRequest)
    }

    private let routes: RouteTable
    private let settings: Settings
    private let storage: PushStorage

    init(routes: [Route], settings: Settings, storage: PushStorage) {
        let unbatchable = [("POST", "batch")] + routes.filter { !$0.isBatchable }.map { ($0.method, $0.pattern) }
        let refusals = unbatchable.map { method, pattern in
            Route(method, pattern, .anyone, writes: false) { _ in
                throw ParseError(.invalidJSON, "\(method) /\(pattern) cannot be part of a batch.")
            }
        }
        (self.routes, self.settings, self.storage) = (RouteTable(refusals + routes), settings, storage)
    }

    func respond(to request: ParseRequest) async throws -> Response {
        let entries = try entries(of: request)
        let own = OwnItems(
            items: entries.compactMap { if case .own(let item) = $0 { item } else { nil } }, storage: storage,
            limits: settings.limits)
        let theirs = entries.compactMap { if case .upstream(let item) = $0 { item } else { nil } }
        let remote = theirs.isEmpty ? nil : settings.upstream.map { RemoteItems(remote: $0.remote, items: theirs) }
        if let remote, own.items.isEmpty {
            return try await storage.claimingId(of: request) { try await remote.reply(to: request) }
        }
        guard request.body["transaction"] != true else {
            guard remote == nil else {
                throw ParseError(
                    .invalidJSON,
                    "A transaction cannot hold both Belfry's items and the upstream's. Nothing was written.")
            }
            return try await own.allOrNothing.run(request, in: storage)
        }
        try await storage.claimId(of: request)
        // Once an item may have been applied, a 5xx would make SDKs replay the whole batch, increments and all.
        async let remoteResults = remote?.results(for: request)
        var results = (own: await own.results()[...], upstream: (await remoteResults ?? [])[...])
        return Response(
            batch: entries.compactMap {
                if case .own = $0 { results.own.popFirst() } else { results.upstream.popFirst() }
            })
    }

    private func entries(of request: ParseRequest) throws(ParseError) -> [Entry] {
        guard let entries = request.body["requests"]?.array else {
            throw ParseError(.invalidJSON, "requests must be an array.")
        }
        let limit = settings.limits.batchItems
        guard entries.count <= limit else { throw .pastLimit("The number of items", limit, "batchItems") }
        return try entries.map { json throws(ParseError) in try entry(json, of: request) }
    }

    private func entry(_ json: JSON, of request: ParseRequest) throws(ParseError) -> Entry {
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
        if let path, settings.upstream != nil, Area(path: path) == nil { return .upstream(item) }
        guard let route = routes.route(for: &item) else {
            throw ParseError(.invalidJSON, "A batch cannot route \("\(method) \(text)".quoted).")
        }
        item.count(asCallOf: route)
        return .own(OwnItems.Item(route: route, request: item))
    }
}

extension Response {
    init(batch results: [Result<Response, ParseError>]) {
        let items = results.map { result -> [UInt8] in
            switch result {
            case .success(let response):
                #"{"\#(response.status < 400 ? "success" : "error")":"#.utf8 + response.body + "}".utf8
            case .failure(let error): JSON.object(["error": error.json]).bytes
            }
        }
        self.init(status: 200, body: "[".utf8 + Array(items.joined(separator: ",".utf8)) + "]".utf8)
    }
}
