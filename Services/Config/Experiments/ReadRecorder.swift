import ParseCore
import Platform
import Runtime
import Storage

/// Notes which devices have read the config while in an experiment, and stores that in the background.
///
/// A read only appends to a list in memory. Whether its caller is registered is looked up later, many at a time.
/// Nothing here knows a device's group, so whatever is lost is lost from both alike.
final class ReadRecorder: Sendable {
    private struct Read {
        let installationId: String
        let experiments: [String]
        let at: Timestamp
        /// A hash of the id and the experiments.
        let fingerprint: Int

        /// About the memory that it takes.
        var bytes: Int { 128 + installationId.utf8.count + 16 * experiments.count }
    }

    private struct Backlog {
        var reads: [Read] = []
        /// These two include the reads that are being stored.
        var count = 0
        var bytes = 0
        var dropped = 0
        /// The times of reads that have been stored, by their fingerprints. It spares the database a device's next
        /// reads. It is no `BoundedCache`, so that a read takes only one lock.
        var stored: [Int: Timestamp] = [:]

        /// Whether a recent read of the same device, no later than this one, has been stored for the same experiments.
        func isCovered(_ read: Read) -> Bool {
            guard let time = stored[read.fingerprint] else { return false }
            return time <= read.at && read.at.milliseconds - time.milliseconds < ReadRecorder.storedLifetimeMilliseconds
        }
    }

    private static let maxBacklogBytes = 16 << 20
    private static let batchSize = 2000
    /// Reads gather for so long, to share a transaction.
    private static let delay = Duration.milliseconds(200)
    /// A device may be erased and register anew under the same id, so what has been stored is not trusted for long.
    private static let storedLifetimeMilliseconds: Int64 = 60_000
    private static let maxStoredFingerprints = 190_000

    private let counter: ExperimentCounter
    private let pushStorage: ReadOnlyPushStorage
    private let backlog = Locked(Backlog())
    private let wakeup = Wakeup()

    init(counter: ExperimentCounter, pushStorage: ReadOnlyPushStorage) {
        self.counter = counter
        self.pushStorage = pushStorage
    }

    var waitingCount: Int { backlog.withLock { $0.count } }
    var droppedCount: Int { backlog.withLock { $0.dropped } }

    /// - Parameter experiments: The object ids of those in which the caller has a group.
    func record(installationId: String, experiments: [String], at time: Timestamp) {
        guard !experiments.isEmpty else { return }
        var hasher = Hasher()
        hasher.combine(installationId)
        hasher.combine(experiments)
        let read = Read(
            installationId: installationId, experiments: experiments, at: time, fingerprint: hasher.finalize())
        let isFirst = backlog.withLock { backlog in
            guard !backlog.isCovered(read) else { return false }
            guard backlog.bytes + read.bytes <= Self.maxBacklogBytes else {
                backlog.dropped += 1
                return false
            }
            backlog.reads.append(read)
            backlog.count += 1
            backlog.bytes += read.bytes
            return backlog.reads.count == 1
        }
        if isFirst { wakeup.signal() }
    }

    /// Runs until the task is cancelled.
    func run() async {
        var reportedDrops = 0
        await repeatUntilCancelled("Storing who has read the config") {
            if waitingCount == 0 { await wakeup.wait() }
            try await Task.sleep(for: Self.delay)
            let drops = droppedCount
            if exchange(&reportedDrops, with: drops) < drops {
                Log.recurring(.warn, "Too many config reads wait to be stored, so experiments have missed some.")
            }
            try await flush()
        }
    }

    /// Stores what is left at a stop.
    func finish() async {
        do {
            try await flush()
        } catch {
            Log.error("Experiments miss \(waitingCount) config reads, which could not be stored: \(error)")
        }
    }

    private func flush() async throws {
        let reads = backlog.withLock { exchange(&$0.reads, with: []) }
        for start in stride(from: 0, to: reads.count, by: Self.batchSize) {
            let batch = Array(reads[start...].prefix(Self.batchSize))
            do {
                // A stop must not wait for a silent database. Storing a batch twice does no harm.
                try await withDatabaseDeadline { try await self.store(batch) }
            } catch {
                backlog.withLock { $0.reads += reads[start...] }
                throw error
            }
            let bytes = batch.reduce(0) { $0 + $1.bytes }
            backlog.withLock { backlog in
                backlog.count -= batch.count
                backlog.bytes -= bytes
            }
        }
    }

    private func store(_ batch: [Read]) async throws {
        let reads = backlog.withLock { backlog in batch.filter { !backlog.isCovered($0) } }
        let ids = reads.map { Array($0.installationId.utf8) }
        let registrations = try await pushStorage.read { try $0.installations.registrations(installationIds: ids) }
        guard !registrations.isEmpty else { return }
        var counted: [Read] = []
        var observations: [String: [Observation]] = [:]
        for (read, id) in zip(reads, ids) {
            // If a later registration counted, a value that keeps the app from registering would thin out its group.
            guard let registration = registrations[id], registration.createdAt <= read.at else { continue }
            let observation = Observation(
                kind: .read, at: read.at, installationId: read.installationId, installation: registration.key)
            for experiment in read.experiments { observations[experiment, default: []].append(observation) }
            counted.append(read)
        }
        try await counter.count(observations)
        backlog.withLock { backlog in
            if backlog.stored.count + counted.count > Self.maxStoredFingerprints { backlog.stored = [:] }
            for read in counted { backlog.stored[read.fingerprint] = read.at }
        }
    }
}
