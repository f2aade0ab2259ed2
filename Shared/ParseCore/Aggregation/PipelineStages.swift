/// A `$match` that follows another kind of stage.
struct MatchStage: PipelineStage {
    private let filter: Filter

    init(_ constraints: Where) throws(ParseError) {
        guard !constraints.needsAnswers else {
            throw .badPipeline("Only a $match at the start of a pipeline can have subqueries, relations or behaviour.")
        }
        filter = constraints.filter(answers: [])
    }

    func process(_ document: Document) throws(ParseError) -> Document? {
        try filter.matches(document.asRow) ? document : nil
    }
}

/// `$project`, which either lists the fields to keep and to make, or those to drop.
struct ProjectStage: PipelineStage {
    private var kept: [(name: String, expression: AggregateExpression)] = []
    private var dropped: Set<String> = []

    /// - Parameter types: Those of the documents that come in. It leaves those of the documents that go out.
    init(_ operand: JSON, types: inout DocumentTypes) throws(ParseError) {
        guard let members = operand.object, !members.isEmpty else { throw .badPipeline("$project needs some fields.") }
        for (key, value) in members {
            let name = try Document.fieldName(key, in: "$project")
            if value == 0 || value == false {
                dropped.insert(name)
            } else {
                let isSwitch = value == true || value.number != nil
                kept.append((name, try AggregateExpression(isSwitch ? .string("$" + name) : value)))
            }
        }
        guard !kept.isEmpty else { return }
        guard dropped.isSubset(of: ["objectId"]) else {
            throw .badPipeline("$project cannot both keep and drop fields, except that it can always drop _id.")
        }
        if dropped.isEmpty, !kept.contains(where: { $0.name == "objectId" }) {
            kept.insert(("objectId", try AggregateExpression("$objectId")), at: 0)
        }
        types = keptTypes(given: types)
    }

    func process(_ document: Document) -> Document? {
        guard !kept.isEmpty else { return Document(fields: document.fields.filter { !dropped.contains($0.key) }) }
        let members = kept.compactMap { field in
            field.expression.value(in: document).map { (key: field.name, value: $0) }
        }
        return Document(fields: JSONObject(members))
    }

    private func keptTypes(given types: DocumentTypes) -> DocumentTypes {
        var result = DocumentTypes()
        for case (let name, .field(let source, _)) in kept {
            result.byPath[name] = types.byPath[source]
            for (path, type) in types.byPath {
                if let rest = path.after(source + ".") { result.byPath["\(name).\(rest)"] = type }
            }
        }
        return result
    }
}

/// `$sort`. Documents that sort alike keep their order.
struct SortStage: PipelineStage {
    /// Sorting in order to drop fewer documents than this would cost more than it saves.
    private static let minDocumentsToDrop = 16

    private let ordering: Ordering
    private let neededCount: Int?
    private let maxRows: Int
    private var entries: [(sortValues: [JSON], document: Document)] = []
    private var budget: AggregateBudget

    /// - Parameter neededCount: If later stages use only the first so many documents, it holds few more than those.
    init(_ operand: JSON, keeping neededCount: Int?, limits: Limits) throws(ParseError) {
        guard let members = operand.object, !members.isEmpty, members.allSatisfy({ $0.value == 1 || $0.value == -1 })
        else { throw .badPipeline("$sort needs fields, each with 1 or -1.") }
        let names = try members.map { name, direction throws(ParseError) -> String in
            let path = Document.keyPrefix + (try Document.path(name))
            return direction == 1 ? path : "-" + path
        }
        ordering = try Ordering(names: names)
        self.neededCount = neededCount
        maxRows = limits.findRows
        budget = AggregateBudget(for: "rows to sort", limits: limits)
    }

    var holdsDocuments: Bool { true }

    mutating func process(_ document: Document) throws(ParseError) -> Document? {
        if let neededCount, entries.count > neededCount,
            entries.count >= min(neededCount + max(neededCount, Self.minDocumentsToDrop), maxRows)
        {
            try keepFirst(neededCount)
        }
        try budget.add(document.fields.map(\.value))
        entries.append((ordering.sortValues(of: document.asRow), document))
        return nil
    }

    mutating func finish() -> [Document] {
        sort()
        return exchange(&entries, with: []).map(\.document)
    }

    private mutating func keepFirst(_ count: Int) throws(ParseError) {
        sort()
        entries.removeLast(entries.count - count)
        budget.reset()
        for entry in entries { try budget.add(entry.document.fields.map(\.value)) }
    }

    private mutating func sort() { entries.sort { [ordering] in ordering.sorts($0.sortValues, before: $1.sortValues) } }
}

/// `$skip` or `$limit`.
struct SliceStage: PipelineStage {
    /// The positions of the documents that it passes on.
    private let wanted: Range<Int>
    private var count = 0

    init(skip operand: JSON) throws(ParseError) {
        guard let skip = operand.int, skip >= 0 else { throw .badPipeline("$skip needs a whole number of 0 or more.") }
        wanted = skip..<Int.max
    }

    init(limit operand: JSON) throws(ParseError) {
        guard let limit = operand.int, limit > 0 else {
            throw .badPipeline("$limit needs a whole number of 1 or more.")
        }
        wanted = 0..<limit
    }

    var isExhausted: Bool { count >= wanted.upperBound }

    mutating func process(_ document: Document) -> Document? {
        defer { count += 1 }
        return wanted.contains(count) ? document : nil
    }
}

/// `$count`. As in MongoDB, it gives no document if it has counted none.
struct CountStage: PipelineStage {
    private let name: String
    private var count = 0

    init(_ operand: JSON, types: inout DocumentTypes) throws(ParseError) {
        guard let name = operand.string else {
            throw .badPipeline("$count needs the name of the field for its result.")
        }
        self.name = try Document.fieldName(name, in: "$count")
        types = DocumentTypes()
    }

    var holdsDocuments: Bool { true }

    mutating func process(_ document: Document) -> Document? {
        count += 1
        return nil
    }

    func finish() -> [Document] { count == 0 ? [] : [Document(fields: [name: JSON(count)])] }
}
