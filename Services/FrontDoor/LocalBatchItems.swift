import HTTP
import ParseAPI
import ParseCore
import Storage

/// The items of a batch that are answered in this process.
struct LocalBatchItems: Sendable {
    /// One item, with the route that answers it.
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

        /// The item's write. Throws if the item is refused, or is not one that can share a transaction.
        func mutation() throws -> any Mutation {
            guard let makeMutation = route.makeMutation else {
                throw ParseError(.invalidJSON, "A transaction takes only writes to rows.")
            }
            try authorize()
            return try makeMutation(request)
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
                    await runTogether(mutations, in: storage, for: first.request)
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
        _ mutations: [Result<any Mutation, any Error>], in storage: any ObjectStorage, for request: ParseRequest
    ) async
        -> GroupOutcome
    {
        do {
            let results = try await storage.write(for: request) { tables in
                let deadline = ContinuousClock.now + Self.maxGroupTime
                var results: [ItemResult] = []
                for mutation in mutations where results.isEmpty || ContinuousClock.now < deadline {
                    // A mutation has no work for after the commit until it has been given remote answers.
                    results.append(try tables.withSavepoint { try mutation.get().apply(in: tables).response })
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
