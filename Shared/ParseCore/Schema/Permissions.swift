/// Class-level permissions: who may do what with a class, and which of its fields are hidden from whom.
package struct Permissions: Equatable, Sendable {
    /// What a permission can allow.
    package enum Action: String, CaseIterable, Sendable {
        case find, count, get, create, update, delete, addField

        var isRead: Bool { self == .find || self == .count || self == .get }
    }

    /// How far a class's permissions let one caller go with one action.
    enum Grant {
        case allRows
        /// Only the rows in which one of these fields points at the caller.
        case rowsNamingCaller(in: [String])
        /// Any user could, but the caller has no session.
        case needsSession
        case nothing
    }

    let json: JSONObject

    /// Everything is allowed, but for what would let any client take a role's name or a paid download.
    init(initialFor parseClass: ParseClass, allowsClientClassCreation: Bool) {
        var closed: [Action] = []
        if parseClass == .role, !allowsClientClassCreation { closed = [.create] }
        if parseClass == .product { closed = [.create, .update, .delete, .addField] }
        // A file's name is all that it takes to download it.
        let protected: JSON = parseClass == .product ? ["download", "downloadName"] : []
        let grants = Action.allCases.map { action -> JSONObject.Member in
            (action.rawValue, closed.contains(action) ? [:] : ["*": true])
        }
        json = JSONObject(grants + [("protectedFields", ["*": protected])])
    }

    /// An action that `given` leaves out is denied to all, as in Parse.
    init(_ given: JSON) throws(ParseError) {
        guard let entries = given.objectOrEmptyList else {
            throw ParseError(.invalidJSON, "classLevelPermissions must be an object.")
        }
        for (key, value) in entries where !Self.isValid(key, value) {
            throw ParseError(.invalidJSON, "\(key.quoted) is not a valid entry of classLevelPermissions.")
        }
        json = JSONObject(Action.allCases.map { ($0.rawValue, [:]) } + [("protectedFields", [:])] + entries)
    }

    /// - Parameter isForNewRow: Whether the action is a part of creating a row.
    func grant(of action: Action, to caller: Caller, isForNewRow: Bool) -> Grant {
        let grants = json[action.rawValue]
        if caller.permissionKeys.contains(where: { grants?[$0] == true }) { return .allRows }
        let admitsUsers = grants?["requiresAuthentication"] == true
        if admitsUsers, caller.userId == nil { return .needsSession }
        // Pointer fields narrow what `requiresAuthentication` allows, but a new row has none that could be trusted.
        let fields = isForNewRow ? [] : pointerFields(for: action)
        if admitsUsers, fields.isEmpty { return .allRows }
        return fields.isEmpty ? .nothing : .rowsNamingCaller(in: fields)
    }

    /// The names of the fields that allow the action to the users whom they point at.
    func pointerFields(for action: Action) -> [String] {
        let userFields = json[action.isRead ? "readUserFields" : "writeUserFields"]
        return [json[action.rawValue]?["pointerFields"], userFields].flatMap { $0?.array ?? [] }.compactMap(\.string)
    }

    /// The names of the protected fields, for each group of callers that has a list.
    var protectedFields: [(group: String, fields: [String])] {
        json["protectedFields"]?.object?.map { ($0.key, $0.value.array?.compactMap(\.string) ?? []) } ?? []
    }

    /// Whether some users see other fields than the public does.
    package var protectsFieldsByUser: Bool { protectedFields.contains { $0.group != "*" } }

    private static func isValid(_ key: String, _ value: JSON) -> Bool {
        func isNameList(_ value: JSON) -> Bool { value.array?.allSatisfy { $0.string != nil } == true }
        switch key {
        case "readUserFields", "writeUserFields": return isNameList(value)
        case "protectedFields": return value.objectOrEmptyList?.allSatisfy { isNameList($0.value) } == true
        default:
            let grants = Action(rawValue: key) == nil ? nil : value.objectOrEmptyList
            return grants?.allSatisfy { $0.key == "pointerFields" ? isNameList($0.value) : $0.value.bool != nil }
                == true
        }
    }
}
