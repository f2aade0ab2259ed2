import HTTP
import ParseCore
import Storage

/// A method and a path pattern, with who may call it, what it reads, and the handler that answers it.
///
/// `Router` describes the patterns. Methods such as `taking(body:)` and `scoped(to:)` return a changed copy.
package struct Route: Sendable {
    package typealias Handler = @Sendable (ParseRequest) async throws -> Response
    /// Takes the route's captures, and returns the scopes that an API key needs, all together, to act as a master.
    package typealias ScopeRule = @Sendable ([String]) -> [Scope]

    package let method: String
    package let pattern: String
    package let permission: Permission
    package let allowsReadOnlyKey: Bool
    package private(set) var respond: Handler
    /// The fast path. It returns the same as `respond`, or nil if the answer is not in memory.
    private(set) var respondAtOnce: (@Sendable (ParseRequest) -> Response?)?
    /// Without a rule, no API key acts as a master here.
    private(set) var scopes: ScopeRule?
    package private(set) var isBatchable = true
    private(set) var readsSession = true
    /// Whether a repeat could do harm that an `Idempotency-Key` does not prevent here.
    private var refusesIdempotencyKey: Bool
    private(set) var deletesData: Bool
    /// The `class` under which its calls are counted in the event `$request`. Nil leaves them uncounted.
    package var countedClass: String?
    /// Whether its calls are counted under the class that its first capture names, if that class exists.
    package var countsCapturedClass = false
    /// Set if the route can share a transaction with other items of a batch.
    package private(set) var makeMutation: MutationBuilder?
    /// The database in which that mutation runs.
    package private(set) var mutationStorage: (any ObjectStorage)?
    var input = Input.parameters([])
    var takesBytes = false
    /// Set if the route's protocol has its own form for errors. It is given the route's captures too.
    private(set) var presentError: (@Sendable (ParseError, [String]) -> Response)?

    /// - Parameter allowsReadOnlyKey: Whether the read-only master key may call it. Unless stated, only a GET does.
    package init(
        _ method: String, _ pattern: String, _ permission: Permission, allowsReadOnlyKey: Bool? = nil,
        respond: @escaping Handler
    ) {
        self.method = method
        self.pattern = pattern
        self.permission = permission
        self.allowsReadOnlyKey = allowsReadOnlyKey ?? (method == "GET")
        self.respond = respond
        refusesIdempotencyKey = !self.allowsReadOnlyKey
        deletesData = method == "DELETE"
        let segments = pattern.splitBytes(at: "/")
        countedClass = segments.first { $0.hasPrefix("_") } ?? segments.first
    }

    /// A route that is one transaction.
    package init(
        _ method: String, _ pattern: String, _ permission: Permission, in storage: any ObjectStorage,
        mutation makeMutation: @escaping MutationBuilder
    ) {
        self.init(method, pattern, permission) { request in
            try await request.answeredOnce { try await storage.commit($0, as: makeMutation) }
        }
        refusesIdempotencyKey = false
        self.makeMutation = makeMutation
        mutationStorage = storage
    }

    /// Refuses a caller that may not use the route, and then any key that the route would not act on.
    package func authorize(_ request: ParseRequest) throws(ParseError) {
        try permission.check(request, allowsReadOnlyKey: allowsReadOnlyKey)
        try checkKeys(of: request)
        if refusesIdempotencyKey, request.hasIdempotencyKey {
            throw ParseError(.invalidJSON, "\(title) takes no Idempotency-Key, since a repeat of it would run again.")
        }
    }

    /// This route, on which an API key with all of these scopes acts as a master.
    package func scoped(to scopes: Scope...) -> Route { scoped { _ in scopes } }

    /// This route, with scopes that depend on what its path captures.
    package func scoped(by rule: @escaping ScopeRule) -> Route {
        var route = self
        route.scopes = rule
        return route
    }

    /// This route, answered by `wrapper`, which is given the request and the route's own handler.
    package func wrapped(by wrapper: @escaping @Sendable (ParseRequest, Handler) async throws -> Response) -> Route {
        var route = self
        route.respond = { [respond] in try await wrapper($0, respond) }
        route.respondAtOnce = nil
        return route
    }

    /// This route, with a fast path: a request that `shortcut` answers from memory costs no task.
    package func withShortcut(_ shortcut: @escaping @Sendable (ParseRequest) -> Response?) -> Route {
        var route = self
        route.respondAtOnce = shortcut
        return route
    }

    /// This route, serving a request however often its `X-Parse-Request-Id` has been seen.
    package var ignoringRequestIds: Route {
        wrapped { request, respond in
            var request = request
            request.requestId = nil
            return try await respond(request)
        }
    }

    /// This route, whose handler acts on an `Idempotency-Key`. Without this, only a route that is one mutation, or one
    /// that does not write, accepts that header.
    package var acceptingIdempotencyKey: Route {
        var route = self
        route.refusesIdempotencyKey = false
        return route
    }

    /// This route, whose reply or effect cannot be stored for a repeat.
    package var refusingIdempotencyKey: Route {
        var route = self
        route.refusesIdempotencyKey = true
        return route
    }

    /// This route, whose handler is called without the session having been looked up, even if that has ended.
    package var ignoringSession: Route {
        var route = self
        route.readsSession = false
        return route
    }

    /// This route, barred from batches because its response cannot be embedded in theirs.
    package var outsideBatches: Route {
        var route = self
        route.isBatchable = false
        return route
    }

    /// What stands in for this route in a batch if it is not batchable. It refuses every caller alike.
    package var batchRefusal: Route {
        var refusal = Route(method, pattern, .anyone, allowsReadOnlyKey: true) { [method, pattern] _ in
            throw ParseError(.invalidJSON, "\(method) /\(pattern) cannot be part of a batch.")
        }
        refusal.scopes = scopes
        refusal.countedClass = countedClass
        return refusal.takingAnything
    }

    /// This route, marked as removing data though its method is not DELETE. It may use the disk's spare space.
    package var deletingData: Route {
        var route = self
        route.deletesData = true
        return route
    }

    /// This route, answering every error in its own form, even one that comes before the request reaches it.
    package func presentingErrors(_ present: @escaping @Sendable (ParseError, [String]) -> Response) -> Route {
        var route = self
        route.presentError = present
        return route
    }
}

extension [Route] {
    /// These routes, on which an API key with all of these scopes acts as a master. One that has named its own scopes
    /// keeps them.
    package func scoped(to scopes: Scope...) -> [Route] { map { $0.scopes == nil ? $0.scoped { _ in scopes } : $0 } }
}
