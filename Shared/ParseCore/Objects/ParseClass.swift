/// A Parse class: a named kind of row, much like a table.
///
/// Any valid name makes a class. The push service stores the three built-in ones, and all others are **app data**.
package struct ParseClass: Hashable, Sendable {
    package static let installation = ParseClass(validName: "_Installation")
    package static let audience = ParseClass(validName: "_Audience")
    package static let pushStatus = ParseClass(validName: "_PushStatus")
    package static let user = ParseClass(validName: "_User")
    package static let session = ParseClass(validName: "_Session")
    package static let role = ParseClass(validName: "_Role")
    package static let product = ParseClass(validName: "_Product")

    /// The classes in the push service's database.
    package static let builtIn: [ParseClass] = [.installation, .audience, .pushStatus]
    /// The classes of app data that every app has without declaring them.
    package static let system: [ParseClass] = [.user, .session, .role, .product]

    /// The name as it appears in paths, pointers and the database.
    package let name: String
    /// Whether it belongs to the data service, or else to the upstream Parse Server.
    package let isAppData: Bool

    package init(name: String) throws(ParseError) {
        guard Self.isValidName(name) else { throw ParseError(.invalidClass, "Invalid class name: \(name.quoted).") }
        self.init(validName: name)
    }

    private init(validName: String) {
        name = validName
        isAppData = validName != "_Installation" && validName != "_Audience" && validName != "_PushStatus"
    }

    /// Whether clients are kept out whatever its permissions say.
    package var isForMastersOnly: Bool {
        name.utf8.first == UInt8(ascii: "_") && self != .installation && !Self.system.contains(self)
    }

    /// The built-in class with this name, if there is one.
    package static func builtIn(named name: String) -> ParseClass? { builtIn.first { $0.name == name } }

    /// A class name follows the rules for a field name, but may start with an underscore.
    static func isValidName(_ name: String) -> Bool {
        FieldPath.isFieldName(name.utf8.first == UInt8(ascii: "_") ? String(name.unicodeScalars.dropFirst()) : name)
    }
}
