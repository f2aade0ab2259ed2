import HTTP
import ParseAPI
import ParseCore
import Storage

/// Answers the requests that read one class: get and find.
package struct ClassReader: Sendable {
    private let parseClass: ParseClass
    private let storage: any ObjectStorage
    private let behaviours: (any BehaviourSource)?
    private let limits: Limits
    private let present: @Sendable (inout JSONObject) -> Void

    /// - Parameters:
    ///   - behaviours: Answers a master's `$did` and `$didNot`.
    ///   - present: Makes a last change to a row's fields, for routes that show one otherwise than it is stored.
    package init(
        parseClass: ParseClass, storage: any ObjectStorage, behaviours: (any BehaviourSource)? = nil, limits: Limits,
        present: @escaping @Sendable (inout JSONObject) -> Void = { _ in }
    ) {
        self.parseClass = parseClass
        self.storage = storage
        self.behaviours = behaviours
        self.limits = limits
        self.present = present
    }

    /// Replies with the row that the path names. The upstream is asked who is calling only if that matters.
    package func get(_ request: ParseRequest) async throws -> Response {
        let projection = try Projection(request.parameters, in: parseClass, limits: limits)
        let page: RowPage?
        do {
            page = try await readRow(for: request, projection: projection)
        } catch is NeedsRemoteAnswer {
            page = try await readRow(for: await request.resolvingSession(), projection: projection)
        }
        guard let page else { return try await getThroughTriggers(try await request.authenticated()) }
        return Response(try await finishedRows(of: page).first ?? .null)
    }

    /// Replies with the rows that match a query. Rows that the caller may not read are left out before `skip`, `limit`
    /// and `count` are applied, so none of those tells that they exist.
    ///
    /// - Parameter parameters: They take the place of the request's.
    package func find(_ request: ParseRequest, parameters: JSONObject) async throws -> Response {
        if parameters.isSet("explain") { return try await explain(parameters, for: request) }
        let reply = try await reply(to: await request.resolvingSession(), parameters: parameters, isGet: false)
        if request.isFromClient { return try await reply.wholeResponse(for: request) }
        // A batch's later items may change the rows, so they must all have been read before those run.
        return try await reply.response(mayStream: !request.isBatchItem)
    }

    package func find(_ request: ParseRequest) async throws -> Response {
        try await find(request, parameters: request.parameters)
    }

    /// Visits every row that matches, as it is stored. It is for masters only, and calls no webhooks.
    package func forEachObject(
        matching constraints: JSON, for request: ParseRequest, _ visit: (ParseObject) throws -> Void
    )
        async throws
    {
        let parameters: JSONObject = ["where": constraints]
        let find = try await prepare(try parse(parameters, for: request), from: parameters, for: request)
        let search = try search(for: find, request: request)
        let filter = try await search.filter(for: find.constraints)
        try await search.forEachObject(of: parseClass, matching: filter) { try visit($0.object) }
    }

    /// Runs the search, and replies with how it went in place of the rows. It calls no webhooks.
    private func explain(_ parameters: JSONObject, for request: ParseRequest) async throws -> Response {
        // The number of rows that were read would tell of hidden ones.
        guard request.isMaster else { throw ParseError(.forbidden, "explain needs the master key.") }
        let find = try await prepare(try parse(parameters, for: request), from: parameters, for: request)
        let search = try search(for: find, request: request)
        let explanation = try await search.explanation(
            of: find.parseClass, matching: try await search.filter(for: find.constraints),
            ordering: find.query.ordering, limit: find.wantedRows)
        return Response(["results": [.object(explanation)]])
    }

    private func parse(_ parameters: JSONObject, for request: ParseRequest) throws -> Query {
        if !parseClass.isAppData { try request.authorizeSubqueries(of: parameters["where"]) }
        return try PreparedFind.parse(parameters, in: parseClass, for: request)
    }

    private func prepare(
        _ query: Query, from parameters: JSONObject, for request: ParseRequest, replacing original: PreparedFind? = nil
    ) async throws -> PreparedFind {
        try await storage.readObjects {
            try PreparedFind(query, from: parameters, in: parseClass, for: request, tables: $0, replacing: original)
        }
    }

    /// Runs the search and the count. The rows of a long reply are read as that is written.
    private func reply(to request: ParseRequest, parameters: JSONObject, isGet: Bool) async throws -> FindReply {
        let (running, effectiveParameters) = try await begin(parameters, for: request, isGet: isGet)
        let find = running.find
        let filter = running.filter
        let keys = try await running.keys()
        let count = find.query.wantsCount ? try await running.search.count(find.parseClass, matching: filter) : nil
        if let page = running.page { return FindReply(rows: try await finishedRows(of: page, for: find), count: count) }
        // A streamed reply may last longer than the behaviour sets do.
        let matches = FoundRows(
            find: find, filter: filter, memberships: try await memberships(of: keys, for: filter), request: request,
            storage: storage)
        guard find.triggers.has(.afterFind), find.query.limit > 0 else {
            return FindReply(keys: keys, skip: find.query.skip, count: count) { keys in
                let (page, unreadKeys) = try await matches.page(withKeys: keys)
                return (try await finishedRows(of: page, for: find), unreadKeys)
            }
        }
        let page = try await matches.pageThroughAfterFind(
            withKeys: Array(keys.dropFirst(find.query.skip)), parameters: effectiveParameters)
        return FindReply(rows: try await finishedRows(of: page, for: find), count: count)
    }

    /// Checks the find and begins its search, in one transaction unless a webhook or a subquery has to come between.
    ///
    /// Also returns the parameters as `beforeFind` has left them.
    private func begin(_ parameters: JSONObject, for request: ParseRequest, isGet: Bool) async throws
        -> (RunningFind, JSONObject)
    {
        let query = try parse(parameters, for: request)
        let timeLimit = TimeLimit(seconds: limits.querySeconds)
        let first = try await timeLimit.forwardingCancellation {
            try await storage.readObjects { tables -> (find: PreparedFind, running: RunningFind?) in
                let find = try PreparedFind(query, from: parameters, in: parseClass, for: request, tables: tables)
                guard find.canBeginAtOnce else { return (find, nil) }
                let search = try self.search(for: find, request: request, timeLimit: timeLimit)
                let filter = find.constraints.filter(answers: [])
                return (find, try RunningFind(find, matching: filter, in: search, for: request, tables: tables))
            }
        }
        if let running = first.running { return (running, parameters) }
        var find = first.find
        let replaced = try await find.triggers.parametersFromBeforeFind(
            parameters, wantsCount: find.query.wantsCount, isGet: isGet, for: request)
        if let replaced {
            find = try await prepare(try parse(replaced, for: request), from: replaced, for: request, replacing: find)
        }
        let search = try search(for: find, request: request)
        let filter = try await search.filter(for: find.constraints)
        let running = try await search.read { [find] in
            try RunningFind(find, matching: filter, in: search, for: request, tables: $0)
        }
        return (running, replaced ?? parameters)
    }

    /// A search that sees only the rows that the caller may read.
    private func search(for find: PreparedFind, request: ParseRequest, timeLimit: TimeLimit? = nil) throws -> Search {
        let policy = find.policy(for: request)
        if policy != nil { try request.requireKnownCaller() }
        // The installations' subqueries on another database run as a master, so only a master's search may have any.
        var externalClasses = policy == nil ? request.externalClasses : nil
        if parseClass.isAppData { externalClasses = NestedFind(request: request, storage: storage) }
        return Search(
            storage, externalClasses: externalClasses, behaviours: policy == nil ? behaviours : nil, limits: limits,
            policy: policy, timeLimit: timeLimit)
    }

    private func memberships(of keys: KeyList, for filter: Filter) async throws -> Memberships {
        guard !filter.sets.isEmpty else { return Memberships() }
        return try await storage.readObjects { try $0.behaviourSets.memberships(of: keys, for: filter) }
    }

    /// Returns nil if the class has a webhook on finds.
    private func readRow(for request: ParseRequest, projection: Projection) async throws -> RowPage? {
        try await storage.read(for: request) { tables in
            let request = try request.authenticated(in: tables)
            if parseClass.isAppData {
                try tables.schemas.prefetch(parseClass)
                guard try !ClassTriggers(on: TriggerClass(parseClass), in: tables).hasFindTriggers else { return nil }
            }
            let schema = try tables.schemas.schema(of: parseClass)
            let object = try tables.objects(parseClass).find(objectId: request.pathParameter)?.object
            try request.requirePermission(to: .get, in: schema, on: object)
            guard let object else { throw ParseError.notFound }
            try request.requireAccess(.read, to: object, in: schema)
            if request.hasUnaskedSession, schema.permissions.protectsFieldsByUser { throw NeedsRemoteAnswer() }
            return try RowPage([object], of: schema, projection: projection, request: request, in: tables)
        }
    }

    private func getThroughTriggers(_ request: ParseRequest) async throws -> Response {
        let parameters = request.parameters.merging(["where": ["objectId": .string(request.pathParameter)]])
        var reply = try await reply(to: request, parameters: parameters, isGet: true)
        guard let row = try await reply.nextPage().first else { throw ParseError.notFound }
        return Response(row)
    }

    private func finishedRows(of page: RowPage, for find: PreparedFind? = nil) async throws -> [JSON] {
        try await page.finished().map { row in
            var fields = row.object ?? [:]
            if let find, find.isRedirected { fields["className"] = .string(find.parseClass.name) }
            if find?.parseClass ?? parseClass == parseClass { present(&fields) }
            return .object(fields)
        }
    }
}
