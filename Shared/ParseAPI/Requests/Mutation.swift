import HTTP
import ParseCore
import Storage

/// A write that has been checked as far as it can be without the database, and is ready to run in a transaction.
///
/// A mutation can run alone, with `ObjectStorage.commit`, or share a transaction with the other items of a batch.
package protocol Mutation: Sendable {
    /// Does the write. It may run more than once, so it must have no effect outside the database.
    ///
    /// It throws `NeedsRemoteAnswer` if it cannot go on without asking another server.
    func apply(in tables: any ObjectTables) throws -> MutationResult

    /// Asks other servers whatever `apply` may need to know, and returns the mutation with their answers.
    func withRemoteAnswers() async throws -> any Mutation
}

/// Checks a request, and returns the write that it asks for.
package typealias MutationBuilder = @Sendable (ParseRequest) throws -> any Mutation

/// What a mutation has done.
package struct MutationResult: Sendable {
    package let response: Response
    /// Work that must wait until the transaction is on disk, such as calling an `afterSave` webhook.
    package let afterCommit: (@Sendable () async -> Void)?

    package init(_ response: Response, afterCommit: (@Sendable () async -> Void)? = nil) {
        self.response = response
        self.afterCommit = afterCommit
    }
}

/// Undoes a transaction that turns out to need an answer from a webhook, or from the upstream about who is calling.
///
/// A transaction must never wait for another server, since every other write would wait with it.
package struct NeedsRemoteAnswer: Error {
    package init() {}
}

/// How one transaction of a mutation has ended, if not with an error.
private enum Attempt {
    case committed(MutationResult)
    /// Nothing was written.
    case needsRemoteAnswer
}

extension ObjectStorage {
    /// An answer is about one row, and another request can change which row a write goes to while it is being asked for.
    private static var maxRoundsOfAnswers: Int { 3 }

    /// Runs the write that a request asks for, and claims its id or stores its reply in the same transaction.
    ///
    /// The write is first tried without asking any other server. The usual request needs none, and so costs one
    /// transaction and no other read. Any other is undone, gets its answers, and is tried again.
    package func commit(_ request: ParseRequest, as makeMutation: MutationBuilder) async throws -> Response {
        do {
            return try await commitUnlessRefused(request, as: makeMutation)
        } catch let refusal as ParseError {
            guard let keyedWrite = request.keyedWrite else { throw refusal }
            return try await keyedWrite.firstReply(in: self, orThrow: refusal)
        }
    }

    private func commitUnlessRefused(_ request: ParseRequest, as makeMutation: MutationBuilder) async throws -> Response
    {
        let lastAttempt = try await claimingIdOnRefusal(of: request) {
            let mutation = try makeMutation(request)
            var attempt = try await self.attempt(mutation, for: request)
            for _ in 0..<Self.maxRoundsOfAnswers {
                guard case .needsRemoteAnswer = attempt else { break }
                attempt = try await self.attempt(try await mutation.withRemoteAnswers(), for: request)
            }
            return attempt
        }
        switch lastAttempt {
        case .committed(let result):
            await result.afterCommit?()
            return result.response
        case .needsRemoteAnswer:
            throw ParseError(
                .scriptFailed,
                "The write went to another row than beforeSave was shown, as when a transaction creates one twice.")
        }
    }

    private func attempt(_ mutation: any Mutation, for request: ParseRequest) async throws -> Attempt {
        do {
            let result = try await write(for: request) { tables in
                try tables.claimId(of: request)
                return try tables.once(for: request) { try mutation.apply(in: tables) }
            }
            return .committed(result)
        } catch is NeedsRemoteAnswer {
            return .needsRemoteAnswer
        }
    }
}
