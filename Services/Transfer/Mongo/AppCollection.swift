import ParseCore

/// One of the MongoDB collections in which Parse Server keeps app data. An export's file names, `--class`, and the
/// `className` of a line of `belfry export` all use their names.
enum AppCollection: Sendable {
    case schemas
    case rows(ParseClass)
    case members(RelationField)
    case files
    case chunks

    static let joinPrefix = "_Join"
    /// Those that go to the databases of push and config.
    static let pushAndConfigNames = [ParseClass.installation.name, ParseClass.audience.name, ConfigImport.className]
    /// Parse Server's records of its own work, for which Belfry has no use.
    static let unusedNames = [
        ParseClass.pushStatus.name, "_Hooks", "_JobStatus", "_JobSchedule", "_Idempotency", "_GraphQLConfig",
    ]

    /// Nil for a name that is not one of app data.
    init?(name: String) {
        if let fixed = [Self.schemas, .files, .chunks].first(where: { $0.name == name }) {
            self = fixed
        } else if name.hasPrefix(Self.joinPrefix) {
            let parts = name.splitBytes(at: ":")
            guard parts.count == 3, parts[0] == Self.joinPrefix, FieldPath.isFieldName(parts[1]),
                let owner = Self(name: parts[2])?.parseClass
            else { return nil }
            self = .members(RelationField(parts[1], of: owner))
        } else {
            guard !Self.pushAndConfigNames.contains(name), !Self.unusedNames.contains(name),
                let parseClass = try? ParseClass(name: name)
            else { return nil }
            self = .rows(parseClass)
        }
    }

    var name: String {
        switch self {
        case .schemas: "_SCHEMA"
        case .rows(let parseClass): parseClass.name
        case .members(let relation): "\(Self.joinPrefix):\(relation.name):\(relation.ownerClass.name)"
        case .files: "fs.files"
        case .chunks: "fs.chunks"
        }
    }

    var parseClass: ParseClass? { if case .rows(let parseClass) = self { parseClass } else { nil } }
}
