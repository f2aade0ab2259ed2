import ParseCore

extension ParseRequest {
    /// Refuses an API key's subquery on what Parse Server keeps to itself: sessions, passwords and tokens.
    ///
    /// Subqueries go to the upstream with the master key, and the number of matches would tell what they have found.
    /// For the same reason, `$did` and `$didNot` need the scope that opens the events, and a subquery on app data
    /// the scope that opens that.
    ///
    /// - Parameter constraints: A `where`, or its JSON text.
    package func authorizeSubqueries(of constraints: JSON?) throws(ParseError) {
        guard let apiKey, let constraints = try constraints?.parsedIfText(limits: limits) else { return }
        if constraints.mentionsBehaviour, !apiKey.covers([.analytics]) {
            throw ParseError(
                .forbidden, "The key \(apiKey.name.quoted) needs the scope analytics for $did and $didNot.", status: 403
            )
        }
        guard server.classStorages == nil else {
            guard constraints.searchesAppData, !apiKey.covers([.data]) else { return }
            throw ParseError(
                .forbidden, "The key \(apiKey.name.quoted) needs the scope data for a subquery on app data.",
                status: 403)
        }
        guard try constraints.searchesPrivateData(limits: limits) else { return }
        throw ParseError(
            .forbidden, "The key \(apiKey.name.quoted) cannot search the upstream's own classes or fields.", status: 403
        )
    }
}

extension JSON {
    private static let searchableSystemClasses = ["_User", "_Role"] + ParseClass.builtIn.map(\.name)

    fileprivate var searchesAppData: Bool {
        let operators = ["$inQuery", "$notInQuery", "$select", "$dontSelect"]
        for (key, operand) in object ?? [:] where operators.contains(key) {
            let query = key.hasSuffix("Query") ? operand : operand["query"]
            if query?["className"]?.string.flatMap(ParseClass.builtIn(named:)) == nil { return true }
        }
        return (array ?? object?.map(\.value) ?? []).contains { $0.searchesAppData }
    }

    /// Text that is not JSON is left for the query's parser to refuse.
    fileprivate func parsedIfText(limits: Limits) throws(ParseError) -> JSON {
        guard let string else { return self }
        return try limits.jsonIfWellFormed(string, subject: "where") ?? self
    }

    /// - Parameter depth: It goes on counting inside a `where` that is JSON text, since texts within texts could
    ///   otherwise nest without a limit.
    fileprivate func searchesPrivateData(limits: Limits, isInSubquery: Bool = false, depth: Int = 0) throws(ParseError)
        -> Bool
    {
        guard depth <= limits.jsonDepth else { throw .pastLimit("The depth of where", limits.jsonDepth, "jsonDepth") }
        let areMembersInSubquery = isInSubquery || self["className"] != nil
        func isPrivate(_ member: JSON) throws(ParseError) -> Bool {
            try member.searchesPrivateData(limits: limits, isInSubquery: areMembersInSubquery, depth: depth + 1)
        }
        guard let object else {
            for element in array ?? [] where try isPrivate(element) { return true }
            return false
        }
        if let name = object["className"]?.string, name.utf8.first == UInt8(ascii: "_"),
            !Self.searchableSystemClasses.contains(name)
        {
            return true
        }
        let fields =
            (isInSubquery ? object.keys : []) + [object["query"] == nil ? nil : object["key"]?.string].compactMap { $0 }
        if fields.contains(where: {
            ($0.utf8.first == UInt8(ascii: "_") && $0 != "__type") || $0.utf8.starts(with: "authData".utf8)
        }) {
            return true
        }
        // A subquery's `where` may be JSON text too.
        for (key, value) in object where try isPrivate(key == "where" ? value.parsedIfText(limits: limits) : value) {
            return true
        }
        return false
    }
}
