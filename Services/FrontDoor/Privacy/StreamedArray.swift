import HTTP
import ParseCore

/// Writes an array, a page at a time, as a further member of a JSON object that is being streamed.
struct StreamedArray {
    private var separator = ""

    init(named key: String, to send: Response.Send) async throws {
        try await send(Array(",\(JSON.string(key).text):[".utf8))
    }

    mutating func write(_ elements: [JSON], to send: Response.Send) async throws {
        try await send(elements.flatMap { exchange(&separator, with: ",").utf8 + $0.bytes })
    }

    func end(to send: Response.Send) async throws { try await send(Array("]".utf8)) }
}
