import HTTP
import ParseAPI
import ParseCore
import Storage

/// The items of a batch that are answered in this process.
struct LocalBatchItems: Sendable {
    /// One item, with the route that answers it.
    struct Item: Sendable {
        let route: Route
        var request: ParseRequest

        /// Like every item error, a missing master key needs a code: without one, Android's save hangs.
        fileprivate func authorize() throws(ParseError) {
            do {
                try route.authorize(request)
            } catch {
                throw error.code == nil ? ParseError(.forbidden, error.message) : error
            }
        }

        /// The item's write. Throws if the item is refused, or is not one that can share a transaction.
        func mutation() throws -> any Mutation {
            guard let makeMutation = route.makeMutation else {
                throw ParseError(.invalidJSON, "A transaction takes only writes to rows.")
            }
            try authorize()
            return try makeMutation(request)
        }

        /// Applies the item's mutation in a transaction that others share. A refusal undoes only this one.
        fileprivate func apply(_ mutation: Result<any Mutation, any Error>, in tables: any ObjectTables) throws
            -> ItemResult
        {
            // A mutation has no work for after the commit until it has been given remote answers.
            let result = try tables.withSavepoint {
                try tables.once(for: request) { try mutation.get().apply(in: tables) }.response
            }
            guard case .failure(let refusal) = result, let keyedWrite = request.keyedWrite else { return result }
            // It may have lost a race with a repeat of its batch.
            return try tables.withSavepoint {
                guard let first = try keyedWrite.firstReply(in: tables.replies) else { throw refusal }
                return first
            }
        }
    }

    /// How a transaction that several items share has ended.
    private enum GroupOutcome {
        /// The results of as many items as there was time for, and at least of the first.
        case finished([ItemResult])
        /// Nothing was written, because one of the items must ask another server.
        case needsRemoteAnswer
    }

    /// How many neighbouring writes share a transaction, and so one wait for the disk.
    private static let maxGroupSize = 100
    /// A group ends after this long, so that other callers' writes can run.
    private static let maxGroupTime = Duration.milliseconds(50)

    let items: [Item]

    /// Runs the items in order. Each succeeds or fails by itself.
    func results(within budget: inout BatchBudget) async -> [ItemResult] {
        var remaining = items[...]
        var mayGroup = true
        // The mutations of the first remaining items. A group that runs out of time leaves some for the next.
        var mutations: [Result<any Mutation, any Error>] = []
        var results: [ItemResult] = []
        while let first = remaining.first {
            if let refusal = budget.refusal { return results + remaining.map { _ in .failure(refusal) } }
            let storage = mayGroup ? first.route.mutationStorage : nil
            let group = remaining.prefix(storage == nil ? 0 : Self.maxGroupSize)
                .prefix { $0.route.mutationStorage === storage }
            mutations += group.dropFirst(mutations.count).map { item in Result { try item.mutation() } }
            let outcome: GroupOutcome =
                if let storage {
                    await runTogether(Array(zip(remaining, mutations)), in: storage, for: first.request)
                } else {
                    .finished([await runAlone(first)])
                }
            switch outcome {
            case .needsRemoteAnswer:
                mayGroup = false
            case .finished(let newResults):
                budget.spend(on: newResults)
                results += newResults
                remaining = remaining.dropFirst(newResults.count)
                mutations = Array(mutations.dropFirst(newResults.count))
            }
        }
        return results
    }

    private func runAlone(_ item: Item) async -> ItemResult {
        do {
            try item.authorize()
            return .success(try await item.route.respond(item.request))
        } catch {
            return .failure(ParseError(presenting: error))
        }
    }

    /// Runs mutations in one short transaction, in which a refusal undoes only its own mutation.
    private func runTogether(
        _ mutations: [(Item, Result<any Mutation, any Error>)], in storage: any ObjectStorage, for request: ParseRequest
    ) async
        -> GroupOutcome
    {
        do {
            let results = try await storage.write(for: request) { tables in
                let deadline = ContinuousClock.now + Self.maxGroupTime
                var results: [ItemResult] = []
                for (item, mutation) in mutations where results.isEmpty || ContinuousClock.now < deadline {
                    results.append(try item.apply(mutation, in: tables))
                }
                return results
            }
            return .finished(results)
        } catch is NeedsRemoteAnswer {
            return .needsRemoteAnswer
        } catch {
            return .finished(mutations.map { _ in .failure(ParseError(presenting: error)) })
        }
    }
}
