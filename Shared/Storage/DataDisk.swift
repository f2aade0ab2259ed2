import ParseCore
import Platform

/// The writes that stop before SQLite's disk is full, in the order in which they stop. What they leave is for pushes,
/// the config and the master's saves and deletions.
package enum DiskUse: String, CaseIterable, Sendable {
    case clientEvents, clientSaves, masterEvents
}

/// The disk that holds a data folder, and who may use how much of it.
package final class DataDisk: Sendable {
    /// With this much more free than any write must leave, the files need not be examined.
    private static let margin = 256 << 20
    /// In so short a time, a server cannot write as much as the margin.
    private static let checkInterval = Duration.milliseconds(50)
    /// Enough for the write-ahead log to reach a checkpoint, and for that checkpoint. The log is reused after it.
    private static let maxSpareBytes = 40 << 20

    let folder: String
    private let hasAmpleRoomUntil = Locked(ContinuousClock.now)
    /// Even a deletion has to write to the log, so some space is held back for when anything has filled the disk.
    private let spare = Locked<SpareSpace?>(nil)

    init(folder: String) { self.folder = folder }

    private var freeBytes: Int { Files.freeSpace(at: folder).map(Int.init(clamping:)) ?? .max }

    /// Takes the space for deletions, unless it is held or the disk is short of room.
    package func holdSpareSpace(limits: Limits) {
        spare.withLock { spare in
            guard spare == nil else { return }
            let bytes = min(reserveForSaves(limits) / 2, Self.maxSpareBytes)
            if freeBytes > 3 * bytes { spare = SpareSpace(bytes: bytes, in: folder) }
        }
    }

    /// Call it before a deletion. It gives up the spare space if the disk has less than twice that free.
    package func makeRoomForDeletion() {
        spare.withLock { spare in
            if let bytes = spare?.bytes, freeBytes < 2 * bytes { spare = nil }
        }
    }

    fileprivate func hasAmpleRoom(limits: Limits) -> Bool {
        let now = ContinuousClock.now
        if now < hasAmpleRoomUntil.current { return true }
        guard freeBytes - Self.margin > limits.diskReserveMegabytes << 20 else { return false }
        hasAmpleRoomUntil.withLock { $0 = now + Self.checkInterval }
        return true
    }

    /// A file does not shrink when rows are deleted, so its unused pages count as room. They cannot hold a log, so
    /// some of the disk must be free even then.
    fileprivate func hasRoom(for use: DiskUse, beside files: [FileSpace], limits: Limits) -> Bool {
        let forSaves = reserveForSaves(limits)
        let (reserve, minFree) =
            switch use {
            case .clientEvents: (limits.diskReserveMegabytes << 20, forSaves / 4 * 3)
            case .clientSaves: (forSaves, forSaves / 2)
            case .masterEvents: ((limits.diskReserveMegabytes << 20) / 4, forSaves / 4)
            }
        let free = freeBytes - files.map(\.comingGrowth).reduce(0, +)
        let reusable = files.map(\.unused).reduce(0, +) + (spare.current?.bytes ?? 0)
        return free >= minFree && free >= reserve - reusable
    }

    /// A reserve that is meant to stop events early, or for a larger disk, must not shut phones out.
    private func reserveForSaves(_ limits: Limits) -> Int {
        min((limits.diskReserveMegabytes << 20) / 2, 1 << 30, (Files.diskSize(at: folder) ?? .max) / 4)
    }
}

/// What the disk's free space does not tell of one SQLite file, in bytes.
private struct FileSpace: Sendable {
    /// By how much it grows once its log is copied into it.
    let comingGrowth: Int
    let unused: Int

    init(of definition: DatabaseDefinition, on disk: DataDisk, connection: any Connection) throws {
        let pageSize = Int(try connection.integer("PRAGMA page_size") ?? 0)
        let size = Int(try connection.integer("PRAGMA page_count") ?? 0) * pageSize
        comingGrowth = max(0, size - (Files.size(of: "\(disk.folder)/\(definition.fileName)") ?? size))
        unused = Int(try connection.integer("PRAGMA freelist_count") ?? 0) * pageSize
    }
}

extension DataDisk {
    /// Call it inside the write, so that the writes which were queued before it are counted.
    fileprivate func hasRoomForClients(in database: DatabaseDefinition, on connection: any Connection, limits: Limits)
        throws -> Bool
    {
        if hasAmpleRoom(limits: limits) { return true }
        let file = try FileSpace(of: database, on: self, connection: connection)
        return hasRoom(for: .clientSaves, beside: [file], limits: limits)
    }
}

extension PushTables {
    package func hasRoomForClients(limits: Limits) throws -> Bool {
        try disk?.hasRoomForClients(in: .push, on: connection, limits: limits) ?? true
    }
}

extension AppDataTables {
    package func hasRoomForClients(limits: Limits) throws -> Bool {
        try disk?.hasRoomForClients(in: .appData, on: connection, limits: limits) ?? true
    }
}

extension Stores {
    /// Returns the kinds of write for which the disk has no room now.
    package func refusedDiskUses(limits: Limits) async throws -> [DiskUse] {
        guard let disk, !disk.hasAmpleRoom(limits: limits) else { return [] }
        let registry = try await push.read { try FileSpace(of: .push, on: disk, connection: $0.connection) }
        let events = try await analytics.read { try FileSpace(of: .analytics, on: disk, connection: $0.connection) }
        return DiskUse.allCases.filter {
            !disk.hasRoom(for: $0, beside: $0 == .clientSaves ? [registry] : [registry, events], limits: limits)
        }
    }
}
