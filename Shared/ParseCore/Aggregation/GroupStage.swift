/// `$group`: one document for each different value of `_id`, in the order in which they first occur.
struct GroupStage: PipelineStage {
    private enum Key {
        case single(AggregateExpression)
        case compound([(name: String, expression: AggregateExpression)])
    }

    private struct Output {
        let name: String
        let function: Accumulator.Function
        let expression: AggregateExpression
    }

    /// About the memory that one `Accumulator` takes, without its value's text.
    private static let accumulatorBytes = 32

    private let key: Key
    private let outputs: [Output]
    private var positions: [JSON: Int] = [:]
    private var groups: [(id: JSON, accumulators: [Accumulator])] = []
    private var budget: AggregateBudget

    /// - Parameter types: Those of the documents that come in. It leaves those of the groups.
    init(_ operand: JSON, types: inout DocumentTypes, limits: Limits) throws(ParseError) {
        // Older SDKs write `objectId` for `_id`.
        guard var members = operand.object,
            let id = members.removeValue(forKey: "_id") ?? members.removeValue(forKey: "objectId")
        else { throw .badPipeline("$group needs an _id. Give null for one group of all rows.") }
        key = try Self.key(id)
        outputs = try members.map { name, value throws(ParseError) in try Self.output(name, value) }
        budget = AggregateBudget(for: "groups", limits: limits)
        types = groupTypes(given: types)
    }

    var holdsDocuments: Bool { true }

    mutating func process(_ document: Document) throws(ParseError) -> Document? {
        let position = try position(ofGroup: id(of: document))
        for (number, output) in outputs.enumerated() {
            guard let value = output.expression.value(in: document)?.nonNull else { continue }
            let growth = try groups[position].accumulators[number].add(value)
            try budget.grow(by: growth)
        }
        return nil
    }

    mutating func finish() -> [Document] {
        positions = [:]
        return exchange(&groups, with: []).map { group in
            let results = zip(outputs, group.accumulators).map { (key: $0.name, value: $1.result) }
            return Document(fields: JSONObject([(key: "objectId", value: group.id)] + results))
        }
    }

    private mutating func position(ofGroup id: JSON) throws(ParseError) -> Int {
        if let position = positions[id] { return position }
        try budget.add(id.object?.map(\.value) ?? [id])
        try budget.grow(by: outputs.count * Self.accumulatorBytes)
        positions[id] = groups.count
        groups.append((id, outputs.map { Accumulator($0.function) }))
        return groups.count - 1
    }

    /// A pointer counts as its objectId.
    private func id(of document: Document) -> JSON {
        func value(of expression: AggregateExpression) -> JSON? {
            expression.value(in: document).map { value in value.pointer.map { .string($0.objectId) } ?? value }
        }
        switch key {
        case .single(let expression):
            return value(of: expression) ?? .null
        case .compound(let parts):
            let members = parts.compactMap { part in value(of: part.expression).map { (key: part.name, value: $0) } }
            return parts.isEmpty ? .null : .object(JSONObject(members))
        }
    }

    private func groupTypes(given types: DocumentTypes) -> DocumentTypes {
        var result = DocumentTypes()
        switch key {
        case .single(let expression):
            if types[expression] == .date { result.byPath["objectId"] = .date }
        case .compound(let parts):
            for part in parts where types[part.expression] == .date { result.byPath["objectId.\(part.name)"] = .date }
        }
        for output in outputs where [.min, .max].contains(output.function) {
            result.byPath[output.name] = types[output.expression]
        }
        return result
    }

    private static func key(_ json: JSON) throws(ParseError) -> Key {
        guard let parts = json.objectOrEmptyList, !parts.contains(where: { $0.key.utf8.first == UInt8(ascii: "$") })
        else { return .single(try AggregateExpression(json)) }
        return .compound(
            try parts.map { name, value throws(ParseError) in
                (name: try Document.fieldName(name, in: "$group"), expression: try AggregateExpression(value))
            })
    }

    private static func output(_ name: String, _ json: JSON) throws(ParseError) -> Output {
        guard let members = json.object, members.count == 1,
            let function = Accumulator.Function(rawValue: members[0].key)
        else { throw .badPipeline("\(name.quoted) in $group needs one of $sum, $avg, $min and $max.") }
        let fieldName = try Document.fieldName(name, in: "$group")
        guard fieldName != "objectId" else { throw .badPipeline("$group takes _id or objectId, not both.") }
        return Output(name: fieldName, function: function, expression: try AggregateExpression(members[0].value))
    }
}

/// One figure of one group.
private struct Accumulator {
    enum Function: String {
        case sum = "$sum"
        case average = "$avg"
        case min = "$min"
        case max = "$max"
    }

    private let function: Function
    /// The sum, or the least or greatest value, so far.
    private var value: JSON?
    private var numberCount = 0

    init(_ function: Function) { self.function = function }

    var result: JSON {
        switch function {
        case .sum: value ?? 0
        case .average: value?.number.map { .number($0 / Double(numberCount)) } ?? .null
        case .min, .max: value ?? .null
        }
    }

    /// Returns by how many bytes it has grown.
    mutating func add(_ new: JSON) throws(ParseError) -> Int {
        guard function == .min || function == .max else {
            try addToSum(new)
            return 0
        }
        if let value, new.sortOrder(against: value) != (function == .min ? .before : .after) { return 0 }
        return new.bytes.count - (exchange(&value, with: new)?.bytes.count ?? 0)
    }

    /// Whole numbers stay exact up to 64 bits. What is not a number is left out.
    private mutating func addToSum(_ new: JSON) throws(ParseError) {
        guard let number = new.number else { return }
        let rounded = (value?.number ?? 0) + number
        guard rounded.isFinite else { throw .badPipeline("A sum is too large for a number.") }
        value = (value ?? 0).adding(new) ?? .number(rounded)
        numberCount += 1
    }
}
