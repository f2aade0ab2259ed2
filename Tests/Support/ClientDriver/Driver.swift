import BelfryClient
import Foundation
import Platform

/// An app that a test can kill. It runs a client, takes a `Command` a line as JSON, and prints an `Answer` to each.
///
/// Usage: ClientDriver SERVER_URL FOLDER. It ends with its input, and its status says whether any command has failed.
@main
struct Driver {
    private static let label = "items"
    private static let all = Query<Item>().order(by: \.name).include(\.parent).limit(1000)

    private let client: Belfry
    private let stoppedClock = Locked<Date?>(nil)

    static func main() async throws {
        let driver: Driver
        do {
            driver = try Driver(arguments: CommandLine.arguments)
        } catch let error as BelfryError {
            try report(Answer(error: error))
            exit(1)
        }
        try report(Answer())
        var hasFailed = false
        while let line = await nextLine() {
            do {
                try report(try await driver.run(try JSONDecoder().decode(Command.self, from: Data(line.utf8))))
            } catch let error as BelfryError {
                try report(Answer(error: error))
                hasFailed = true
            }
        }
        await driver.client.close()
        exit(hasFailed ? 1 : 0)
    }

    private init(arguments: [String]) throws {
        guard arguments.count == 3, let url = URL(string: arguments[1]) else {
            throw BelfryError(.invalidInput, "Usage: ClientDriver SERVER_URL FOLDER")
        }
        var configuration = Belfry.Configuration(
            serverURL: url, applicationID: "app", folder: URL(fileURLWithPath: arguments[2]))
        configuration.retryDelay = { _ in .milliseconds(50) }
        configuration.now = { [stoppedClock] in stoppedClock.current ?? Date() }
        client = try Belfry(configuration)
    }

    /// Reading blocks, so it must not take one of the threads on which the client sends.
    private static func nextLine() async -> String? {
        await withCheckedContinuation { continuation in
            DispatchQueue.global().async { continuation.resume(returning: readLine()) }
        }
    }

    private static func report(_ answer: Answer) throws {
        try FileHandle.standardOutput.write(contentsOf: try JSONEncoder().encode(answer) + Data("\n".utf8))
    }

    private func run(_ command: Command) async throws -> Answer {
        switch command {
        case .signUp(let name): try await client.signUp(Record(User(username: name)), password: "secret")
        case .create(let name, let edits): try await save(Record(Item(name: name)), edits)
        case .update(let name, let edits): try await save(try await item(named: name), edits)
        case .delete(let name): try await client.deleteEventually(try await item(named: name))
        case .track(let event): try await client.track(event)
        case .find(let origin):
            return Answer(rows: try await client.find(Self.all, from: origin.source).map { Row($0.value) })
        case .inspect: return Answer(rows: try await inspect())
        case .refresh: try await refresh()
        case .index: try await client.createLocalIndex(on: Item.self, \.name)
        case .drain: return Answer(setAside: try await drain())
        case .setClock(let seconds): stoppedClock.withLock { $0 = Date(timeIntervalSince1970: seconds) }
        }
        return Answer()
    }

    private func item(named name: String) async throws -> Record<Item> {
        guard let item = try await client.first(Query<Item>().filter { $0.name == name }, from: .pins()) else {
            throw BelfryError(.invalidInput, "No pinned item is named \(name).")
        }
        return item
    }

    private func save(_ item: Record<Item>, _ edits: [Edit]) async throws {
        var item = item
        for edit in edits {
            switch edit {
            case .setNote(let text): item.note = text
            case .increment(let amount): item.increment(\.count, by: amount)
            case .log(let entry): item.append([entry], to: \.log)
            case .addTag(let tag): item.append([tag], to: \.tags, unique: true)
            case .removeTag(let tag): item.remove([tag], from: \.tags)
            case .setParent(let name): item.parent = try await self.item(named: name).pointer
            case .setNewParent(let name): item.parent = Record(Item(name: name)).pointer
            case .addFriend(let name): item.friends.add(try await self.item(named: name).pointer)
            case .removeFriend(let name): item.friends.remove(try await self.item(named: name).pointer)
            case .attach(let text): item.file = File(name: "note.txt", data: Data(text.utf8))
            }
        }
        _ = try await client.saveEventually(item, pin: Self.label)
    }

    private func inspect() async throws -> [Row] {
        var rows: [Row] = []
        for item in try await client.find(Self.all, from: .pins()) {
            var row = Row(item.value)
            let friends = Self.all.related(to: item.pointer, by: \.friends)
            row.friends = Set(try await client.find(friends, from: .pins()).map(\.name))
            if let file = item.file { row.file = String(decoding: try await client.data(of: file), as: UTF8.self) }
            rows.append(row)
        }
        return rows
    }

    private func refresh() async throws {
        let found = try await client.find(Self.all)
        try await client.pin(found, label: Self.label)
        for item in try await client.find(Self.all, from: .pins()) {
            if found.contains(where: { $0.id == item.id }) {
                _ = try await client.find(Self.all.related(to: item.pointer, by: \.friends))
            } else {
                _ = try? await client.fetch(item.pointer)
            }
        }
    }

    private func drain() async throws -> [BelfryError] {
        do {
            try await client.waitForPendingWrites()
        } catch let error as BelfryError where [.refused, .dependencyFailed].contains(error.kind) {
            // The list has this failure too.
        }
        return try await client.pendingWrites().compactMap(\.failure)
    }
}
