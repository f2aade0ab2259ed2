import Cryptography
import ParseCore

/// The name that an upload is stored under.
struct FileName {
    private static let maxRequestedLength = 128

    /// It starts with 128 random bits, which are all that keeps others from downloading the file.
    let text: String

    /// - Parameter contentType: Gives the extension, if the requested name has none.
    init(requested: String, contentType: String?) throws(ParseError) {
        func isWordCharacter(_ byte: UInt8) -> Bool { byte.isLetter || byte.isDigit || byte == UInt8(ascii: "_") }
        guard requested.utf8.count <= Self.maxRequestedLength else {
            throw ParseError(.invalidFileName, "A file name can have \(Self.maxRequestedLength) characters at most.")
        }
        guard requested.utf8.first.map(isWordCharacter) == true,
            requested.utf8.allSatisfy({ isWordCharacter($0) || "@. ~-".utf8.contains($0) })
        else {
            throw ParseError(
                .invalidFileName,
                "Invalid file name: \(requested.quoted). Use A-Z, a-z, 0-9, spaces and @.~_-, starting with a letter, "
                    + "a digit or _.")
        }
        let added = Self.fileExtension(of: requested).isEmpty ? contentType.flatMap(MediaType.fileExtension(for:)) : nil
        text = "\(Self.randomId())_\(requested)" + (added.map { ".\($0)" } ?? "")
    }

    var fileExtension: String { Self.fileExtension(of: text) }

    /// In lower case, and empty if there is none. Dots and spaces at the end do not count, since Windows drops them
    /// when it saves a file.
    static func fileExtension(of name: String) -> String {
        let parts = name.splitBytes(at: ".").dropFirst().map(\.trimmed)
        return parts.last { !$0.isEmpty }?.lowercased() ?? ""
    }

    /// 32 hexadecimal digits.
    static func randomId() -> String { withUnsafeBytes(of: UInt128.random(in: 0 ... .max), Array.init).hex }
}
