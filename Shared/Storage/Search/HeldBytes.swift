import ParseCore

/// A client chooses how large the values in its rows are, so a limit on their number does not bound a search's memory.
extension Search {
    /// It binds only the search of a caller without a master key.
    func requireWithinLimit(bytes: Int, of subject: String) throws(ParseError) {
        guard policy != nil, bytes > limits.findReplyBytes else { return }
        throw .pastLimit("The size of \(subject)", limits.findReplyBytes, "findReplyBytes")
    }
}

extension JSON {
    /// The bytes that it takes beyond those of any small value, such as a number, a date or a usual pointer.
    var variableSize: Int {
        switch self {
        case .string(let text): text.utf8.count
        case .array: bytes.count
        case .object: dateText != nil ? 0 : pointer?.objectId.utf8.count ?? bytes.count
        case .null, .bool, .number, .largeInteger: 0
        }
    }
}
