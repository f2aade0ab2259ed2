/// Keeping objects on the device. Pins belong to the user who is logged in, or else to the device.
extension Belfry {
    /// Keeps the records, and what they point to, for ``Source/pins(label:ignoringACLs:)``. Nothing is sent.
    ///
    /// A target that the device has not received is kept from when it is. A record that was never saved is stored as
    /// it is, and pinning it again updates it. Any other must have no unsaved changes.
    public func pin(_ records: [Record<some Model>], label: String = "") async throws {
        let drafts = try records.map { try $0.draft() }
        try await store.write(as: try sessions.current().owner) { tables in
            for draft in drafts { try tables.pin(draft, label: label) }
        }
    }

    /// Makes these the label's only records, in one step.
    public func replacePins(with records: [Record<some Model>], label: String = "") async throws {
        let drafts = try records.map { try $0.draft() }
        try await store.write(as: try sessions.current().owner) { tables in
            try tables.replacePins(label: label) {
                for draft in drafts { try tables.pin(draft, label: label) }
            }
        }
    }

    /// Takes the records out of a label. An object stays while another label holds it, or a pinned object points to it.
    public func unpin(_ records: [Record<some Model>], label: String = "") async throws {
        let refs = records.map(\.ref)
        try await store.write(as: try sessions.current().owner) { tables in
            try tables.unpin(try refs.compactMap { try tables.object(try tables.resolve(ref: $0))?.key }, label: label)
        }
    }

    /// Empties a label.
    public func unpinAll(label: String = "") async throws {
        try await store.write(as: try sessions.current().owner) { try $0.replacePins(label: label) {} }
    }

    /// Lets local queries find a field's equal values, ranges and prefixes without reading the whole class.
    ///
    /// The index stays in the store, and asking for it again does nothing.
    public func createLocalIndex<Fields: Model, Value>(
        on model: Fields.Type, _ field: (FieldsOf<Fields>) -> Field<Value>
    )
        async throws
    {
        let path = try field(FieldsOf()).fieldPath.get()
        let className = Fields.className
        try await store.write(notifies: false) { try $0.createIndex(className: className, path: path) }
    }
}
