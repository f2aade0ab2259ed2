import ParseAPI
import ParseCore
import Storage

/// The rows of one class that take the place of pointers, as the caller may get them.
struct IncludedRows {
    /// One row, with the size of its JSON.
    struct Row {
        let json: JSON
        let bytes: Int
    }

    /// So many are read at a time, so that large ones are refused before they are all in memory.
    private static let pageSize = 32

    private let presenter: RowPresenter
    private let label: JSONObject
    private let maxBytes: Int
    private var rows: [String: Row] = [:]
    private var totalBytes = 0

    /// Leaves out the rows that are missing or hidden. It throws if the class is closed to the caller.
    init(_ objectIds: Set<String>, of schema: Schema, request: ParseRequest, in tables: any ObjectTables) throws {
        try self.init([], of: schema, request: request)
        guard schema.isDeclared else { return }
        let isReadable = try presenter.access?.rowTest(for: .get)
        let ids = Array(objectIds)
        for start in stride(from: 0, to: ids.count, by: Self.pageSize) {
            let pageIds = Array(ids[start...].prefix(Self.pageSize))
            for stored in try tables.objects(schema.parseClass).find(objectIds: pageIds)
            where isReadable?(stored.object) ?? true {
                try add(stored.object)
            }
        }
    }

    /// - Parameter objects: Rows that the caller may get.
    init(_ objects: [ParseObject], of schema: Schema, request: ParseRequest) throws {
        presenter = RowPresenter(schema, for: request.restrictedCaller, fileURLs: request.fileURLs)
        label = ["__type": "Object", "className": .string(schema.parseClass.name)]
        maxBytes = request.limits.findReplyBytes
        for object in objects { try add(object) }
    }

    private mutating func add(_ object: ParseObject) throws(ParseError) {
        let json = JSON.object(presenter.fields(of: object).merging(label))
        let row = Row(json: json, bytes: json.bytes.count)
        rows[object.objectId] = row
        totalBytes += row.bytes
        guard totalBytes <= maxBytes else {
            throw .pastLimit("The size of the included rows", maxBytes, "findReplyBytes")
        }
    }

    subscript(objectId: String) -> Row? { rows[objectId] }
}

/// A path runs through objects and arrays, and `*` stands for every field. Arrays within arrays are left alone, so that
/// the path's length bounds the depth of the recursion.
extension JSON {
    /// Visits the pointers at the end of the path, and returns how many values it has looked at.
    func forEachPointer(at path: ArraySlice<String>, _ visit: (_ className: String, _ objectId: String) -> Void) -> Int
    {
        if let elements = array {
            return elements.reduce(elements.count) { $0 + ($1.array == nil ? $1.forEachPointer(at: path, visit) : 0) }
        }
        guard let segment = path.first else {
            if let pointer { visit(pointer.className, pointer.objectId) }
            return 0
        }
        var count = 0
        for (key, value) in object ?? [:] {
            count += 1
            if segment == "*" || segment == key { count += value.forEachPointer(at: path.dropFirst(), visit) }
        }
        return count
    }

    /// Replaces the pointers at the end of the path. One for which `replace` gives nil is removed.
    func replacingPointers(
        at path: ArraySlice<String>,
        _ replace: (_ pointer: JSON, _ className: String, _ objectId: String) throws -> JSON?
    ) rethrows -> JSON? {
        if let elements = array {
            return .array(
                try elements.compactMap { $0.array == nil ? try $0.replacingPointers(at: path, replace) : $0 })
        }
        guard let segment = path.first else {
            guard let pointer else { return self }
            return try replace(self, pointer.className, pointer.objectId)
        }
        guard let object else { return self }
        let members = try object.compactMap { key, value -> JSONObject.Member? in
            guard segment == "*" || segment == key else { return (key, value) }
            return try value.replacingPointers(at: path.dropFirst(), replace).map { (key, $0) }
        }
        return .object(JSONObject(members))
    }
}
