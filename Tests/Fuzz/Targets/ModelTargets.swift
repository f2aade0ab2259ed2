import ParseCore
import RegexMatching

/// What is read is written as text that reads the same.
func fuzzJSON(_ bytes: [UInt8]) throws {
    let json = try limits.json(from: bytes, subject: "The input")
    for text in [json.text, json.indentedText()] {
        let again = mustSucceed { try JSON(parsing: text) }
        expectEqual(again, json)
        expectEqual(again.hashValue, json.hashValue)
        expectEqual(again.bytes, json.bytes)
    }
    let normalized = try json.normalized()
    expectEqual(mustSucceed { try normalized.normalized() }, normalized)
    expectEqual(mustSucceed { try json.checkedAsSent().normalized() }, normalized)
}

/// The input is `{"find":…,"rows":[…]}`. `$nor` gives the opposite answer, and the order is a strict weak one.
func fuzzQuery(_ bytes: [UInt8]) throws {
    let input = try readObject(bytes)
    let parameters = input["find"]?.object ?? [:]
    let query = try Query(parameters, now: now, limits: limits, regexEngine: .pcre2)
    let rows = try (input["rows"]?.array ?? []).prefix(6).map {
        ParseObject(objectId: "row", createdAt: now, updatedAt: now, fields: try $0.normalized().object ?? [:])
    }
    func filter(_ constraints: Where) -> Filter {
        let answers = constraints.subqueries.map { subquery in rows.flatMap { subquery.values(in: $0, of: "_User") } }
        return constraints.filter(answers: answers).decidingBehaviours { $0 % 2 == 0 }
    }
    let source = try Where.object(from: parameters["where"]?.nonNull ?? [:], limits: limits)
    let opposite = filter(try Where(["$nor": [.object(source)]], now: now, limits: limits, regexEngine: .pcre2))
    let plain = filter(query.constraints)
    for row in rows {
        let matches = try plain.matches(row)
        expectEqual(try opposite.matches(row), !matches)
        precondition(matches || !plain.isEmpty)
        _ = query.projection.selecting(from: row.fields)
    }
    checkOrder(of: rows.map(query.ordering.sortValues), by: query.ordering.sorts)
    try query.constraints.checkTypes(in: .installation) { Schema($0) }
}

private func checkOrder(of values: [[JSON]], by isBefore: ([JSON], [JSON]) -> Bool) {
    for first in values {
        for last in values where isBefore(first, last) {
            precondition(!isBefore(last, first))
            precondition(values.allSatisfy { isBefore(first, $0) || isBefore($0, last) }, "Not an order: \(values)")
        }
    }
}

/// The input is a list of writes to one row. What they leave has its columns' types, and could be written whole.
func fuzzUpdate(_ bytes: [UInt8]) throws {
    var fields = JSONObject()
    var schema = Schema(.installation)
    for body in try limits.json(from: bytes, subject: "The input").array ?? [] {
        let update = try Update(body.object ?? [:], objectId: "row", limits: limits)
        _ = try schema.admit(update, limits: limits)
        _ = try update.apply(to: &fields)
        var copy = JSONObject()
        mustSucceed {
            let whole = try Update(
                try JSON(parsing: JSON.object(fields).bytes).object ?? [:], objectId: "row", limits: limits)
            _ = try schema.admit(whole, limits: limits)
            _ = try whole.apply(to: &copy)
        }
        expectEqual(copy, fields)
    }
}

/// The input is a list of changes. The schema comes back from storage as it went in.
func fuzzSchema(_ bytes: [UInt8]) throws {
    var schema = Schema(.installation)
    for body in try limits.json(from: bytes, subject: "The input").array ?? [] {
        try schema.change(by: body.object ?? [:], limits: limits)
        expectEqual(mustSucceed { try Schema(.installation, storedForm: schema.storedForm) }, schema)
        schema.pendingChanges = [:]
    }
}
