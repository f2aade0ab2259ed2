import Foundation
internal import ParseCore

/// One object: a model's fields, with an id, dates, an ACL, and the changes that have not been saved yet.
///
/// Read and set the model's properties directly on it. It is a value, and does not follow later changes.
@dynamicMemberLookup
public struct Record<Fields: Model>: Identifiable, Sendable {
    /// An id that never changes on this device. For an object that was made here, it is not the server's.
    public let id: String
    /// Who may read and write it. Without one, anyone may. Once saved, it can be replaced but not removed.
    public var acl: ACL? {
        didSet { if acl != nil, acl != oldValue { noteAssignment(of: "ACL") } }
    }

    private let row: ParseObject?
    private let reader: String
    private var current: Fields
    /// What `current` would be if no field had been set since the record was made or read.
    private var original: Fields
    private let originalACL: ACL?
    /// These are sent even if they are back at their original values, which an earlier save may have replaced.
    private var assignedFields: Set<String> = []
    private var operations: [FieldOperation] = []
    private var changedAt: Timestamp?
    /// Why an operator could not be applied. The save throws it.
    var operationError: BelfryError?

    /// Makes a new object. Other objects can point to it at once.
    public init(_ value: Fields, acl: ACL? = nil) {
        id = LocalID.make()
        self.acl = acl
        row = nil
        reader = ""
        current = value
        original = value
        originalACL = acl
    }

    init(_ snapshot: Snapshot) throws {
        var row = snapshot.row
        row.fields = row.visibleFields
        id = snapshot.localID ?? row.objectId
        current = try Coding.decode(
            row.json, subject: "\(snapshot.className) \(row.objectId)", included: snapshot.included)
        original = current
        originalACL = row.fields["ACL"].flatMap(ACL.init(json:))
        acl = originalACL
        reader = snapshot.reader
        self.row = snapshot.row
    }

    /// The model's fields.
    public var value: Fields {
        get { current }
        set {
            let old = (try? Coding.encodeFields(current)) ?? [:]
            let new = (try? Coding.encodeFields(newValue)) ?? [:]
            for name in old.keys + new.keys where old[name] != new[name] { noteAssignment(of: name) }
            current = newValue
        }
    }

    /// The server's id; nil if the server had not given one when this value was read.
    public var objectId: String? { ref.isLocal ? nil : ref.id }
    /// When it was created. Until the server has it, this is the device's time, and nil before it is saved or pinned.
    public var createdAt: Date? { row.map { Date($0.createdAt) } }
    /// When the server last changed it, as far as the device knows.
    public var updatedAt: Date? { row.map { Date($0.updatedAt) } }
    /// A pointer that carries this record. If it is new, saving the pointer saves it too.
    public var pointer: Pointer<Fields> { Pointer(self) }

    /// Reads one of the model's properties.
    public subscript<Value>(dynamicMember keyPath: KeyPath<Fields, Value>) -> Value { value[keyPath: keyPath] }

    /// Reads or sets one of the model's properties.
    public subscript<Value: Encodable>(dynamicMember keyPath: WritableKeyPath<Fields, Value>) -> Value {
        get { value[keyPath: keyPath] }
        set {
            if !Self.encodeAlike(current[keyPath: keyPath], newValue) {
                noteAssignment(of: try? FieldName.of(keyPath).get())
            }
            current[keyPath: keyPath] = newValue
        }
    }

    private mutating func noteAssignment(of name: String?) {
        if let name { assignedFields.insert(name) }
        changedAt = .now
    }

    var ref: ObjectRef { ObjectRef(className: Fields.className, id: row?.objectId ?? id) }

    /// Notes an operator, and shows its result in `value`.
    mutating func apply<Value: Encodable>(
        _ name: String, _ operand: (key: String, value: some Encodable), to keyPath: WritableKeyPath<Fields, Value>,
        result: Value
    ) {
        defer { current[keyPath: keyPath] = result }
        changedAt = .now
        do {
            let field = try FieldName.of(keyPath).get()
            // A field that is sent whole needs no operator.
            guard Self.encodeAlike(original[keyPath: keyPath], current[keyPath: keyPath]),
                !assignedFields.contains(field)
            else { return }
            let json: JSON = ["__op": .string(name), operand.key: try Coding.encode(operand.value)]
            operations.append(FieldOperation(field: field, json: json))
            original[keyPath: keyPath] = result
        } catch {
            operationError = BelfryError(error, otherwise: .invalidInput)
        }
    }

    func draft() throws -> Draft {
        if let operationError { throw operationError }
        let attachments = Locked(Attachments())
        var current = try Coding.encodeFields(value, attachments: attachments)
        var before = try Coding.encodeFields(original)
        current["ACL"] = acl?.json
        before["ACL"] = originalACL?.json
        var fields = row?.visibleFields ?? [:]
        var changes = JSONObject()
        for name in Set(current.keys + before.keys + assignedFields).subtracting(ParseObject.metadataKeys).sorted() {
            let isChanged = current[name] != before[name] || assignedFields.contains(name)
            fields[name] = Self.keepingUnknownKeys(of: fields[name], known: before[name], in: current[name])
            if isChanged { changes[name] = fields[name] ?? .unset }
        }
        return Draft(
            ref: ref, row: row, fields: fields, changes: changes,
            operations: operations.filter { changes[$0.field] == nil }, attachments: attachments.current,
            reader: reader, changedAt: changedAt)
    }

    /// A nested object is replaced whole, so the keys that the app's type does not have must be sent back with it.
    private static func keepingUnknownKeys(of stored: JSON?, known: JSON?, in new: JSON?) -> JSON? {
        guard let stored = stored?.object, let known = known?.object, var merged = new?.object,
            stored["__type"] == nil, merged["__type"] == nil
        else { return new }
        for (key, value) in stored {
            let isUnknown = known[key] == nil && merged[key] == nil
            merged[key] = isUnknown ? value : keepingUnknownKeys(of: value, known: known[key], in: merged[key])
        }
        return .object(merged)
    }

    static func encodeAlike<Value: Encodable>(_ left: Value, _ right: Value) -> Bool {
        (try? Coding.encode(left)) == (try? Coding.encode(right))
    }
}

extension Record: Equatable where Fields: Equatable {
    /// Whether both are the same version of one object, with equal fields and ACLs.
    public static func == (left: Record, right: Record) -> Bool {
        left.id == right.id && left.updatedAt == right.updatedAt && left.value == right.value && left.acl == right.acl
    }
}
