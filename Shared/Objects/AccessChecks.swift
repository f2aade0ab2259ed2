import ParseAPI
import ParseCore
import Storage

/// Applies `ClassAccess` to a request, which a master always passes.
///
/// These checks throw `NeedsRemoteAnswer` if the result depends on a session that has not been looked up yet.
extension ParseRequest {
    /// The caller whom permissions bind; nil for a master.
    package var restrictedCaller: Caller? { isMaster ? nil : caller }

    /// Throws unless the class's permissions allow the action.
    ///
    /// - Parameter row: The stored row, if there is one. A permission can depend on its pointers to users.
    package func requirePermission(to action: Permissions.Action, in schema: Schema, on row: ParseObject?) throws {
        try require(
            { ClassAccess(to: schema, for: $0).refusal(of: action, on: row) == nil },
            or: ClassAccess(to: schema, for: caller).refusal(of: action, on: row) ?? .notFound)
    }

    /// Throws unless the row's ACL grants the access. The error is "not found", which hides that the row exists.
    package func requireAccess(_ access: ParseObject.Access, to row: ParseObject, in schema: Schema) throws {
        try require({ ClassAccess(to: schema, for: $0).aclAllows(access, on: row) }, or: .notFound)
    }

    /// Throws if a class of app data is closed to the caller for the action, whichever row is meant.
    package func requireOpenClass(for action: Permissions.Action, in schema: Schema) throws {
        guard schema.parseClass.isAppData, let caller = restrictedCaller else { return }
        _ = try ClassAccess(to: schema, for: caller).rowTest(for: action)
    }

    /// Like `require`, but a caller who fails the test, or cannot be identified, is not refused.
    func callerPasses(in schema: Schema, _ test: (ClassAccess) -> Bool) throws -> Bool {
        if isMaster || test(ClassAccess(to: schema, for: caller)) { return true }
        guard !hasUnaskedSession else { throw NeedsRemoteAnswer() }
        return false
    }
}

extension RowVisibility {
    /// The policy that shows a caller without a master key only the rows that permissions and ACLs let it read.
    package static func policy(for caller: Caller) -> Policy {
        { action, schema in .only(try ClassAccess(to: schema, for: caller).rowTest(for: action)) }
    }
}
