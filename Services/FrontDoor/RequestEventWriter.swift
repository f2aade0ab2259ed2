import AnalyticsModel
import ParseAPI
import ParseCore
import Platform
import Runtime
import Storage

/// Once a second, stores this process's counts of API calls as the built-in analytics event `$request`.
final class RequestEventWriter: Sendable {
    private struct EventBatch {
        /// A write that reports a failure may still have been committed. The id keeps a retry from counting twice.
        let id = "request counts " + ParseObject.randomId() + ParseObject.randomId()
        let events: [Event]
    }

    private let server: ServerContext
    private let writer: BuiltInEventWriter
    /// The batch whose write has not yet succeeded.
    private let pending = Locked<EventBatch?>(nil)

    init(server: ServerContext, storage: AnalyticsStorage) {
        self.server = server
        writer = BuiltInEventWriter(storage: storage, limits: server.settings.limits)
    }

    func run() async {
        await repeatUntilCancelled("Storing the counts of requests") {
            try await Task.sleep(for: .seconds(1))
            try await flush()
        }
    }

    /// Stores the counts so far. What cannot be stored is kept for the next call.
    func flush() async throws {
        if let batch = pending.current { try await store(batch) }
        let counts = server.requestCounter.takeCounts()
        guard !counts.isEmpty else { return }
        try await store(batch(of: await foldingUnknownClasses(in: counts)))
    }

    private func store(_ batch: EventBatch) async throws {
        pending.withLock { $0 = batch }
        try await writer.write(batch.events, batchId: batch.id)
        pending.withLock { $0 = nil }
    }

    /// A caller can name any class, and those that do not exist must not fill the reports.
    private func foldingUnknownClasses(in counts: [RequestCounter.Key: Int]) async -> [RequestCounter.Key: Int] {
        guard counts.keys.contains(where: \.isChosenByCaller) else { return counts }
        let stored = try? await server.classStorages?.appData.read { try $0.schemas.storedClasses() }
        let known = Set(((stored ?? []) + ParseClass.system).map(\.name))
        let folded = counts.map { key, count in
            (key.isChosenByCaller && !known.contains(key.className) ? key.withUnknownClass : key, count)
        }
        return Dictionary(folded, uniquingKeysWith: +)
    }

    private func batch(of counts: [RequestCounter.Key: Int]) -> EventBatch {
        let minute = TimeBucket.minute.roundingDown(server.clock.now)
        let events = counts.map { key, count in
            var dimensions: JSONObject = ["class": .string(key.className), "verb": .string(key.method)]
            dimensions[Event.deviceTypeDimension] = key.deviceType.map { .string($0.name) }
            return Event(counting: .request, count: count, at: minute, dimensions: dimensions)
        }
        return EventBatch(events: events)
    }
}
