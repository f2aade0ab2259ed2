import ParseAPI
import ParseCore
import RegexMatching
import Runtime

/// The settings `maxUploadSize` and `fileUpload`.
struct FileSettings: Sendable {
    private static let bytesPerUnit: [String: Double] = ["": 1, "b": 1, "kb": 0x1p10, "mb": 0x1p20, "gb": 0x1p30]

    let maxUploadSize: Int
    private let admitsPublic: Bool
    private let admitsGuests: Bool
    private let admitsUsers: Bool
    /// A client's file must have an extension that one of these matches. Nil if any will do.
    private let extensionPatterns: [any CompiledRegex]?

    init(_ settings: Settings) throws {
        maxUploadSize = try settings.sources["maxUploadSize"].map(Self.size) ?? 20 << 20
        let upload = settings.sources["fileUpload"]
        try upload?.requireKeys(among: [
            "enableForPublic", "enableForAnonymousUser", "enableForAuthenticatedUser", "fileExtensions",
        ])
        admitsPublic = try upload?["enableForPublic"]?.flag() ?? false
        admitsGuests = try upload?["enableForAnonymousUser"]?.flag() ?? false
        admitsUsers = try upload?["enableForAuthenticatedUser"]?.flag() ?? true
        extensionPatterns = try upload?["fileExtensions"]?.items.map { try Self.pattern($0, limits: settings.limits) }
    }

    /// Throws unless this caller, who has no master key, may upload a file with that name.
    func requirePermission(for caller: Caller, toUpload name: FileName) throws(ParseError) {
        if caller.userId == nil {
            guard admitsPublic else { throw Self.refusal(of: "callers without a session", "enableForPublic") }
        } else if caller.isGuest {
            guard admitsGuests else { throw Self.refusal(of: "anonymous users", "enableForAnonymousUser") }
        } else {
            guard admitsUsers else { throw Self.refusal(of: "users", "enableForAuthenticatedUser") }
        }
        let fileExtension = name.fileExtension
        guard !MediaType.canHoldScripts(fileExtension: fileExtension) else {
            throw ParseError(.uploadRefused, "Clients may not upload HTML, SVG or XML, since those can hold scripts.")
        }
        guard extensionPatterns?.contains(where: { $0.search(in: fileExtension) == .found }) ?? true else {
            throw ParseError(
                .uploadRefused, "The extension \(fileExtension.quoted) is not allowed (fileUpload.fileExtensions).")
        }
    }

    private static func refusal(of callers: String, _ key: String) -> ParseError {
        ParseError(.uploadRefused, "File upload by \(callers) is disabled (fileUpload.\(key)).")
    }

    private static func size(_ setting: Setting) throws -> Int {
        let text = (setting.json.string ?? setting.json.text).lowercased()
        let digits = text.prefix { $0.isNumber || $0 == "." }
        guard let number = Double(digits), let unit = bytesPerUnit[String(text.dropFirst(digits.count)).trimmed],
            (1...0x1p40).contains(number * unit)
        else { throw setting.invalid(expected: "a size such as 500kb, 20mb or 1gb") }
        return Int(number * unit)
    }

    /// Parse Server takes `*` for any extension.
    private static func pattern(_ setting: Setting, limits: Limits) throws -> any CompiledRegex {
        let source = try setting.text()
        let engine: any RegexEngine = .pcre2
        do {
            return try engine.compile(source == "*" ? "^" : source, options: [], stepLimit: limits.regexSteps)
        } catch {
            throw setting.invalid(expected: "a regular expression (\(error.reason))")
        }
    }
}
