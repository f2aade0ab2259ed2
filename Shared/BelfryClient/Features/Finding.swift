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
        sendNow()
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

    /// A query goes in a body, since a URL has a limit and ends up in logs.
    func send(_ parameters: JSONObject, to className: String, as session: Session?) async throws -> JSON {
        try await sessions.send(
            "POST", ["classes", className], body: .object(parameters.merging(["_method": "GET"])), as: session)
    }
}

extension Source {
    fileprivate var isPins: Bool { if case .pins = self { true } else { false } }
}

extension Tables {
    /// Takes a reply into the store, and returns the page that the app asked for.
    fileprivate func show(_ reply: ServerRows, to request: Search, for search: Search, keeping: Belfry.Keeping) throws
        -> [Snapshot]
    {
        let keepsAll = if case .nothing = keeping { false } else { true }
        let isWhole = request.skip == 0 && reply.ids.count < request.limit
        if isWhole, reply.ids.isEmpty, let id = request.constraints["objectId"]?["$eq"]?.string, !LocalID.isLocal(id),
            request.constraints == ["objectId": ["$eq": .string(id)]]
        {
            try receiveAbsence(of: ObjectRef(className: search.className, id: id), revision: reply.revision)
        }
        let reply = try receive(reply, keepsAll: keepsAll)
        try receiveMembers(reply, of: request.constraints, isWhole: isWhole)
        var reader = try LocalReader(self)
        reader.received = reply.rows
        let rows = try reader.overlay(on: reply.ids, of: search, since: reply.revision, isFirstPage: request.skip == 0)
        let page = Array(rows.dropFirst(search.skip - request.skip).prefix(search.limit))
        let snapshots = try reader.snapshots(of: page, for: search)
        switch keeping {
        case .nothing:
            break
        case .cache:
            try cache(reply, for: search, skip: request.skip)
        case .pins(let label, let replacing):
            let keys = try page.map { try key(for: ObjectRef(className: search.className, id: $0.objectId)) }
            let pinAll = { for key in keys { try pin(key: key, label: label) } }
            try replacing ? replacePins(label: label, pinAll) : pinAll()
            if replacing { try setListRevision(reply.revision, label: label) }
            for key in try reply.rows.keys.compactMap({ try object($0)?.key }) { try removeIfUnused(key) }
        }
        return snapshots
    }
}
