import ParseModel
import Storage

/// What a save says about which device it comes from, and the rules that pick its row.
struct Identity: Sendable {
    struct Resolution {
        /// The row to write; nil to create one.
        var target: StoredObject?
        /// A second row of the same device, which goes.
        var duplicate: StoredObject?
    }

    var bodyId: String?
    /// A master's header names the calling process, not the device, so it is nil for a master.
    var headerId: String?
    var token: String?
    var deviceType: String?

    var installationId: String? { bodyId ?? headerId }

    /// - Parameters:
    ///   - own: The row that has `installationId`.
    ///   - holders: The rows that have `token`.
    func resolvePost(own: StoredObject?, holders: [StoredObject]) throws(ParseError) -> Resolution {
        guard installationId != nil || token != nil else {
            throw ParseError(.missingField, "An installation needs an installationId or a deviceToken.")
        }
        let soleHolder = holders.count == 1 ? holders[0] : nil
        let anonymousHolder = soleHolder?.installationId == nil ? soleHolder : nil
        if let own {
            return anonymousHolder.map { Resolution(target: $0, duplicate: own) } ?? Resolution(target: own)
        }
        guard deviceType != nil else { throw ParseError(.missingField, "A new installation needs a deviceType.") }
        if let holder = installationId == nil ? soleHolder : anonymousHolder { return Resolution(target: holder) }
        guard holders.isEmpty || bodyId != nil else {
            throw ParseError(
                .ambiguousToken, "Other installations have this deviceToken, so send an installationId too.")
        }
        return Resolution()
    }

    /// A PUT always writes to the row that it addresses.
    ///
    /// - Parameter own: The row that has `bodyId`.
    func resolvePut(addressed: StoredObject, own: StoredObject?, holders: [StoredObject]) throws(ParseError)
        -> Resolution
    {
        func requireSame(_ field: String, as given: String?, unless remedy: String = "") throws(ParseError) {
            guard let given, let stored = addressed.object.text(field), !stored.hasSameBytes(as: given) else { return }
            throw ParseError(.immutableField, "\(field) may not be changed\(remedy).")
        }
        try requireSame("installationId", as: bodyId)
        try requireSame("deviceType", as: deviceType)
        if bodyId == nil, addressed.installationId == nil {
            try requireSame("deviceToken", as: token, unless: " on an installation that has no installationId")
        }
        guard let own, own.key != addressed.key else { return Resolution(target: addressed) }
        guard holders.map(\.key) == [addressed.key] else {
            throw ParseError(.immutableField, "That installationId belongs to another installation.")
        }
        return Resolution(target: addressed, duplicate: own)
    }

    /// The holders of `row`'s token that must go so that the device is pushed once: those of its app, or all of
    /// them if it names none.
    static func evicted(by row: ParseObject, from holders: [StoredObject]) -> [StoredObject] {
        holders.filter { holder in
            holder.object.objectId != row.objectId
                && (row.text("appIdentifier") == nil
                    || holder.object.fields["appIdentifier"] == row.fields["appIdentifier"])
        }
    }
}

extension StoredObject {
    var installationId: String? { object.text("installationId") }
}
