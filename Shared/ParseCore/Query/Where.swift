/// A `where` as it was parsed: it becomes a `Filter` once its subqueries and behaviours have their answers.
package struct Where: Sendable {
    /// An inner query, from `$select`, `$inQuery`, their negations or a relation, whose results the outer query compares
    /// with.
    package struct Subquery: Sendable {
        package enum Source: Sendable {
            /// A class in the same database as the outer query's.
            case local(ParseClass, Where)
            case external(ExternalQuery)
            /// The objectIds of the members of one row's relation.
            case members(of: RelationField, ownerId: String)
            /// The objectIds of the rows whose relation holds one of the pointers.
            case owners(of: RelationField, members: [JSON])
            /// The same, for the pointers that another subquery selects.
            indirect case ownersBySubquery(of: RelationField, members: Subquery)
        }

        package var source: Source
        /// The field whose values are the answer; nil for pointers to the rows themselves.
        package let key: FieldPath?
        /// Set by an SDK for a query on a relation, whose rows are of another class than the one that it names.
        var relationKey: String?
        /// Its `where` as it was written, which a webhook is shown.
        var writtenConstraints: JSON = [:]

        /// What one of the subquery's rows adds to its answer.
        package func values(in object: ParseObject, of className: String) -> [JSON] {
            guard let key else { return [JSON(pointerTo: object.objectId, in: className)] }
            return key.values(in: object).flatMap { $0.array ?? [$0] }
        }
    }

    let tree: Filter
    package let subqueries: [Subquery]
    /// The conditions of its `$did` and `$didNot`. Those of a subquery belong to that one's `Where`.
    package let behaviours: [Behaviour]

    /// Whether it takes more than the row itself to tell whether one matches.
    package var needsAnswers: Bool { !subqueries.isEmpty || !behaviours.isEmpty }

    /// Whether it asks for nothing but one objectId.
    package var isOneObjectId: Bool {
        let clauses = tree.conjuncts
        guard clauses.count == 1, case .field(_, .oneOf, let source) = clauses[0] else { return false }
        return (source["objectId"]?["$eq"] ?? source["objectId"])?.string != nil
    }

    package var behavioursAtAnyDepth: [Behaviour] {
        behaviours
            + subqueries.flatMap { subquery -> [Behaviour] in
                guard case .local(_, let inner) = subquery.source else { return [] }
                return inner.behavioursAtAnyDepth
            }
    }

    /// Those that the outer query's database cannot answer, at any depth.
    package var externalQueries: [ExternalQuery] {
        subqueries.flatMap { subquery in
            switch subquery.source {
            case .local(_, let inner): inner.externalQueries
            case .external(let query): [query]
            case .members, .owners, .ownersBySubquery: [ExternalQuery]()
            }
        }
    }

    /// - Parameter answers: The values that each of `subqueries` selects, in their order.
    package func filter(answers: [[JSON]]) -> Filter {
        precondition(answers.count == subqueries.count, "A missing answer would make a $dontSelect match too much.")
        func answered(_ condition: Condition) -> Condition {
            switch condition {
            case .inSubquery(let number): .oneOf(ValueSet(answers[number]))
            case .not(let inner): .not(answered(inner))
            default: condition
            }
        }
        return subqueries.isEmpty ? tree : tree.mapConditions(answered)
    }
}
