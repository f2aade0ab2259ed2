import ParseCore

/// A walk that a search could take, with what the planner compares of it.
struct AccessPath: Sendable {
    /// What it reads.
    enum Source: Sendable {
        case keys(KeyScan)
        case column(ColumnWalk)
        /// Several are the branches of an `$or`, and are merged. Then none has a region.
        case indexes([IndexMatch])
        case union([AccessPath])
    }

    /// The `narrowness` of look-ups by a field that tells rows apart.
    static let ofIdentifiers = 1000

    let source: Source
    /// The parts of the filter by which it narrows the search, mostly as the names of fields.
    let constraints: Set<String>
    /// A guess at how few rows it comes to. Higher is fewer.
    let narrowness: Int
    /// In how many fields of the order it gives its rows.
    let orderedFieldCount: Int

    var givesOrder: Bool { orderedFieldCount > 0 }
    var narrowsInOrder: Bool { givesOrder && !constraints.isEmpty }

    var matches: [IndexMatch] {
        switch source {
        case .keys, .column: []
        case .indexes(let matches): matches
        case .union(let parts): parts.flatMap(\.matches)
        }
    }

    /// Whether it is at least as good as the other, whatever the rows are.
    func covers(_ other: AccessPath) -> Bool {
        orderedFieldCount >= other.orderedFieldCount && constraints.isSuperset(of: other.constraints)
    }

    /// Whether it is likely to finish sooner than the other.
    func isLikelyQuicker(than other: AccessPath) -> Bool {
        func merits(of path: AccessPath) -> (Int, Int, Int, Int) {
            (path.narrowness / Self.ofIdentifiers, path.narrowsInOrder ? 1 : 0, path.narrowness, path.orderedFieldCount)
        }
        return merits(of: self) > merits(of: other)
    }

    func walk() -> any Walk {
        switch source {
        case .keys(let scan):
            return scan
        case .column(let walk):
            return walk
        case .indexes(let matches):
            if let walk = matches.first?.placeWalk() { return walk }
            return RangeWalk(matches.flatMap { $0.sources() }, orderedFieldCount: orderedFieldCount)
        case .union(let parts):
            return UnionWalk(parts.map { $0.walk() })
        }
    }
}

extension AccessPath {
    init(_ scan: KeyScan, order: RowOrder?) {
        let narrowness =
            switch scan.plan?.breadth {
            case .identifier?: Self.ofIdentifiers
            case .prefix?: Self.ofIdentifiers / 2
            case .pointer?: 4
            case .field?: 3
            case .channel?: 2
            case .set?: 1
            case nil: 0
            }
        self.init(
            source: .keys(scan), constraints: scan.plan?.narrowingFields ?? [], narrowness: narrowness,
            orderedFieldCount: order?.isByKey == true ? 1 : 0)
    }

    init(_ match: IndexMatch) {
        self.init(
            source: .indexes([match]), constraints: Set(match.narrowingFields), narrowness: match.narrowness,
            orderedFieldCount: match.orderedFieldCount)
    }

    /// The path for an `$or`, from one for each of its branches. Nil if they have too many ranges.
    ///
    /// - Parameter name: Tells this `$or` from the filter's other constraints.
    init?(uniting parts: [AccessPath], name: String) {
        let matches = parts.flatMap(\.matches)
        guard let first = parts.first, matches.reduce(0, { $0 + $1.rangeCount }) <= IndexMatch.maxRanges else {
            return nil
        }
        let canMerge = parts.allSatisfy { part in
            if case .indexes(let matches) = part.source { matches.allSatisfy(\.regions.isEmpty) } else { false }
        }
        self.init(
            source: canMerge ? .indexes(matches) : .union(parts),
            constraints: parts.reduce(first.constraints) { $0.intersection($1.constraints) }.union([name]),
            narrowness: parts.map(\.narrowness).min() ?? 0,
            orderedFieldCount: canMerge ? parts.map(\.orderedFieldCount).min() ?? 0 : 0)
    }
}
