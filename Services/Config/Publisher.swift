import ConfigModel
import ParseAPI
import ParseCore
import Storage

/// Makes a new version of the config, with the triggers on `@Config` around it.
struct Publisher: Sendable {
    private enum Attempt {
        /// The version was stored, or the write changed nothing.
        case finished(ProposedVersion)
        /// Another writer got in after `beforeSave` was asked, so the hook has not seen this version.
        case notApproved
    }

    /// How often `beforeSave` is asked before giving up, if other writers keep getting in first.
    private static let maxAttempts = 10

    let config: LiveConfig
    let storage: ConfigStorage
    let hooks: ReadOnlyPushStorage
    let webhooks: Webhooks

    /// Returns the version that is then the newest.
    ///
    /// - Parameters:
    ///   - caller: The fields that the webhooks' calls have beside the versions.
    ///   - alongside: Stores more in the transaction of a new version, whose number it is given.
    func publish(
        _ commit: CommitOptions, for caller: JSONObject,
        make: @escaping @Sendable (ConfigDocument, ConfigVersionStore) throws -> ConfigDocument,
        alongside: @escaping @Sendable (ConfigVersionStore, Int) throws -> Void = { _, _ in }
    ) async throws -> ProposedVersion {
        let urls = try await hooks.read { try $0.hooks.triggers(on: .config) }
        let beforeSave = commit.asksBeforeSave ? urls[.beforeSave] : nil
        for _ in 0..<Self.maxAttempts {
            let approved = try await approvedNumber(of: commit, by: beforeSave, caller: caller, make: make)
            let attempt: Attempt = try await storage.write { store in
                let proposal = try commit.proposal(in: store, make: make)
                guard proposal.isNew else { return .finished(proposal) }
                guard beforeSave == nil || approved == proposal.number else { return .notApproved }
                try commit.append(proposal, to: store)
                try alongside(store, proposal.number)
                if urls[.afterSave] != nil {
                    try store.triggerOutbox.add(
                        .object(commit.triggerPayload(.afterSave, for: proposal).merging(caller)))
                }
                return .finished(proposal)
            }
            guard case .finished(let published) = attempt else { continue }
            try config.serve(published.new, as: published.number)
            return published
        }
        throw ParseError(.tryLater, "The config kept changing while beforeSave was asked. Nothing was written.")
    }

    /// Asks `beforeSave`, and returns the number of the version that it approved, or nil if nothing needed asking. The
    /// hook sees exactly the version that would be stored, so its approval holds for that number alone.
    private func approvedNumber(
        of commit: CommitOptions, by url: String?, caller: JSONObject,
        make: @escaping @Sendable (ConfigDocument, ConfigVersionStore) throws -> ConfigDocument
    ) async throws -> Int? {
        guard let url else { return nil }
        let proposal = try await storage.read { try commit.proposal(in: $0, make: make) }
        guard proposal.isNew else { return nil }
        let payload = commit.triggerPayload(.beforeSave, for: proposal).merging(caller)
        let answer: Result<JSON?, ParseError>
        do {
            answer = try await webhooks.answer(of: "@Config.beforeSave", at: url, to: payload)
        } catch let error as ParseError where commit.canWaitForBeforeSave {
            throw ParseError(.tryLater, error.message)
        }
        _ = try answer.get()
        return proposal.number
    }
}

extension JSONObject {
    /// What a webhook is told of the caller when Belfry itself makes a version.
    static let backgroundCaller: JSONObject = ["master": true, "headers": [:], "context": [:]]
}

extension CommitOptions {
    fileprivate func triggerPayload(_ trigger: Trigger, for proposal: ProposedVersion) -> JSONObject {
        let version: JSONObject = [
            "version": JSON(proposal.number), "author": author.map(JSON.string) ?? .null,
            "message": message.map(JSON.string) ?? .null,
            "changed": .array(proposal.changed.map(JSON.string)),
        ]
        return JSONObject(
            trigger, on: .config, object: .object(version.merging(proposal.new.fullForm)),
            original: .object(proposal.old.fullForm.merging(["version": JSON(proposal.number - 1)])))
    }
}
