internal import ParseCore

/// Functions.
extension Belfry {
    /// Calls a function on the server, as the current user, and returns its result. It is neither queued nor retried.
    public func call<Result: Decodable>(
        _ name: String, with parameters: some Encodable = [String: String](), returning type: Result.Type = Result.self
    ) async throws -> Result {
        try Coding.decode(try await result(of: name, parameters), subject: "The result of \(name)")
    }

    /// Calls a function whose result is not needed.
    public func run(_ name: String, with parameters: some Encodable = [String: String]()) async throws {
        _ = try await result(of: name, parameters)
    }

    private func result(of name: String, _ parameters: some Encodable) async throws -> JSON {
        let body = try await resolved(try Coding.encodeFields(parameters))
        let reply = try await sessions.send(
            "POST", ["functions", name], body: .object(body), as: try sessions.current())
        return reply["result"] ?? .null
    }
}
