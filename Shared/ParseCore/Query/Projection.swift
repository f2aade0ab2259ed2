/// Which fields of a row a find or a get returns, and which pointers it expands.
package struct Projection: Sendable {
    /// A dotted name, in segments.
    private typealias Path = ArraySlice<String>

    /// A row has these whatever `keys` and `excludeKeys` say.
    private static let keptKeys: Set = ["objectId", "createdAt", "updatedAt", "ACL", "__type", "className"]

    /// Nil for all fields.
    private var keys: [Path]?
    /// Set if `keys` names `$score`.
    private var score: TextScore?
    private let excludedKeys: [Path]
    /// Dotted paths, in segments; `*` stands for every field.
    package let includes: [[String]]

    /// - Parameter parseClass: Only in app data does a dotted key reach into included rows.
    package init(_ parameters: JSONObject, in parseClass: ParseClass, limits: Limits) throws(ParseError) {
        func paths(_ name: String) throws(ParseError) -> [Path] {
            try parameters.names(name, limits: limits).map { $0.splitBytes(at: ".", maxSplits: limits.jsonDepth)[...] }
        }
        let selected = try paths("keys").map { parseClass.isAppData ? $0 : $0.prefix(1) }
        keys = parameters["keys"]?.nonNull == nil ? nil : selected
        excludedKeys = try paths("excludeKeys").filter { parseClass.isAppData || $0.count == 1 }
        let implied = selected.map { $0.dropLast() }.filter { !$0.isEmpty }
        includes = (try paths("include") + implied + (parameters.isSet("includeAll") ? [["*"]] : [])).map(Array.init)
        guard includes.allSatisfy({ $0.count <= limits.jsonDepth }) else {
            throw .pastLimit("The depth of include", limits.jsonDepth, "jsonDepth")
        }
        let steps = Set(includes.flatMap { path in path.indices.map { path[...$0] } })
        guard steps.count <= Limits.includeSteps || !parseClass.isAppData else {
            throw ParseError(.pastLimit, "include is past the limit of \(Limits.includeSteps) steps in all its paths.")
        }
    }

    /// This projection, in which a `$score` among the keys selects how well a row matches the filter's text searches.
    func scoring(by filter: Filter) throws(ParseError) -> Projection {
        guard keys?.contains([TextScore.name]) == true else { return self }
        var projection = self
        projection.score = try TextScore(of: filter)
        projection.keys?.append(["score"])
        return projection
    }

    /// Adds `score` to the fields that are shown of `object`, if the query asks for it.
    package func addingScore(to row: JSONObject, of object: ParseObject) -> JSONObject {
        score.map { row.merging(["score": $0.value(for: object)]) } ?? row
    }

    /// Whether it must be applied again once rows have been included.
    package var reachesIntoIncludes: Bool { ((keys ?? []) + excludedKeys).contains { $0.count > 1 } }

    package func selecting(from row: JSONObject) -> JSONObject {
        Self.selecting(keys, excluding: excludedKeys, from: row)
    }

    private static func selecting(_ keys: [Path]?, excluding excludedKeys: [Path], from row: JSONObject) -> JSONObject {
        guard keys != nil || !excludedKeys.isEmpty else { return row }
        let members = row.compactMap { key, value -> JSONObject.Member? in
            if keptKeys.contains(key) || value.typeName == "Relation" { return (key, value) }
            let selected = keys?.filter { $0.first == key }.map { $0.dropFirst() }
            let excluded = excludedKeys.filter { $0.first == key }.map { $0.dropFirst() }
            guard selected?.isEmpty != true, !excluded.contains(where: \.isEmpty) else { return nil }
            let nested = selected?.filter { !$0.isEmpty } ?? []
            return (key, selecting(nested.isEmpty ? nil : nested, excluding: excluded, inIncluded: value))
        }
        return JSONObject(members)
    }

    private static func selecting(_ keys: [Path]?, excluding excludedKeys: [Path], inIncluded value: JSON) -> JSON {
        guard keys != nil || !excludedKeys.isEmpty else { return value }
        if let elements = value.array {
            return .array(elements.map { selecting(keys, excluding: excludedKeys, inIncluded: $0) })
        }
        guard value.typeName == "Object", let row = value.object else { return value }
        return .object(selecting(keys, excluding: excludedKeys, from: row))
    }
}
