import ParseCore

/// Answers subqueries and the conditions on relations, as the caller of the search.
extension Search {
    /// The owners of so many members are read in one transaction.
    private static let memberPageSize = 100

    /// Runs the subqueries, and returns the values that each selects.
    package func answers(for constraints: Where) async throws -> [[JSON]] {
        var answers: [[JSON]] = []
        var valueCount = 0
        var bytes = 0
        for subquery in constraints.subqueries {
            let answer = try await answer(to: subquery)
            valueCount += answer.count
            try requireWithinLimit(valueCount)
            bytes += answer.reduce(0) { $0 + $1.variableSize }
            try requireWithinLimit(bytes: bytes, of: "a subquery's answer")
            answers.append(answer)
        }
        return answers
    }

    private func answer(to subquery: Where.Subquery) async throws -> [JSON] {
        var values: Set<JSON> = []
        var bytes = 0
        func add(_ row: ParseObject, className: String) throws {
            try timeLimit.check()
            for value in subquery.values(in: row, of: className) where values.insert(value).inserted {
                bytes += value.variableSize
            }
            try requireWithinLimit(values.count)
            try requireWithinLimit(bytes: bytes, of: "a subquery's answer")
        }
        switch subquery.source {
        case .local(let parseClass, let constraints):
            try await forEachObject(of: parseClass, matching: try await filter(for: constraints)) {
                try add($0.object, className: parseClass.name)
            }
        case .external(let query):
            guard let externalClasses else { throw query.unanswerable }
            try await externalClasses.forEachRow(of: query, key: subquery.key?.root, add)
        case .members(let relation, let ownerId):
            return try await members(of: relation, ownerId: ownerId)
        case .owners(let relation, let members):
            return try await owners(of: relation, holding: members)
        case .ownersBySubquery(let relation, let members):
            return try await owners(of: relation, holding: try await answer(to: members))
        }
        return Array(values)
    }

    /// An owner that the caller may not get has no members.
    private func members(of relation: RelationField, ownerId: String) async throws -> [JSON] {
        try timeLimit.check()
        return try await storage.readObjects { [policy, limits] tables in
            guard let owner = try tables.objects(relation.ownerClass).find(objectId: ownerId) else { return [] }
            if let policy {
                let schema = try tables.schemas.schema(of: relation.ownerClass)
                guard (try? policy(.get, schema))?.includes(owner.object) == true else { return [] }
            }
            return try tables.appData.relations
                .members(of: relation, ownerId: ownerId, limit: limits.subqueryValues + 1).map(JSON.string)
        }
    }

    private func owners(of relation: RelationField, holding members: [JSON]) async throws -> [JSON] {
        var owners: Set<String> = []
        for (className, pointers) in Dictionary(grouping: members.compactMap(\.pointer), by: \.className) {
            for start in stride(from: 0, to: pointers.count, by: Self.memberPageSize) {
                try timeLimit.check()
                let ids = pointers[start...].prefix(Self.memberPageSize).map(\.objectId)
                let found = try await storage.readObjects { [limits] in
                    try $0.appData.relations.owners(
                        of: relation, holding: ids, in: className, limit: limits.subqueryValues + 1)
                }
                // Past this, the database may have left some out.
                try requireWithinLimit(found.count)
                owners.formUnion(found)
                try requireWithinLimit(owners.count)
            }
        }
        return owners.map(JSON.string)
    }

    private func requireWithinLimit(_ valueCount: Int) throws(ParseError) {
        guard valueCount > limits.subqueryValues else { return }
        throw .pastLimit("The number of values in a subquery's answer", limits.subqueryValues, "subqueryValues")
    }
}
