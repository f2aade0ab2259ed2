/// Class-level permissions. Entries for users and roles are kept, but only `*` lets a caller in.
package struct Permissions: Equatable, Sendable {
    package enum Action: String, CaseIterable, Sendable {
        case find, count, get, create, update, delete, addField
    }

    let json: JSONObject

    /// Everything is allowed.
    init() {
        json = JSONObject(Action.allCases.map { ($0.rawValue, ["*": true]) } + [("protectedFields", ["*": []])])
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

    package func requirePublic(_ action: Action) throws(ParseError) {
        guard allowsPublic(action) else {
            throw ParseError(.forbidden, "Permission denied for action \(action.rawValue) on class _Installation.")
        }
    }

    package func allowsPublic(_ action: Action) -> Bool { json[action.rawValue]?["*"] == true }

    /// `fields` without those that are hidden from callers who lack the master key.
    package func publicPart(of fields: JSONObject) -> JSONObject {
        guard let hidden = json["protectedFields"]?["*"]?.array, !hidden.isEmpty else { return fields }
        return fields.filter { !hidden.contains(.string($0.key)) }
    }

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
