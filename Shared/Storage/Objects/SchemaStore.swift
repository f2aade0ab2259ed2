import ParseCore
import Platform

/// The schemas that were last read, so that a transaction parses one only after it has changed.
typealias SchemaCache = Locked<[ParseClass: SchemaStore.Version]>

/// Reads and writes the schemas of classes.
///
/// A write that has read a class's schema shares a lock on it, so the schema stays as it is until that write ends.
/// It must take that lock before any on the class's rows or ids, as a write that changes the schema does.
package struct SchemaStore {
    /// A schema as it was stored at one time.
    package struct Version: Sendable {
        /// Nil until a schema is stored. It is random rather than counted, since a count that was rolled back would be
        /// given to another schema.
        let generation: Int64?
        package let schema: Schema
        let indexedFields: Set<String>
        let indexes: ClassIndexes

        init(_ schema: Schema, generation: Int64?, indexStates: [Int64: IndexState]) {
            self.generation = generation
            self.schema = schema
            indexedFields = schema.indexedFields
            indexes = ClassIndexes(of: schema, states: indexStates)
        }

        package var isStored: Bool { generation != nil }

        /// Whether a query may rely on the index for `field`, which it may not while that is being built.
        func isSearchable(_ field: String) -> Bool {
            indexedFields.contains(field) && schema.pendingChanges[field] == nil
        }
    }

    let connection: any Connection
    let cache: SchemaCache
    var allowsClientClassCreation = false

    package func schema(of parseClass: ParseClass) throws -> Schema { try currentVersion(of: parseClass).schema }

    /// An index that it adds is not used until `finishSchemaChange` has built it.
    package func save(_ schema: Schema) throws {
        try lockForChange(schema.parseClass)
        let old = try currentVersion(of: schema.parseClass).indexes
        let changed = Set(old.all.map(\.id)).symmetricDifference(OrderedIndex.all(in: schema).map(\.id))
        // An index that is added can have entries left from an earlier time.
        let stale = changed.filter { old.contains($0) || old.states[$0] != nil }
        try indexStates(of: schema.parseClass).set(Array(stale), to: .clearing)
        let generation = Int64.random(in: 0 ... .max)
        try connection.execute(
            """
            INSERT INTO class_schema VALUES (\(schema.parseClass.name), \(generation), \(schema.storedForm))
            ON CONFLICT (class) DO UPDATE SET generation = excluded.generation, body = excluded.body
            """)
    }

    /// The classes whose schemas are stored, in the order of their names.
    package func storedClasses() throws -> [ParseClass] {
        try connection.rows("SELECT class FROM class_schema ORDER BY class") { try ParseClass(name: $0.text("class")) }
    }

    /// The class must have no rows.
    package func delete(_ parseClass: ParseClass) throws {
        try lockForChange(parseClass)
        let ids = Array(try indexStates(of: parseClass).all().keys)
        for id in ids { try IndexEntryStore(connection: connection).removeAllEntries(of: id) }
        try indexStates(of: parseClass).set(ids, to: nil)
        try connection.execute("DELETE FROM class_schema WHERE class = \(parseClass.name)")
    }

    /// This makes a new version, so that every process sees the states.
    func setIndexes(_ ids: [Int64], of parseClass: ParseClass, to state: IndexState?) throws {
        try lockForChange(parseClass)
        try indexStates(of: parseClass).set(ids, to: state)
        let generation = Int64.random(in: 0 ... .max)
        try connection.execute("UPDATE class_schema SET generation = \(generation) WHERE class = \(parseClass.name)")
    }

    /// Waits for the writes to the class that are under way, and keeps out later ones.
    package func lockForChange(_ parseClass: ParseClass) throws {
        try connection.upgradeLock(Self.lockName(of: parseClass))
    }

    package func currentVersion(of parseClass: ParseClass) throws -> Version {
        if parseClass.hasFixedSchema { return Version(Schema(parseClass), generation: nil, indexStates: [:]) }
        let name = parseClass.name
        let generation = try connection.integer(try prefetchGeneration(of: parseClass))
        if let cached = cache.withLock({ $0[parseClass] }), cached.generation == generation { return cached }
        let stored = try connection.row("SELECT body FROM class_schema WHERE class = \(name)") { try $0.json("body") }
        let schema =
            try stored.map { try Schema(parseClass, storedForm: $0) }
            ?? Schema(parseClass, allowsClientClassCreation: allowsClientClassCreation)
        let states = try stored == nil ? [:] : indexStates(of: parseClass).all()
        let version = Version(schema, generation: generation, indexStates: states)
        // Callers can ask for any number of classes that do not exist.
        cache.withLock { $0[parseClass] = schema.isDeclared ? version : nil }
        return version
    }

    /// Takes the shared lock without reading the schema.
    func lock(_ parseClass: ParseClass) throws { try connection.lockShared(Self.lockName(of: parseClass)) }

    /// Call it before any other prefetch, since the lock that it takes would discard those.
    package func prefetch(_ parseClass: ParseClass) throws {
        if connection.dialect.hasArrays, !parseClass.hasFixedSchema { _ = try prefetchGeneration(of: parseClass) }
    }

    private func prefetchGeneration(of parseClass: ParseClass) throws -> SQL {
        // A process of storage format 1 changes a schema without the named lock, so a change locks the row too.
        let rowLock = connection.locksFromStart.isEmpty ? "" : connection.forUpdate
        let query: SQL = "SELECT generation FROM class_schema WHERE class = \(parseClass.name) \(rowLock)"
        guard !connection.hasPrefetched(query) else { return query }
        try lock(parseClass)
        try connection.prefetch([query])
        return query
    }

    private func indexStates(of parseClass: ParseClass) -> IndexStateStore {
        IndexStateStore(parseClass: parseClass, connection: connection)
    }

    private static func lockName(of parseClass: ParseClass) -> LockName { LockName("schema", parseClass.name) }
}
