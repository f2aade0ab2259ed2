/// Listing the queue, and waiting for it.
extension Belfry {
    /// The writes of the current user and of the device that are waiting or set aside, oldest first.
    public func pendingWrites() async throws -> [PendingWrite] {
        try await store.read(as: try sessions.current().owner) { tables in
            try tables.visibleWrites().map { PendingWrite($0, localID: try tables.localID(of: $0.target)) }
        }
    }

    /// Waits, through any outage, until the server has answered every write that is waiting now.
    ///
    /// It throws the failure of the first of them that is set aside or discarded, `notLoggedIn` if their user's session
    /// ends, and the store's error if that keeps them from being sent.
    public func waitForPendingWrites() async throws {
        let owner = try sessions.current().owner
        let keys = try await store.read(as: owner) { try $0.visibleWrites().filter { $0.failure == nil }.map(\.key) }
        if let failure = try await send(keys, of: owner, outlastsOutages: true) { throw failure }
    }

    /// Tries the waiting writes at once, without the rest of their back-off. Call it when the network is back.
    public func sendNow() { sender.resume() }

    /// Queues a write that was set aside once more, with those that were set aside because of it.
    ///
    /// It is sent as a new write. So the server may apply one that has expired for a second time.
    public func retry(_ write: PendingWrite) async throws {
        try await store.write(as: try sessions.current().owner) { tables in
            guard let write = try tables.visibleWrite(write.id), write.failure != nil else {
                throw BelfryError(.invalidInput, "Only a write that is set aside can be retried.")
            }
            try tables.retry(write)
        }
        sendNow()
    }

    /// Takes a write out of the queue for good, unless it has left already. Those that need it are set aside.
    ///
    /// If it is still waiting and has been tried, the server may have applied it.
    public func discard(_ write: PendingWrite) async throws {
        try await store.write(as: try sessions.current().owner) { tables in
            if let write = try tables.visibleWrite(write.id) { try tables.discard(write) }
        }
    }

    /// Returns the failure of the first of the writes that was set aside or discarded, once none of them is waiting.
    func send(_ keys: [Int64], of owner: String, outlastsOutages: Bool) async throws -> BelfryError? {
        let before = sender.failures.current
        sendNow()
        for await _ in changes {
            let failures = sender.failures.current
            let (waiting, failure) = try await store.read { try $0.progress(of: keys) }
            guard let waiting else { return failure }
            if !waiting.owner.isEmpty, try sessions.active().owner != owner {
                throw BelfryError(.notLoggedIn, "The session has ended. The write waits for the user's next log-in.")
            }
            guard let error = failures.last(in: waiting.lane, since: before) else { continue }
            guard outlastsOutages else {
                throw BelfryError(
                    .stillQueued, "The write is queued, and will be retried. \(error.message)", code: error.code)
            }
            if error.isFromStore { throw error }
        }
        try Task.checkCancellation()
        throw BelfryError.closed
    }
}

extension Tables {
    /// One of the writes that is still waiting, or else the failure of the first that was not sent.
    fileprivate func progress(of keys: [Int64]) throws -> (waiting: QueuedWrite?, failure: BelfryError?) {
        var first: BelfryError?
        // The last to be queued is usually the last to go, so one look is enough until the end.
        for key in keys.reversed() {
            let write = try write(key: key)
            if let write, write.failure == nil { return (write, nil) }
            first = try write?.failure ?? failure(ofRemoved: key) ?? first
        }
        return (nil, first)
    }

    fileprivate func visibleWrite(_ key: Int64) throws -> QueuedWrite? {
        try writes(where: "key = \(key) AND owner IN (\(owner), '')").first
    }
}
