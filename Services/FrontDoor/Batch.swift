import HTTP
import ParseModel
import ServiceKit
import Storage

/// `POST /batch`. Every path is checked before anything runs, and the items run in order.
struct Batch: Sendable {
    private struct Item: Sendable {
        let route: Route
        let request: ParseRequest

        /// Like every item error, a missing master key needs a code: without one, Android's save hangs.
        func authorize() throws(ParseError) {
            do {
                try route.authorize(request)
            } catch {
                throw error.code == nil ? ParseError(.forbidden, error.message) : error
            }
        }
    }

    /// How many neighbouring writes share a transaction, and so one wait for the disk.
    private static let groupSize = 100

    let routes: RouteTable
    let settings: Settings
    let storage: PushStorage

    func respond(to request: ParseRequest) async throws -> Response {
        guard request.body["transaction"] != true else {
            return try await storage.perform(request) { try allOrNothing(try items(of: request)) }
        }
        try await storage.claimId(of: request)
        // Once an item may have been applied, a 5xx would make SDKs replay the whole batch, increments and all.
        return Self.reply(await run(inOrder: try items(of: request)))
    }

    private func run(inOrder items: [Item]) async -> [Result<Response, ParseError>] {
        var (rest, size) = (items[...], 0)
        var results: [Result<Response, ParseError>] = []
        while let item = rest.first, size <= settings.limits.batchReplyBytes {
            let writes = rest.prefix(Self.groupSize).prefix { $0.route.mutation != nil }
            let group = writes.isEmpty ? [await run(item)] : await run(writes: writes)
            size += group.compactMap { try? $0.get().body.count }.reduce(0, +)
            results += group
            rest = rest.dropFirst(group.count)
        }
        return results + rest.map { _ in .failure(replyTooLarge) }
    }

    /// A few bytes of an item can ask for a whole row, so anyone could otherwise fill the memory with one request.
    private var replyTooLarge: ParseError {
        .pastLimit("Not run: the reply's size in bytes", settings.limits.batchReplyBytes, "batchReplyBytes")
    }

    private func items(of request: ParseRequest) throws(ParseError) -> [Item] {
        guard let entries = request.body["requests"]?.array else {
            throw ParseError(.invalidJSON, "requests must be an array.")
        }
        let limit = settings.limits.batchItems
        guard entries.count <= limit else { throw .pastLimit("The number of items", limit, "batchItems") }
        return try entries.map { entry throws(ParseError) in
            guard let method = entry["method"]?.string?.uppercased(), let text = entry["path"]?.string,
                let body = (entry["body"]?.nonNull ?? [:]).objectOrEmptyList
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
            guard let route = routes.route(for: &item) else {
                throw ParseError(.invalidJSON, "A batch cannot route \("\(method) \(text)".quoted).")
            }
            item.count(asCallOf: route)
            return Item(route: route, request: item)
        }
    }

    private func run(_ item: Item) async -> Result<Response, ParseError> {
        do {
            try item.authorize()
            return .success(try await item.route.respond(item.request))
        } catch {
            return .failure(ParseError(presenting: error))
        }
    }

    private func run(writes: ArraySlice<Item>) async -> [Result<Response, ParseError>] {
        let mutations = writes.map { item in Result { try mutation(of: item) } }
        do {
            return try await storage.write { tables in
                try mutations.map { mutation in try tables.attempt { try mutation.get()(tables) } }
            }
        } catch {
            return writes.map { _ in .failure(ParseError(presenting: error)) }
        }
    }

    private func allOrNothing(_ items: [Item]) throws -> Mutation {
        let mutations = try items.map(mutation)
        return { tables in
            var size = 0
            let responses = try mutations.map { mutation in
                guard size <= settings.limits.batchReplyBytes else { throw replyTooLarge }
                let response = try mutation(tables)
                size += response.body.count
                return response
            }
            return Self.reply(responses.map(Result.success))
        }
    }

    private func mutation(of item: Item) throws -> Mutation {
        guard let prepare = item.route.mutation else {
            throw ParseError(.invalidJSON, "A transaction takes only writes to installations and audiences.")
        }
        try item.authorize()
        return try prepare(item.request)
    }

    private static func reply(_ results: [Result<Response, ParseError>]) -> Response {
        let items = results.map { result -> [UInt8] in
            switch result {
            case .success(let response):
                #"{"\#(response.status < 400 ? "success" : "error")":"#.utf8 + response.body + "}".utf8
            case .failure(let error): JSON.object(["error": error.json]).bytes
            }
        }
        return Response(status: 200, body: "[".utf8 + Array(items.joined(separator: ",".utf8)) + "]".utf8)
    }
}
