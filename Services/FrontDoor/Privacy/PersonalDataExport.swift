import HTTP
import ParseCore
import PersonalData

/// Streams all that the services hold on some installations as one JSON document.
struct PersonalDataExport: Sendable {
    private static let pageSize = 50

    let selection: SubjectSelection
    let holders: [any PersonalDataHolder]

    func write(to send: Response.Send) async throws {
        try await send(Array(#"{"results":["#.utf8))
        var separator = ""
        try await selection.forEachPage(of: Self.pageSize) { subjects in
            for subject in subjects { try await write(subject, after: exchange(&separator, with: ","), to: send) }
        }
        try await send(Array("]".utf8))
        try await selection.user?.export(to: send)
        try await send(Array("}".utf8))
    }

    private func write(_ subject: DataSubject, after separator: String, to send: Response.Send) async throws {
        var parts: [ExportedData] = []
        for holder in holders { parts.append(try await holder.export(subject)) }
        let id: JSONObject = ["installationId": subject.installationId.map(JSON.string) ?? .null]
        let fields = parts.reduce(id) { $0.merging($1.fields) }
        // The closing brace is held back until the streamed fields have been written.
        try await send(Array(separator.utf8) + JSON.object(fields).bytes.dropLast())
        for (key, pages) in parts.flatMap(\.streamedFields) {
            var array = try await StreamedArray(named: key, to: send)
            try await pages { try await array.write($0, to: send) }
            try await array.end(to: send)
        }
        try await send(Array("}".utf8))
    }
}
