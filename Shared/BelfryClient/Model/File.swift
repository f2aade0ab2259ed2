import Foundation

/// A file on the server, or bytes that are to become one. Saving a record uploads the new files in it.
public struct File: Codable, Hashable, Sendable {
    /// What a new file is uploaded with.
    struct Content: Hashable, Sendable {
        let name: String
        let type: String?
        let data: Data
    }

    /// The server's name for it, or a local id until it has been uploaded.
    public let name: String
    /// Where anyone can download it; nil until it has been uploaded. ``Belfry/data(of:progress:)`` works in both cases.
    public let url: URL?
    let content: Content?

    /// Makes a new file. The extension of `name` gives its type, unless it has none.
    ///
    /// The server takes few characters in a name, so any other becomes `_`, and a long name loses its start.
    public init(name: String, data: Data, contentType: String? = nil) {
        self.name = LocalID.make()
        url = nil
        content = Content(name: Self.acceptable(name), type: contentType, data: data)
    }

    private static func acceptable(_ name: String) -> String {
        let isPlain = { (character: Character) in character.isASCII && (character.isLetter || character.isNumber) }
        let kept = String(name.suffix(127).map { isPlain($0) || "@. ~-".contains($0) ? $0 : "_" })
        return kept.first.map { isPlain($0) || $0 == "_" } == true ? kept : "_" + kept
    }

    init(name: String, url: URL?) {
        self.name = name
        self.url = LocalID.isLocal(name) ? nil : url
        content = nil
    }

    /// Reads Parse's form of a file.
    public init(from decoder: any Decoder) throws {
        let members = try [String: String](from: decoder)
        guard let name = members["name"] else { throw decoder.mismatch("a File") }
        self.init(name: name, url: members["url"].flatMap { URL(string: $0) })
    }

    /// Writes Parse's form of a file, without its bytes.
    public func encode(to encoder: any Encoder) throws {
        var members = ["__type": "File", "name": name]
        members["url"] = url?.absoluteString
        try members.encode(to: encoder)
        if content != nil { encoder.attachments?.withLock { $0.files.append(self) } }
    }
}
