// Times the Swift client's local store for client.py.
//
// Usage: benchmark-client FOLDER ROUNDS SIZE...
// It fills a store of each size, and prints a line of JSON for each call that it times.
import BelfryClient
import Foundation

struct Album: Model {
    var title: String
}

struct Photo: Model {
    var caption: String
    var number: Int
    /// Ten photos share each value.
    var day: Int
    var album: Pointer<Album>
}

struct Sample: Encodable {
    let call: String
    let size: Int
    let milliseconds: Double
}

struct Failure: Error {
    let message: String
}

/// A store with `size` pinned photos, which point to one album.
struct Library {
    static let groupSize = 10
    private static let fillBatchSize = 1000

    private let size: Int
    private let client: Belfry
    private let album = Record(Album(title: "Sea"))

    init(size: Int, folder: URL) async throws {
        // Pins send nothing, and nothing can listen on port 0.
        guard let url = URL(string: "http://127.0.0.1:0/parse") else { throw Failure(message: "The URL is not valid.") }
        self.size = size
        client = try Belfry(.init(serverURL: url, applicationID: "benchmark", folder: folder))
        try await client.createLocalIndex(on: Photo.self, \.number)
        try await client.createLocalIndex(on: Photo.self, \.day)
        for start in stride(from: 0, to: size, by: Self.fillBatchSize) {
            try await client.pin(photos(start..<min(start + Self.fillBatchSize, size)))
        }
    }

    /// Each round works on another part of the store, and leaves the store at its size.
    func measure(round: Int) async throws {
        let day = round * 7919 % (size / Self.groupSize)
        let numbers = day * Self.groupSize..<(day + 1) * Self.groupSize
        try await time("equality") { try await findGroup(Query().filter { $0.day == day }) }
        try await time("range") {
            try await findGroup(Query().filter { $0.number >= numbers.lowerBound && $0.number < numbers.upperBound })
        }
        let added = photos(numbers)
        try await time("pin") { try await client.pin(added) }
        try await time("unpin") { try await client.unpin(added) }
    }

    private func photos(_ numbers: Range<Int>) -> [Record<Photo>] {
        numbers.map {
            Record(Photo(caption: "Photo \($0)", number: $0, day: $0 / Self.groupSize, album: album.pointer))
        }
    }

    private func findGroup(_ query: Query<Photo>) async throws {
        let count = try await client.find(query, from: .pins()).count
        guard count == Self.groupSize else { throw Failure(message: "A query found \(count) photos.") }
    }

    private func time(_ call: String, _ work: () async throws -> Void) async throws {
        let start = ContinuousClock.now
        try await work()
        let sample = Sample(call: call, size: size, milliseconds: start.duration(to: .now) / .milliseconds(1))
        print(String(decoding: try JSONEncoder().encode(sample), as: UTF8.self))
    }
}

let arguments = CommandLine.arguments.dropFirst()
let numbers = arguments.dropFirst().compactMap { Int($0) }
guard let folder = arguments.first, let rounds = numbers.first else {
    throw Failure(message: "Usage: benchmark-client FOLDER ROUNDS SIZE...")
}
var libraries: [Library] = []
for size in numbers.dropFirst() {
    libraries.append(try await Library(size: size, folder: URL(filePath: "\(folder)/\(libraries.count)")))
}
for round in 0..<rounds {
    // The stores take turns to go first, so that other load on the machine slows them alike.
    for library in round.isMultiple(of: 2) ? libraries : libraries.reversed() {
        try await library.measure(round: round)
    }
}
