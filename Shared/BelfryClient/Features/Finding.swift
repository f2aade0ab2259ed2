internal import ParseCore

/// Reading objects. Whatever the source, the results show the writes that are still waiting.
extension Belfry {
    /// Runs a query. One that goes to the server also updates the stored copies of what it finds.
    public func find<Fields>(_ query: Query<Fields>, from source: Source = .network) async throws -> [Record<Fields>] {
        try await snapshots(for: try query.search(), from: source).map(Record.init)
    }

    /// The first result of a query, if it has any.
    public func first<Fields>(_ query: Query<Fields>, from source: Source = .network) async throws -> Record<Fields>? {
        try await find(query.limit(1), from: source).first
    }

    /// Yields the cached result if there is one, and then the server's, which is cached in turn.
    public func findCachedThenNetwork<Fields>(_ query: Query<Fields>, maxAge: Duration? = nil)
        -> AsyncThrowingStream<[Record<Fields>], any Error>
    {
        .running { continuation in
            let search = try query.search()
            let session = try self.sessions.current()
            if let cached = try await self.cached(search, maxAge: maxAge, as: session) {
                continuation.yield(try cached.map(Record.init))
            }
            continuation.yield(try await self.ask(search, as: session, keeping: .cache).map(Record.init))
        }
    }

    /// Reads one object. If it is missing or hidden, the error is `refused` with code 101.
    public func fetch<Fields>(_ pointer: Pointer<Fields>, from source: Source = .network) async throws -> Record<Fields>
    {
        let ref = try await store.read { try $0.resolve(ref: pointer.ref) }
        let query = Query<Fields>().filter { $0.objectId == ref.id }
        // The server cannot know an object that has only a local id.
        let source = ref.isLocal && !source.isPins ? .pins() : source
        if let record = try await find(query, from: source).first { return record }
        // Its create may have been answered just now, after which it is not among the pins.
        guard try await store.read({ try $0.resolve(ref: ref) }) == ref else { return try await fetch(pointer) }
        throw BelfryError.notFound
    }

    /// Removes the current user's cached results. Pins stay.
    public func clearCache() async throws {
        try await store.write(as: try sessions.current().owner) { try $0.clearCache() }
    }

    /// What holds a reply's rows in the store.
    enum Keeping: Sendable {
        case nothing
        case cache
        /// The results join a label's pins, or take their place.
        case pins(label: String, replacing: Bool)
    }

    func ask(_ search: Search, as session: Session?, keeping: Keeping) async throws -> [Snapshot] {
        let (request, revision) = try await store.read(as: session.owner) { tables in
            var request = search
            request.constraints = try tables.resolve(search.constraints)
            let revision = try tables.revision()
            let waiting = try tables.objects(of: search.className, writtenSince: revision).count
            if waiting > 0 {
                // Waiting writes can move rows into and out of the page, and of the pages before it.
                request.limit = search.skip + search.limit + waiting
                request.skip = 0
            }
            return (request, revision)
        }
        guard let results = try await send(request.parameters, to: search.className, as: session)["results"]?.array
        else { throw Server.malformedReply }
        let reply = try await restoringPointers(
            in: try ServerRows(results, className: search.className, revision: revision, keys: search.keys),
            of: search, as: session)
        try await awaitUnansweredCreates(in: search.className, of: session.owner)
        return try await store.write(as: session.owner) {
            try $0.show(reply, to: request, for: search, keeping: keeping)
        }
    }

    /// An include leaves out a pointer whose target is hidden or gone, which then looks like one that was unset. If a
    /// stored copy is about to lose a pointer in this way, a second request tells the two apart.
    private func restoringPointers(in reply: ServerRows, of search: Search, as session: Session?) async throws
        -> ServerRows
    {
        let fields = Set(search.includes.compactMap { $0.splitBytes(at: ".").first })
        guard !fields.isEmpty else { return reply }
        let ids = try await store.read(as: session.owner) { tables in
            try reply.ids.filter { id in
                let ref = ObjectRef(className: reply.className, id: id)
                let stored = try tables.object(ref)?.base?.targets(in: fields) ?? []
                return !stored.isSubset(of: reply.rows[ref]?.targets(in: fields) ?? [])
            }
        }
        guard !ids.isEmpty else { return reply }
        let again = Search(
            className: reply.className, constraints: ["objectId": ["$in": .array(ids.map(JSON.string))]],
            selected: fields.sorted(), limit: ids.count)
        let results = try await send(again.parameters, to: reply.className, as: session)["results"]?.array ?? []
        var restored = reply
        restored.restorePointers(
            in: fields, from: try ServerRows(results, className: reply.className, revision: reply.revision))
        return restored
    }

    /// Gives the sender a moment to learn the id of a new object that a reply may have under that id.
    func awaitUnansweredCreates(in className: String, of owner: String) async throws {
        let unanswered: @Sendable (Tables) throws -> Int64? = { tables in
            try tables.unansweredCreates().first { $0.target.className == className }?.key
        }
        guard let key = try await store.read(as: owner, unanswered) else { return }
        let before = sender.failures.current
        guard sender.endBackOff(of: .objects(of: owner)) else { return }
        for _ in 0..<40 where sender.failures.current.last(in: .objects(of: owner), since: before) == nil {
            try await Task.sleep(for: .milliseconds(25))
            if try await store.read(as: owner, unanswered) != key { return }
        }
    }

    private func snapshots(for search: Search, from source: Source) async throws -> [Snapshot] {
        let session = try sessions.current()
        switch source {
        case .network:
            return try await ask(search, as: session, keeping: .nothing)
        case .cache(let maxAge):
            if let cached = try await cached(search, maxAge: maxAge, as: session) { return cached }
            throw BelfryError(.notCached, "The cache has no result for this query that is young enough.")
        case .cacheElseNetwork(let maxAge):
            if let cached = try await cached(search, maxAge: maxAge, as: session) { return cached }
            return try await ask(search, as: session, keeping: .cache)
        case .networkElseCache(let maxAge):
            do {
                return try await ask(search, as: session, keeping: .cache)
            } catch let error as BelfryError where error.kind == .unavailable {
                guard let cached = try await cached(search, maxAge: maxAge, as: session) else { throw error }
                return cached
            }
        case .pins(let label, let ignoringACLs):
            return try await store.read(as: session.owner) { tables in
                let reader = try LocalReader(tables, ignoringACLs: ignoringACLs)
                let page = try reader.matches(of: search, label: label).dropFirst(search.skip).prefix(search.limit)
                return try reader.snapshots(of: Array(page), for: search)
            }
        }
    }

    private func cached(_ search: Search, maxAge: Duration?, as session: Session?) async throws -> [Snapshot]? {
        try await store.read(as: session.owner) { tables in
            try tables.cachedRows(for: search, maxAge: maxAge).map {
                try LocalReader(tables).snapshots(of: $0, for: search)
            }
        }
    }

    /// A query goes in a body, since a URL has a limit and ends up in logs.
    func send(_ parameters: JSONObject, to className: String, as session: Session?) async throws -> JSON {
        try await sessions.send(
            "POST", ["classes", className], body: .object(parameters.merging(["_method": "GET"])), as: session)
    }
}

extension Source {
    fileprivate var isPins: Bool { if case .pins = self { true } else { false } }
}
