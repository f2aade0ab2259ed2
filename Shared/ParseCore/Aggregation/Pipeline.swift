/// An aggregation in MongoDB's syntax. It is given the rows that match its `constraints`, one at a time.
package struct Pipeline {
    package static let stageNames = ["$match", "$group", "$project", "$sort", "$skip", "$limit", "$count"]
    private static let maxStages = 50

    /// Its leading `$match` stages, each as a `where`. They are left to a search, which can use indexes.
    package private(set) var constraints: [JSON] = []
    private var stages: [any PipelineStage] = []
    private var results: [JSON] = []
    private var resultBudget: AggregateBudget

    /// - Parameter json: A list of stages, or one object with a stage under each key.
    package init(_ json: JSON, schema: Schema, now: Timestamp, limits: Limits, regexEngine: any RegexEngine)
        throws(ParseError)
    {
        resultBudget = AggregateBudget(for: "results", limits: limits)
        let listed = try Self.stages(in: json)
        var types = DocumentTypes(schema.columns.mapValues(\.type))
        for (position, (name, operand)) in listed.enumerated() {
            switch name {
            case "$match" where stages.isEmpty:
                constraints.append(try MatchTranslation(types: types, limits: limits).constraints(from: operand))
            case "$match":
                let translation = MatchTranslation(types: types, limits: limits, keyPrefix: Document.keyPrefix)
                let parsed = try Where(
                    try translation.constraints(from: operand), in: schema.parseClass, now: now, limits: limits,
                    regexEngine: regexEngine)
                stages.append(try MatchStage(parsed))
            case "$group": stages.append(try GroupStage(operand, types: &types, limits: limits))
            case "$project": stages.append(try ProjectStage(operand, types: &types))
            case "$sort":
                let neededCount = Self.neededCount(by: listed[(position + 1)...])
                stages.append(try SortStage(operand, keeping: neededCount, limits: limits))
            case "$skip": stages.append(try SliceStage(skip: operand))
            case "$limit": stages.append(try SliceStage(limit: operand))
            case "$count": stages.append(try CountStage(operand, types: &types))
            default:
                let known = Self.stageNames.joined(separator: ", ")
                throw .badPipeline("Invalid aggregate stage \(name.quoted). The stages are \(known).")
            }
        }
    }

    /// Whether further rows could change the results.
    package var wantsMoreRows: Bool { !stages.prefix { !$0.holdsDocuments }.contains { $0.isExhausted } }

    package mutating func add(_ object: ParseObject) throws(ParseError) { try pass(Document(object), from: 0) }

    /// Call it once, after the last row.
    package mutating func finish() throws(ParseError) -> [JSON] {
        for position in stages.indices {
            for document in try stages[position].finish() { try pass(document, from: position + 1) }
        }
        return results
    }

    private mutating func pass(_ document: Document, from start: Int) throws(ParseError) {
        var document = document
        for position in start..<stages.count {
            guard let next = try stages[position].process(document) else { return }
            document = next
        }
        try resultBudget.add(document.fields.map(\.value))
        results.append(document.json)
    }

    private static func stages(in json: JSON) throws(ParseError) -> [JSONObject.Member] {
        let listed = try json.array?.map { stage throws(ParseError) -> JSONObject.Member in
            guard let members = stage.object, members.count == 1 else {
                throw .badPipeline("Each stage of a pipeline must be an object with one key.")
            }
            return members[0]
        }
        guard let stages = listed ?? json.object.map({ Array($0) }) else {
            throw .badPipeline("pipeline must be a list of stages.")
        }
        guard stages.count <= maxStages else {
            throw ParseError(.pastLimit, "A pipeline can have \(maxStages) stages at most.")
        }
        return stages
    }

    /// How many documents these stages use, if a `$limit` at their start tells.
    private static func neededCount(by stages: ArraySlice<JSONObject.Member>) -> Int? {
        guard let stage = stages.first else { return nil }
        switch stage.key {
        case "$limit": return stage.value.int
        case "$skip": return neededCount(by: stages.dropFirst()).map { $0 + (stage.value.int ?? 0) }
        case "$project": return neededCount(by: stages.dropFirst())
        default: return nil
        }
    }
}

/// One step of a `Pipeline`.
protocol PipelineStage {
    /// Whether it passes nothing on until `finish`.
    var holdsDocuments: Bool { get }
    /// Whether it will pass no further document on.
    var isExhausted: Bool { get }

    /// Returns what to pass on now, if anything.
    mutating func process(_ document: Document) throws(ParseError) -> Document?
    /// Returns what to pass on after the last document.
    mutating func finish() throws(ParseError) -> [Document]
}

extension PipelineStage {
    var holdsDocuments: Bool { false }
    var isExhausted: Bool { false }

    func finish() -> [Document] { [] }
}

extension ParseError {
    static func badPipeline(_ message: String) -> ParseError { ParseError(.invalidQuery, message) }
}
