import HTTP
import ParseModel
import ServiceKit
import Storage

/// The items of a batch that are answered in this process.
struct OwnItems: Sendable {
    struct Item: Sendable {
        let route: Route
        let request: ParseRequest

        /// Like every item error, a missing master key needs a code: without one, Android's save hangs.
        fileprivate func authorize() throws(ParseError) {
            do {
                try route.authorize(request)
            } catch {
                throw error.code == nil ? ParseError(.forbidden, error.message) : error
            }
        }

        fileprivate func transaction() throws(ParseError) -> Transaction {
            guard let transaction = route.transaction else {
                throw ParseError(.invalidJSON, "A transaction takes only writes to installations and audiences.")
            }
            try authorize()
            return transaction
        }
    }

    /// How many neighbouring writes share a transaction, and so one wait for the disk.
    private static let groupSize = 100

    let items: [Item]
    let storage: PushStorage
    let limits: Limits
    private let start = ContinuousClock.now

    init(items: [Item], storage: PushStorage, limits: Limits) {
        (self.items, self.storage, self.limits) = (items, storage, limits)
    }

    /// Runs them in order, each failing by itself.
    func results() async -> [Result<Response, ParseError>] {
        var (rest, size, mayGroup) = (items[...], 0, true)
        var results: [Result<Response, ParseError>] = []
        while let item = rest.first, size <= limits.batchReplyBytes, !isOverdue {
            let writes = rest.prefix(mayGroup ? Self.groupSize : 0).prefix { $0.route.transaction != nil }
            guard let group = writes.isEmpty ? [await run(item)] : await run(writes: writes) else {
                mayGroup = false
                continue
            }
            size += group.compactMap { try? $0.get().body.count }.reduce(0, +)
            results += group
            rest = rest.dropFirst(group.count)
        }
        return results + rest.map { _ in .failure(size > limits.batchReplyBytes ? replyTooLarge : tooLate) }
    }

    var allOrNothing: Transaction {
        Transaction(
            direct: { _ in
                let mutations = try items.map { try $0.transaction().direct($0.request) }
                return { tables in
                    try runAll(mutations.map { mutation in { Written(try mutation($0)) } }, in: tables).response
                }
            },
            prepared: { _ in
                var mutations: [PreparedMutation] = []
                for item in items {
                    guard !isOverdue else { throw tooLate }
                    mutations.append(try await item.transaction().prepared(item.request))
                }
                return { [mutations] in try runAll(mutations, in: $0) }
            })
    }

    /// A few bytes of an item can ask for a whole row, so anyone could otherwise fill the memory with one request.
    private var replyTooLarge: ParseError {
        .pastLimit("Not run: the reply's size in bytes", limits.batchReplyBytes, "batchReplyBytes")
    }

    /// Each item can wait for a webhook that hangs.
    private var isOverdue: Bool { .now - start > .seconds(limits.batchSeconds) }

    private var tooLate: ParseError {
        .pastLimit("Not run: the batch's time in seconds", limits.batchSeconds, "batchSeconds")
    }

    private func run(_ item: Item) async -> Result<Response, ParseError> {
        do {
            try item.authorize()
            return .success(try await item.route.respond(item.request))
        } catch {
            return .failure(ParseError(presenting: error))
        }
    }

    /// Nil, with nothing written, if one of them must wait for another server.
    private func run(writes: ArraySlice<Item>) async -> [Result<Response, ParseError>]? {
        let mutations = writes.map { item in Result { try item.transaction().direct(item.request) } }
        do {
            return try await storage.write { tables in
                try mutations.map { mutation in try tables.attempt { try mutation.get()(tables) } }
            }
        } catch {
            return error is NeedsPreparing ? nil : writes.map { _ in .failure(ParseError(presenting: error)) }
        }
    }

    private func runAll(_ mutations: [PreparedMutation], in tables: PushTables) throws -> Written {
        var size = 0
        let writes = try mutations.map { mutation in
            guard size <= limits.batchReplyBytes else { throw replyTooLarge }
            let written = try mutation(tables)
            size += written.response.body.count
            return written
        }
        return Written(Response(batch: writes.map { .success($0.response) })) {
            for written in writes where !isOverdue { await written.afterwards() }
        }
    }
}
