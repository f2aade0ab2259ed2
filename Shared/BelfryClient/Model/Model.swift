/// The fields of a class on the server, as a struct. ``Record`` adds the id, the dates and the ACL.
public protocol Model: Codable, Sendable {
    /// The name of the class. By default, it is the name of the type.
    static var className: String { get }
    /// The server's name for each property that `CodingKeys` renames. Queries and operators need it.
    static var fieldNames: [PartialKeyPath<Self>: String] { get }
}

extension Model {
    /// The name of the type.
    public static var className: String { String(describing: Self.self) }
    /// No property is renamed.
    public static var fieldNames: [PartialKeyPath<Self>: String] { [:] }
}

/// The fields of an app's users. Leave the password out.
public protocol UserModel: Model {}

extension UserModel {
    /// The class of users.
    public static var className: String { "_User" }
}

/// A user with only the built-in fields.
public struct User: UserModel, Hashable {
    /// The name to log in with. A guest's is random.
    public var username: String?
    /// The address, which other users cannot see.
    public var email: String?

    /// Makes the fields of a new user.
    public init(username: String? = nil, email: String? = nil) {
        self.username = username
        self.email = email
    }
}
