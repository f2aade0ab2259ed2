/// An error reply, with the code and message that Parse SDKs understand.
package struct ParseError: Error, Equatable, Sendable, CustomStringConvertible {
    /// The error codes of the Parse protocol that Belfry uses.
    package enum Code: Int, Sendable {
        case internalError = 1
        case tryLater = 100
        case objectNotFound = 101
        case invalidQuery = 102
        case invalidClass = 103
        case invalidFieldName = 105
        case invalidJSON = 107
        case unsupportedOperator = 108
        case wrongType = 111
        case invalidPush = 115
        case pastLimit = 116
        case forbidden = 119
        case invalidNestedKey = 121
        case invalidFileName = 122
        case invalidACL = 123
        case invalidEmailAddress = 125
        case uploadRefused = 130
        case ambiguousToken = 132
        case missingField = 135
        case immutableField = 136
        /// A role's name is taken, or the config has changed since the caller read it.
        case conflict = 137
        case invalidRoleName = 139
        case scriptFailed = 141
        case requiredField = 142
        case invalidHook = 143
        case fileNotDeleted = 153
        case duplicateRequest = 159
        case usernameMissing = 200
        case passwordMissing = 201
        case usernameTaken = 202
        case emailTaken = 203
        case emailMissing = 204
        case emailUnverified = 205
        case notThisUser = 206
        case identityInUse = 208
        case invalidSession = 209
        case unusableAuthData = 252
        case invalidSchemaChange = 255

        fileprivate var status: Int {
            switch self {
            case .internalError: 500
            case .tryLater: 503
            case .objectNotFound: 404
            case .conflict: 409
            default: 400
            }
        }
    }

    /// Nil for a failed key check or an unreadable request, which Parse answers without a code.
    package let code: Code?
    package let message: String
    /// The HTTP status.
    package let status: Int

    package init(_ code: Code, _ message: String, status: Int? = nil) {
        self.code = code
        self.message = message
        self.status = status ?? code.status
    }

    package init(uncoded message: String, status: Int) {
        code = nil
        self.message = message
        self.status = status
    }

    package init(_ error: JSONError, in subject: String) {
        self.init(error.kind == .pastLimit ? .pastLimit : .invalidJSON, "\(subject): \(error).")
    }

    package static let notFound = ParseError(.objectNotFound, "Object not found.")
    package static let invalidSession = ParseError(.invalidSession, "Invalid session token")
    package static let unauthorized = ParseError(uncoded: "unauthorized", status: 403)
    package static let masterKeyRequired = ParseError(uncoded: "unauthorized: master key is required", status: 403)

    /// A refusal that names the limit, and the setting that moves it.
    package static func pastLimit(_ subject: String, _ limit: Int, _ setting: String, status: Int = 400) -> ParseError {
        ParseError(.pastLimit, "\(subject) is past the limit of \(limit) (limits.\(setting)).", status: status)
    }

    package var json: JSON {
        code.map { ["code": JSON($0.rawValue), "error": .string(message)] } ?? ["error": .string(message)]
    }

    package var description: String { message }
}
