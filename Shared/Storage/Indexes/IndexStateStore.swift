import ParseCore

/// How far the entries of an `OrderedIndex` can be relied on. The numbers are stored.
enum IndexState: Int, Sendable {
    /// Its entries are being removed, since it has been dropped or may be wrong.
    case clearing = 0
    /// Entries are being added for the rows that are older than it.
    case building = 1
    case ready = 2
}

/// The indexes of one class, as of one version of its schema.
struct ClassIndexes: Sendable {
    /// Those that the schema calls for. Every write keeps their entries, whatever their state.
    let all: [OrderedIndex]
    /// By id. An automatic index is ready without one, and a declared one has yet to be begun.
    let states: [Int64: IndexState]
    /// Those that a search may use.
    let ready: [OrderedIndex]

    init(of schema: Schema, states: [Int64: IndexState]) {
        all = OrderedIndex.all(in: schema)
        self.states = states
        ready = all.filter { states[$0.id] == .ready || (states[$0.id] == nil && $0.isAutomatic) }
    }

    var unready: [OrderedIndex] { all.filter { index in !ready.contains { $0.id == index.id } } }
    var idsToClear: [Int64] { states.filter { $0.value == .clearing || !contains($0.key) }.keys.sorted() }
    var hasWorkLeft: Bool { ready.count < all.count || !idsToClear.isEmpty }

    func contains(_ id: Int64) -> Bool { all.contains { $0.id == id } }
}

/// Reads and writes the states of one class's indexes.
///
/// They are cached with the schema, so they change only through `SchemaStore`. They have a table of their own, because
/// a process of storage format 1 would drop what it does not know from a schema that it saves.
struct IndexStateStore {
    let parseClass: ParseClass
    let connection: any Connection

    func all() throws -> [Int64: IndexState] {
        let rows = try connection.rows("SELECT index_id, state FROM index_state WHERE class = \(parseClass.name)") {
            ($0.int64("index_id"), IndexState(rawValue: $0.int("state")) ?? .clearing)
        }
        return Dictionary(rows) { first, _ in first }
    }

    /// - Parameter state: Nil forgets the indexes.
    func set(_ ids: [Int64], to state: IndexState?) throws {
        for id in ids {
            try connection.execute("DELETE FROM index_state WHERE class = \(parseClass.name) AND index_id = \(id)")
            guard let state else { continue }
            try connection.execute("INSERT INTO index_state VALUES (\(parseClass.name), \(id), \(state.rawValue), 0)")
        }
    }

    /// The key up to which every index that is being built has its entries. Other builders wait for this transaction.
    func lockProgress() throws -> Int64 {
        let sql: SQL = "SELECT built_through FROM index_state WHERE \(isBuilding) ORDER BY index_id"
        return try connection.integers("\(sql) \(connection.forUpdate)").min() ?? 0
    }

    func saveProgress(through key: Int64) throws {
        try connection.execute(
            "UPDATE index_state SET built_through = \(key) WHERE \(isBuilding) AND built_through < \(key)")
    }

    private var isBuilding: SQL { "class = \(parseClass.name) AND state = \(IndexState.building.rawValue)" }
}
