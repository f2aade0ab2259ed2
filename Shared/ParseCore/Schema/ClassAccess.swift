/// What one caller without a master key may do with one class. Every route, subquery, include and live query decides
/// here.
///
/// A caller must pass the class's permissions, and then the row's ACL. Protected fields are removed after that.
package struct ClassAccess: Sendable {
    package let schema: Schema
    package let caller: Caller

    package init(to schema: Schema, for caller: Caller) {
        self.schema = schema
        self.caller = caller
    }

    private var parseClass: ParseClass { schema.parseClass }

    /// Returns the test of whether the caller may do `action` with a row. It throws if the whole class is closed.
    package func rowTest(for action: Permissions.Action) throws(ParseError) -> @Sendable (ParseObject) -> Bool {
        let access: ParseObject.Access = action.isRead ? .read : .write
        guard let fields = try requiredPointerFields(for: action) else { return { aclAllows(access, on: $0) } }
        return { row in aclAllows(access, on: row) && fields.contains { caller.isNamed(by: $0, of: row) } }
    }

    /// Why the class's permissions refuse the action, or nil if they allow it. The row's ACL plays no part.
    ///
    /// - Parameter row: The stored row, whose pointers to a user can let that user in.
    package func refusal(of action: Permissions.Action, on row: ParseObject?) -> ParseError? {
        let isForNewRow = action == .create || (action == .addField && row == nil)
        do {
            guard let fields = try requiredPointerFields(for: action, isForNewRow: isForNewRow) else { return nil }
            if fields.contains(where: { caller.isNamed(by: $0, of: row) }) { return nil }
            return parseClass.isAppData && action != .addField ? .notFound : denial(of: action)
        } catch {
            return error
        }
    }

    /// Whether the row's ACL grants the right. A row with no ACL is public.
    package func aclAllows(_ access: ParseObject.Access, on row: ParseObject) -> Bool {
        if parseClass == .session { return caller.isNamed(by: "user", of: row) }
        // Whoever can write a user can take over the account, so that is never left to the public.
        let ignoresPublic = parseClass == .user && access == .write
        guard let acl = row.fields["ACL"]?.object else { return !ignoresPublic || row.objectId == caller.userId }
        return caller.permissionKeys.dropFirst(ignoresPublic ? 1 : 0).contains { acl[$0]?[access.rawValue] == true }
    }

    /// `fields` without those that are hidden from the caller in that row.
    package func visiblePart(of fields: JSONObject, on row: ParseObject) -> JSONObject {
        if parseClass == .user, row.objectId == caller.userId { return fields }
        let lists = protectedLists.filter { group, _ in
            isMember(of: group) || group.after("userField:").map { caller.isNamed(by: $0, of: row) } == true
        }
        let hidden = alwaysHiddenFields + Self.intersection(of: lists.map(\.fields))
        return hidden.isEmpty ? fields : fields.filter { !hidden.contains($0.key) }
    }

    /// The fields that are hidden from the caller in some row or other. A query must not name them, since its results
    /// would tell their values.
    package var possiblyHiddenFields: [String] {
        let lists = protectedLists
        let forAllRows = lists.filter { isMember(of: $0.group) }.map(\.fields)
        // A list that depends on the row can only shorten the intersection, unless it is the only one.
        guard forAllRows.isEmpty, caller.userId != nil else {
            return alwaysHiddenFields + Self.intersection(of: forAllRows)
        }
        return alwaysHiddenFields + lists.filter { $0.group.after("userField:") != nil }.flatMap(\.fields)
    }

    /// Throws if one of the fields may be hidden.
    package func requireVisible(_ fields: [String]) throws(ParseError) {
        guard !fields.isEmpty else { return }
        let hidden = possiblyHiddenFields
        guard let field = fields.first(where: hidden.contains) else { return }
        throw ParseError(.forbidden, "This user is not allowed to query \(field) on class \(parseClass.name).")
    }

    /// The fields of which one must point at the caller, or nil if the action is allowed on all rows.
    private func requiredPointerFields(for action: Permissions.Action, isForNewRow: Bool = false) throws(ParseError)
        -> [String]?
    {
        guard !parseClass.isForMastersOnly else { throw denial(of: action) }
        guard schema.status != .creatableByMasters else {
            throw ParseError(
                .forbidden, "The class \(parseClass.name) does not exist, and clients may not create classes.")
        }
        if parseClass == .session, caller.userId == nil { throw .invalidSession }
        switch schema.permissions.grant(of: action, to: caller, isForNewRow: isForNewRow) {
        case .allRows: return nil
        case .rowsNamingCaller(let fields): return fields
        case .needsSession where parseClass.isAppData:
            throw ParseError(.objectNotFound, "Permission denied, user needs to be authenticated.")
        case .needsSession, .nothing: throw denial(of: action)
        }
    }

    private func denial(of action: Permissions.Action) -> ParseError {
        ParseError(.forbidden, "Permission denied for action \(action.rawValue) on class \(parseClass.name).")
    }

    /// A deleted field can no longer be listed as protected, but stays in the rows until it has been erased from them all.
    private var alwaysHiddenFields: [String] {
        let credentials = parseClass == .user ? ["authData", "password"] : []
        guard parseClass.isAppData, !schema.pendingChanges.isEmpty else { return credentials }
        return credentials + schema.pendingChanges.filter { $0.value == .erase }.keys
    }

    /// A user's address is protected from the public, whatever the schema lists.
    private var protectedLists: [(group: String, fields: [String])] {
        let lists = schema.permissions.protectedFields
        guard parseClass == .user else { return lists }
        let publicFields = lists.first { $0.group == "*" }?.fields ?? []
        return lists.filter { $0.group != "*" } + [("*", publicFields + ["email"])]
    }

    private func isMember(of group: String) -> Bool {
        caller.permissionKeys.contains(group) || (group == "authenticated" && caller.userId != nil)
    }

    /// A field is hidden only if every list that applies to the caller names it.
    private static func intersection(of lists: [[String]]) -> [String] {
        lists.first?.filter { field in lists.allSatisfy { $0.contains(field) } } ?? []
    }
}

extension Schema {
    /// Whether the field can be hidden from any caller at all.
    package func mayHide(_ field: String) -> Bool {
        ClassAccess(to: self, for: .anonymous).possiblyHiddenFields.contains(field)
            || permissions.protectedFields.contains { $0.fields.contains(field) }
    }
}
