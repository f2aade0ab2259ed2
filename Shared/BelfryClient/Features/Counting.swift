internal import ParseCore

/// Counting objects, with the writes that are still waiting.
extension Belfry {
    /// Counts the objects that match, whatever the query's limit and skip. Counts are not cached, so the source must
    /// be the network or the pins.
    public func count(_ query: Query<some Model>, from source: Source = .network) async throws -> Int {
        let search = try query.search()
        let session = try sessions.current()
        switch source {
        case .pins(let label, let ignoringACLs):
            return try await store.read(as: session.owner) {
                try LocalReader($0, ignoringACLs: ignoringACLs).matches(of: search, label: label).count
            }
        case .network:
            return try await countOnServer(search, as: session)
        case .cache, .cacheElseNetwork, .networkElseCache:
            throw BelfryError(.invalidInput, "Counts are not cached. Count from the network or from the pins.")
        }
    }

    /// The server counts the objects without waiting writes, and the device counts the rest.
    private func countOnServer(_ search: Search, as session: Session?) async throws -> Int {
        try await awaitUnansweredCreates(in: search.className, of: session.owner)
        let twins = try await self.twins(in: search.className, as: session)
        let (constraints, countedHere) = try await store.read(as: session.owner) { tables in
            let constraints = try tables.resolve(search.constraints)
            let revision = try tables.revision()
            let waiting = try tables.objects(of: search.className, writtenSince: revision)
            let reader = try LocalReader(tables)
            let taken = try reader.decided(among: waiting, for: search).map(\.ref.id)
            guard !taken.isEmpty else { return (constraints, 0) }
            let stillLocal = try twins.filter { try tables.localID(of: $0) == nil }.map(\.id)
            let others: JSON = [
                "$and": [constraints, ["objectId": ["$nin": .array((taken + stillLocal).map(JSON.string))]]]
            ]
            let matching = try reader.overlay(on: [], of: search, since: revision).map(\.objectId)
            return (others, Set(matching).intersection(taken).count)
        }
        let reply = try await send(["where": constraints, "count": 1, "limit": 0], to: search.className, as: session)
        guard let count = reply["count"]?.int else { throw Server.malformedReply }
        return count + countedHere
    }

    /// Finds the row that the server may have made for a create whose reply has not come.
    private func twins(in className: String, as session: Session?) async throws -> [ObjectRef] {
        let creates = try await store.read(as: session.owner) { try $0.unansweredCreates() }
        guard creates.contains(where: { $0.target.className == className }) else { return [] }
        let newest = try await send(["order": "-createdAt"], to: className, as: session)["results"]?.array ?? []
        let reply = try ServerRows(newest, className: className, revision: 0)
        return try await store.read(as: session.owner) { try $0.twins(in: reply) }
    }

}
