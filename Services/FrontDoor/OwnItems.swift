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

    /// Runs them in order, each failing by itself.
    func results(within budget: inout BatchBudget) async -> [Result<Response, ParseError>] {
        var (rest, mayGroup) = (items[...], true)
        var results: [Result<Response, ParseError>] = []
        while let item = rest.first {
            if let refusal = budget.refusal { return results + rest.map { _ in .failure(refusal) } }
            let writes = rest.prefix(mayGroup ? Self.groupSize : 0).prefix { $0.route.transaction != nil }
            guard let group = writes.isEmpty ? [await run(item)] : await run(writes: writes) else {
                mayGroup = false
                continue
            }
            results += budget.spend(on: group)
            rest = rest.dropFirst(group.count)
        }
        return results
    }

    func allOrNothing(within budget: BatchBudget) -> Transaction {
        Transaction(
            direct: { _ in
                let mutations = try items.map { try $0.transaction().direct($0.request) }
                return { tables in
                    try Self.runAll(
                        mutations.map { mutation in { Written(try mutation($0)) } }, in: tables, within: budget
                    ).response
                }
            },
            prepared: { _ in
                var mutations: [PreparedMutation] = []
                for item in items {
                    if let refusal = budget.refusal { throw refusal }
                    mutations.append(try await item.transaction().prepared(item.request))
                }
                return { [mutations] in try Self.runAll(mutations, in: $0, within: budget) }
            })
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

    private static func runAll(_ mutations: [PreparedMutation], in tables: PushTables, within budget: BatchBudget)
        throws -> Written
    {
        var left = budget
        let writes = try mutations.map { mutation in
            if let refusal = left.refusal { throw refusal }
            let written = try mutation(tables)
            _ = left.spend(on: [.success(written.response)])
            return written
        }
        return Written(Response(batch: writes.map { .success($0.response) })) {
            for written in writes where budget.refusal == nil { await written.afterwards() }
        }
    }
}
