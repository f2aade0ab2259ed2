import HTTP
import ParseModel
import Storage

extension PushStorage {
    /// Runs the mutation that `prepare` gives, and claims the request's id in the same transaction.
    ///
    /// A refusal claims the id too. A failure of the server's does not, so that the caller's retry can work.
    package func perform(_ request: ParseRequest, prepare: () async throws -> Mutation) async throws -> Response {
        do {
            let mutation = try await prepare()
            return try await write { tables in
                try tables.claimId(of: request)
                return try mutation(tables)
            }
        } catch let refusal as ParseError where refusal.status < 500 && refusal.code != .duplicateRequest {
            try await claimId(of: request)
            throw refusal
        }
    }

    package func claimId(of request: ParseRequest) async throws {
        if request.requestId != nil { try await write { try $0.claimId(of: request) } }
    }
}

extension PushTables {
    fileprivate func claimId(of request: ParseRequest) throws {
        guard let id = request.requestId, try !requestIds.claim(id, as: .requestId) else { return }
        throw ParseError(.duplicateRequest, "Duplicate request")
    }
}
