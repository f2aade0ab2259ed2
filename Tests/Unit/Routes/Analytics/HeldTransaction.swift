import APITestSupport
import Dispatch
import Platform
import Storage

extension InProcessServer {
    /// Runs `test` while another replica is stuck in a transaction, after `work` and before its commit.
    func whileHolding(_ work: @escaping @Sendable (AnalyticsTables) throws -> Void, _ test: () async throws -> Void)
        async throws
    {
        let stores = try await Stores(database.location)
        let isHeld = Locked(false)
        let release = DispatchSemaphore(value: 0)
        async let holding: Void = stores.analytics.write { tables in
            try work(tables)
            repeat {
                _ = try tables.events.horizon()  // PostgreSQL ends a transaction that is silent.
                isHeld.withLock { $0 = true }
            } while release.wait(timeout: .now() + .milliseconds(100)) == .timedOut
        }
        do {
            defer { release.signal() }
            try await waitUntil("the transaction to be held") { isHeld.current }
            try await test()
        }
        try await holding
        await stores.close()
    }

    /// Runs `test` while another replica is stuck at the start of a fold, so that every new count stays a delta.
    func withoutFolding(_ test: () async throws -> Void) async throws {
        try await whileHolding({ tables in while try !tables.tryLockCounts() {} }, test)
    }

    func waitForFold() async throws {
        try await waitUntil("the deltas to be folded") {
            let ids = ["rollup_delta", "visitor_delta", "sum_delta"].map { "SELECT id FROM \($0)" }
            return try await rowCount("(\(ids.joined(separator: " UNION ALL "))) deltas") == 0
        }
    }
}
