import BelfryClient
import ClientDriver
import Foundation
import Platform
import TestSupport
import Testing

/// A client process that does things at random, and a plain model of what it has been told is saved.
///
/// All that it makes up starts with its name, so its own part of a shared row can be told from the other device's.
struct ModelledDevice: Sendable {
    /// Every device edits these. Any may delete the last.
    static let sharedNames = ["shared1", "shared2", "sharedUntilDeleted"]

    let name: String
    let proxy: FaultyProxy
    private(set) var process: ClientProcess
    /// Its own rows, and what its own edits alone make of the shared ones.
    private(set) var rows = Dictionary(uniqueKeysWithValues: sharedNames.map { ($0, Row(name: $0)) })
    /// Each save appends one entry to its row's log. These are all of them, in order.
    private(set) var saves: [(row: String, entry: String)] = []
    private(set) var eventCount = 0
    private let app: TestApp
    private var random: SeededRandom
    private var serial = 0
    /// The rows that it has made and pinned. Those that were saved only as a pointer's target are not among them.
    private var pinnedNames: [String] = []

    init(_ name: String, seed: UInt64, app: TestApp) async throws {
        self.name = name
        self.app = app
        random = SeededRandom(seed: seed)
        proxy = try app.proxy()
        process = try await app.process(name, through: proxy)
        try await process.run(.signUp(name: name))
        try await process.run(.refresh)
    }

    /// Its own rows, as a read must show them.
    var ownRows: [Row] {
        rows.values.filter { $0.name.hasPrefix(name) }.sorted { $0.name < $1.name }.map(withoutDeletedTargets)
    }

    func withoutDeletedTargets(_ row: Row) -> Row {
        var row = row
        row.parent = row.parent.flatMap { rows[$0]?.name }
        row.friends = row.friends.filter { rows[$0] != nil }
        return row
    }

    mutating func step() async throws {
        switch random.number(below: 20) {
        case 0..<3: changeNetwork()
        case 3..<7: try await checkRead(from: random.pick(Origin.allCases))
        case 7: try await relaunch()
        case 8: try await killDuring(randomSave())
        case 9: try await deleteRow()
        case 10:
            try await process.run(.track(event: name))
            eventCount += 1
        default: try await save(randomSave())
        }
    }

    // MARK: Faults

    private mutating func changeNetwork() {
        let faults: [FaultyProxy.Fault?] = [.cut, .cutRequest, .dropReply, .dropReply, .cutReply, .delay(30), nil, nil]
        let dice = Locked(SeededRandom(seed: random.next()))
        switch random.number(below: 6) {
        case 0: proxy.set(nil)
        case 1: proxy.set(.cut)
        case 2: proxy.setForWrites(.dropReply)
        default: proxy.choose { _ in dice.withLock { $0.pick(faults) } }
        }
    }

    private mutating func relaunch() async throws {
        try await process.kill()
        process = try await app.process(name, through: proxy)
    }

    /// A save that was not acknowledged must be there whole or not at all, which the reads and the end then check.
    private mutating func killDuring(_ save: Save) async throws {
        try process.start(save.command)
        try await Task.sleep(for: .milliseconds(random.number(below: 20)))
        try await relaunch()
        let pinned = try await process.run(.find(from: .pins)).rows
        if pinned.contains(where: { $0.log?.contains(save.entry) == true }) { note(save) }
    }

    // MARK: Writes

    private struct Save {
        let row: String
        let isNew: Bool
        let entry: String
        let edits: [Edit]

        var command: Command { isNew ? .create(name: row, edits: edits) : .update(name: row, edits: edits) }
    }

    private mutating func newWord() -> String {
        serial += 1
        return "\(name)-\(1000 + serial)"
    }

    private mutating func randomSave() -> Save {
        let isNew = random.number(below: 4) == 0
        let row = isNew ? newWord() : random.pick(pinnedNames + Self.sharedNames.filter { rows[$0] != nil })
        let entry = newWord()
        let edits = (0..<random.number(below: 4)).map { _ in randomEdit() }
        return Save(row: row, isNew: isNew, entry: entry, edits: edits + [.log(entry: entry)])
    }

    private mutating func randomEdit() -> Edit {
        let tag = "\(name)-\(random.number(below: 3))"
        switch random.number(below: pinnedNames.isEmpty ? 8 : 12) {
        case 0: return .setNote(text: newWord())
        case 1: return .setNote(text: nil)
        case 2, 3: return .increment(by: random.number(below: 9) + 1)
        case 4: return .addTag(tag: tag)
        case 5: return .removeTag(tag: tag)
        case 6: return .setNewParent(name: newWord())
        case 7: return .attach(text: newWord())
        case 8: return .setParent(name: random.pick(pinnedNames))
        case 9, 10: return .addFriend(name: random.pick(pinnedNames))
        default: return .removeFriend(name: random.pick(pinnedNames))
        }
    }

    private mutating func save(_ save: Save) async throws {
        try await process.run(save.command)
        note(save)
    }

    private mutating func note(_ save: Save) {
        var row = rows[save.row] ?? Row(name: save.row)
        var newParent: String?
        for edit in save.edits {
            switch edit {
            case .setNote(let text): row.note = text
            case .increment(let amount): row.count = (row.count ?? 0) + amount
            case .log(let entry): row.log = (row.log ?? []) + [entry]
            case .addTag(let tag): row.tags = (row.tags ?? []) + (row.tags?.contains(tag) == true ? [] : [tag])
            case .removeTag(let tag): row.tags = (row.tags ?? []).filter { $0 != tag }
            case .setParent(let name): row.parent = name
            case .setNewParent(let name):
                row.parent = name
                newParent = name
            case .addFriend(let name): row.friends.insert(name)
            case .removeFriend(let name): row.friends.remove(name)
            case .attach(let text): row.file = text
            }
        }
        if let newParent, row.parent == newParent { rows[newParent] = Row(name: newParent) }
        rows[save.row] = row
        saves.append((save.row, save.entry))
        if save.isNew { pinnedNames.append(save.row) }
    }

    private mutating func deleteRow() async throws {
        let candidates = pinnedNames + Self.sharedNames.suffix(1).filter { rows[$0] != nil && saves.count > 15 }
        guard !candidates.isEmpty else { return }
        let row = random.pick(candidates)
        try await process.run(.delete(name: row))
        rows[row] = nil
        pinnedNames.removeAll { $0 == row }
    }

    // MARK: Reads

    /// Whatever is still waiting or unanswered, a read shows each of the device's own writes once.
    private func checkRead(from origin: Origin) async throws {
        let found: [Row]
        do {
            found = try await process.run(.find(from: origin)).rows
        } catch let error as BelfryError where [.unavailable, .notCached].contains(error.kind) && origin != .pins {
            return
        }
        let isCompared = { (row: Row) in origin == .pins ? pinnedNames.contains(row.name) : row.name.hasPrefix(name) }
        let expected = ownRows.filter(isCompared).map { row in
            var row = row
            row.friends = []
            row.file = nil
            return row
        }
        #expect(found.filter(isCompared) == expected, "\(name) reads from \(origin)")
        for row in found where Self.sharedNames.contains(row.name) {
            #expect(rows[row.name] != nil, "\(name) reads a row that it has deleted, from \(origin)")
            // If the other device has deleted this one, the writes to it are set aside.
            if row.name == Self.sharedNames.last { continue }
            let own = (row.log ?? []).filter { $0.hasPrefix(name) }
            #expect(own == rows[row.name]?.log ?? [], "\(name) reads \(row.name) from \(origin)")
        }
    }
}
