/// Reads the operators that constrain one field.
struct ConditionParser {
    private static let unitsPerRadian: KeyValuePairs<String, Double> = [
        "$maxDistance": 1, "$maxDistanceInRadians": 1, "$maxDistanceInKilometers": 6371, "$maxDistanceInMiles": 3959,
    ]

    let now: Timestamp
    let limits: Limits
    let regexEngine: any RegexEngine
    let textEngine: (any TextEngine)?
    /// Whether the class that is searched is app data, and not one of the push service's.
    let isAppData: Bool

    /// A value that stands without an operator.
    func equality(_ value: JSON) throws(ParseError) -> Condition {
        guard value.array == nil else {
            throw ParseError(.invalidJSON, "A bare array is not a constraint. Use $in, $all or $eq.")
        }
        return .oneOf(ValueSet([try literal(value)]))
    }

    func conditions(_ name: String, _ operand: JSON, siblings: JSONObject) throws(ParseError) -> [Condition] {
        switch name {
        case "$eq": [.oneOf(ValueSet([try literal(operand)]))]
        case "$ne": [.not(.oneOf(ValueSet([try literal(operand)])))]
        case "$in": [.oneOf(ValueSet(try literals(name, operand)))]
        case "$nin": [.not(.oneOf(ValueSet(try literals(name, operand))))]
        case "$containedBy": [.containedBy(ValueSet(try literals(name, operand)))]
        case "$lt", "$lte", "$gt", "$gte": [.compares(try comparison(name), to: try bound(operand))]
        case "$exists": [try require(operand.bool, "$exists needs true or false.") ? .exists : .not(.exists)]
        case "$all": try containsAll(operand)
        case "$regex": [try pattern(operand, options: siblings["$options"])]
        case "$version": try versions(operand)
        case "$nearSphere": [try nearSphere(operand, siblings: siblings)]
        case "$within": [try box(operand)]
        case "$geoWithin": [try region(operand)]
        case "$geoIntersects":
            [.covers(try require(operand["$point"].flatMap(GeoPoint.init(_:)), "\(name) needs a $point."))]
        case "$options" where siblings["$regex"] != nil: []
        case _ where siblings["$nearSphere"] != nil && Self.unitsPerRadian.contains { $0.key == name }: []
        case "$text": [try textSearch(operand)]
        default: throw ParseError(.invalidJSON, "Bad constraint: \(name.quoted).")
        }
    }

    private func literal(_ value: JSON) throws(ParseError) -> JSON {
        do {
            return isAppData ? try value.normalized().withoutFileURLs : try value.normalized()
        } catch {
            throw ParseError(.invalidJSON, "Bad value in a constraint. \(error.message)")
        }
    }

    private func literals(_ name: String, _ operand: JSON) throws(ParseError) -> [JSON] {
        let listed = try require(operand.array, "\(name) needs an array.")
        // Parse Server flattens one level, and Parse-Swift's `fetchAll` sends a list in a list.
        let values = name == "$in" || name == "$nin" ? listed.flatMap { $0.array ?? [$0] } : listed
        guard values.count <= limits.inValues else {
            throw .pastLimit("The size of \(name)", limits.inValues, "inValues")
        }
        return try values.map(literal)
    }

    private func comparison(_ name: String) throws(ParseError) -> Comparison {
        try require(Comparison(rawValue: name), "Bad comparison: \(name.quoted).")
    }

    private func bound(_ operand: JSON) throws(ParseError) -> JSON {
        guard let relative = operand["$relativeTime"] else { return try literal(operand) }
        let offset = relative.string.flatMap(Duration.init(relativeTime:))
        return JSON(date: now + (try require(offset, #"$relativeTime needs a text like "in 2 days" or "3 hrs ago"."#)))
    }

    private func containsAll(_ operand: JSON) throws(ParseError) -> [Condition] {
        let items = try require(operand.array, "$all needs an array.")
        guard items.count <= limits.queryClauses else {
            throw .pastLimit("The size of $all", limits.queryClauses, "queryClauses")
        }
        let patterns = items.compactMap { $0["$regex"] }
        if items.isEmpty { return [.oneOf(ValueSet([]))] }
        if patterns.isEmpty { return try literals("$all", operand).map { .oneOf(ValueSet([$0])) } }
        guard patterns.count == items.count else {
            throw ParseError(.invalidJSON, "$all cannot mix $regex with values.")
        }
        return try patterns.map { source throws(ParseError) in try pattern(source, options: nil) }
    }

    private func pattern(_ source: JSON, options: JSON?) throws(ParseError) -> Condition {
        let source = try require(source.string, "$regex needs a string.")
        guard let options = (options ?? "").string else { throw ParseError(.invalidQuery, "$options needs a string.") }
        return .matches(try Pattern(source, options: options, stepLimit: limits.regexSteps, engine: regexEngine))
    }

    private func textSearch(_ operand: JSON) throws(ParseError) -> Condition {
        guard isAppData else {
            throw ParseError(.invalidQuery, "Belfry has no full-text search. Use $regex instead of $text.")
        }
        guard let textEngine else { throw ParseError(.invalidQuery, "$text cannot be used here. Use $regex instead.") }
        return .containsText(try TextSearch(operand, engine: textEngine))
    }

    private func versions(_ operand: JSON) throws(ParseError) -> [Condition] {
        let usage = #"$version needs comparisons with dotted numbers, such as {"$gte":"1.10"}."#
        guard let bounds = operand.object, !bounds.isEmpty else { throw ParseError(.invalidJSON, usage) }
        return try bounds.map { name, bound throws(ParseError) in
            let comparison = try comparison(name)
            let version = try require(Version(bound), usage)
            // Like the plain $ne, it also holds where there is no version.
            return comparison == .notEqual ? .not(.version(.equal, version)) : .version(comparison, version)
        }
    }

    private func nearSphere(_ operand: JSON, siblings: JSONObject) throws(ParseError) -> Condition {
        var radians = Double.infinity
        for (name, units) in Self.unitsPerRadian {
            if let distance = siblings[name] { radians = try radius(distance) / units }
        }
        return .near(
            try require(GeoPoint(operand: operand), "$nearSphere needs a GeoPoint."), radians: radians, sorts: true)
    }

    private func box(_ operand: JSON) throws(ParseError) -> Condition {
        guard let corners = operand["$box"]?.array?.map(GeoPoint.init(operand:)), corners.count == 2,
            let corner = corners[0], let opposite = corners[1]
        else { throw ParseError(.invalidJSON, "$within needs a $box of two GeoPoints.") }
        return .inBox(corner, opposite)
    }

    private func region(_ operand: JSON) throws(ParseError) -> Condition {
        if let circle = operand["$centerSphere"]?.array, circle.count == 2, let center = GeoPoint(operand: circle[0]) {
            return .near(center, radians: try radius(circle[1]), sorts: false)
        }
        let corners = operand["$polygon"].flatMap { $0.array ?? $0["coordinates"]?.array }
        let polygon = corners.flatMap { Polygon(corners: $0.map(GeoPoint.init(operand:))) }
        return .inPolygon(
            try require(polygon, "$geoWithin needs a $polygon of three or more points, or a $centerSphere."))
    }

    private func radius(_ distance: JSON) throws(ParseError) -> Double {
        try require(distance.number.flatMap { $0 >= 0 ? $0 : nil }, "A distance must be a number of 0 or more.")
    }

    private func require<Value>(_ value: Value?, _ message: @autoclosure () -> String) throws(ParseError) -> Value {
        guard let value else { throw ParseError(.invalidJSON, message()) }
        return value
    }
}
