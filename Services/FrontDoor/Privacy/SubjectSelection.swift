import ParseAPI
import ParseCore
import PersonalData
import RegexMatching
import Storage

/// The installations that a privacy request is about, which it names by a `where`, by their installation ids or
/// by their user.
struct SubjectSelection: Sendable {
    private enum Subjects {
        case rows(keys: [Int64], matching: Filter)
        case installationIds([String])
    }

    /// Set if the request names a user.
    let user: UserData?
    private let subjects: Subjects
    private let registry: PushStorage
    private let limits: Limits

    init(_ request: ParseRequest, registry: PushStorage, limits: Limits) async throws {
        self.registry = registry
        self.limits = limits
        let body = request.body
        try request.authorizeSubqueries(of: body["where"])
        user = try await UserData(request)
        switch (body["where"]?.nonNull, body["installationIds"]?.nonNull, user) {
        case (let constraints?, nil, nil):
            subjects = try await Self.rows(matching: constraints, of: request, registry: registry, limits: limits)
        case (nil, let ids?, nil):
            subjects = .installationIds(try Self.distinctIds(in: ids, limits: limits))
        case (nil, nil, let user?):
            let constraints: JSON = ["user": user.pointer]
            subjects = try await Self.rows(matching: constraints, of: request, registry: registry, limits: limits)
        default:
            let choices =
                request.server.classStorages == nil ? "where and installationIds" : "where, installationIds and userId"
            throw ParseError(.invalidQuery, "Give one of \(choices).")
        }
    }

    func forEachPage(of size: Int, _ visit: ([DataSubject]) async throws -> Void) async throws {
        for start in stride(from: 0, to: count, by: size) {
            try await visit(try await registry.read { try page(from: start, size: size, in: $0) })
        }
    }

    /// Returns the users whom the `where` names and who have no installation now, or nil if there are none.
    func usersWithoutInstallations() async throws -> UserIds? {
        guard case .rows(_, let filter) = subjects else { return nil }
        let search = Search(registry, externalClasses: nil, limits: limits, isAwaited: false)
        let users = try await UserIds(namedIn: filter) { clause, visit in
            try await search.forEachObject(of: .installation, matching: clause) { visit($0.object) }
        }
        return users.isEmpty ? nil : users
    }

    private var count: Int {
        switch subjects {
        case .rows(let keys, _): keys.count
        case .installationIds(let ids): ids.count
        }
    }

    private func page(from start: Int, size: Int, in tables: PushTables) throws -> [DataSubject] {
        switch subjects {
        case .rows(let keys, _):
            try tables.objects(.installation).find(keys: Array(keys[start...].prefix(size)))
                .map { DataSubject(installationId: $0.object.text("installationId"), row: $0) }
        case .installationIds(let ids):
            try ids[start...].prefix(size)
                .map { DataSubject(installationId: $0, row: try tables.installations.find(installationId: $0)) }
        }
    }

    private static func rows(matching json: JSON, of request: ParseRequest, registry: PushStorage, limits: Limits)
        async throws -> Subjects
    {
        let constraints = try Where(json, now: request.now, limits: limits, regexEngine: .pcre2)
        // An erasure removes events first, so after an interruption the same `where` would name other devices.
        guard constraints.behavioursAtAnyDepth.isEmpty else {
            throw ParseError.behaviourUnsupported(in: "a privacy request")
        }
        try await registry.read { try constraints.checkTypes(in: .installation, schema: $0.schemas.schema(of:)) }
        let search = Search(registry, externalClasses: request.externalClasses, limits: limits)
        let filter = try await search.filter(for: constraints)
        guard !filter.isEmpty else { throw ParseError(.invalidQuery, "where is empty, and so would mean everyone.") }
        var keys: [Int64] = []
        try await search.forEachObject(of: .installation, matching: filter) { keys.append($0.key) }
        return .rows(keys: keys, matching: filter)
    }

    private static func distinctIds(in json: JSON, limits: Limits) throws(ParseError) -> [String] {
        guard let values = json.array, !values.isEmpty, values.allSatisfy({ $0.string?.isEmpty == false }) else {
            throw ParseError(.invalidQuery, "installationIds must be an array of one or more strings.")
        }
        guard values.count <= limits.inValues else {
            throw .pastLimit("The number of ids", limits.inValues, "inValues")
        }
        var seen: Set<JSON> = []
        return values.compactMap { $0.string?.lowercased() }.filter { seen.insert(.string($0)).inserted }
    }
}
