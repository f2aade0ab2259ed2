import Objects
import ParseAPI
import ParseCore
import Storage

/// A write to a role. Its name never changes, since ACLs mention it.
struct RoleSaveRules: SaveRules {
    typealias Target = PlainSaveRules.Target

    let plain: PlainSaveRules

    var update: Update { plain.update }
    var workCost: Int { plain.workCost }

    func replacingBody(with body: JSONObject, isUpdate: Bool, for request: ParseRequest) throws -> RoleSaveRules {
        RoleSaveRules(plain: try plain.replacingBody(with: body, isUpdate: isUpdate, for: request))
    }

    func lock(in tables: any ObjectTables) {}

    func prefetch(in tables: any ObjectTables) {}

    func findTarget(in context: SaveContext) throws -> Target { try plain.findTarget(in: context) }

    func validate(_ object: ParseObject) {}

    func store(_ role: ParseObject, at target: Target, in context: SaveContext) throws {
        if let original = target.row?.object {
            guard role.fields["name"] == original.fields["name"] else {
                throw ParseError(.immutableField, "A role's name cannot be changed.")
            }
        } else {
            try Self.check(newRole: role)
        }
        try plain.store(role, at: target, in: context)
    }

    private static func check(newRole role: ParseObject) throws(ParseError) {
        guard let name = role.fields["name"]?.string else { throw ParseError(.wrongType, "A role needs a name.") }
        // Without one, anyone could join the role.
        guard role.fields["ACL"] != nil else { throw ParseError(.wrongType, "A role needs an ACL.") }
        guard !name.isEmpty, name.utf8.allSatisfy({ $0.isLetter || $0.isDigit || " _-".utf8.contains($0) }) else {
            throw ParseError(.invalidRoleName, "A role's name can hold only letters, digits, spaces, _ and -.")
        }
    }
}
