/// The parameters of a find, in any of the forms that the SDKs send.
package struct Query: Sendable {
    package let constraints: Where
    package let ordering: Ordering
    package let limit: Int
    package let skip: Int
    package let wantsCount: Bool
    package let projection: Projection

    package init(
        _ parameters: JSONObject, in parseClass: ParseClass = .installation, now: Timestamp, limits: Limits,
        regexEngine: any RegexEngine, textEngine: (any TextEngine)? = nil
    ) throws(ParseError) {
        let projection = try Projection(parameters, in: parseClass, limits: limits)
        constraints = try Where(
            parameters["where"]?.nonNull ?? [:], in: parseClass, now: now, limits: limits, regexEngine: regexEngine,
            textEngine: textEngine)
        // Only app data has text search.
        let scoredFilter = parseClass.isAppData ? constraints.tree : nil
        self.projection = try scoredFilter.map(projection.scoring(by:)) ?? projection
        let order = try parameters.names("order", limits: limits)
        guard order.count <= Limits.sortKeys || !parseClass.isAppData else {
            throw ParseError(.pastLimit, "order is past the limit of \(Limits.sortKeys) fields.")
        }
        ordering =
            order.isEmpty ? Ordering(impliedBy: constraints.tree) : try Ordering(names: order, scoringBy: scoredFilter)
        limit = try parameters.wholeNumber("limit") ?? 100
        skip = try parameters.wholeNumber("skip") ?? 0
        wantsCount = parameters.isSet("count")
    }
}

/// Parameters arrive as JSON values or as their text.
extension JSONObject {
    package func wholeNumber(_ name: String) throws(ParseError) -> Int? {
        guard let value = self[name]?.nonNull else { return nil }
        guard let number = (value.string.flatMap { Int($0) }.map(JSON.init) ?? value).int, number >= 0 else {
            throw ParseError(.invalidQuery, "\(name) must be a whole number of 0 or more.")
        }
        return number
    }

    package func isSet(_ name: String) -> Bool {
        ![.null, false, 0, "", "0", "false"].contains(self[name] ?? .null)
    }

    /// A list given as `a,b`, as an array, or as the JSON text of an array.
    func names(_ name: String, limits: Limits) throws(ParseError) -> [String] {
        guard var value = self[name]?.nonNull else { return [] }
        if let text = value.string, text.hasPrefix("[") {
            value = try limits.json(from: Array(text.utf8), subject: name)
        }
        let lists = try (value.array ?? [value]).map { item throws(ParseError) in
            guard let text = item.string else { throw ParseError(.invalidQuery, "\(name) must list field names.") }
            return text
        }
        let names = lists.joined(separator: ",").splitBytes(at: ",", maxSplits: limits.columns)
        guard names.count <= limits.columns else { throw .pastLimit("The size of \(name)", limits.columns, "columns") }
        return names.map(\.trimmed).filter { !$0.isEmpty }
    }
}
