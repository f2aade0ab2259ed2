import BelfryClient
import Foundation
import TestSupport
import Testing

/// For random rows and queries, the client's answer is the one that the server gives once it has all the writes.
struct LocalQueryTests {
    /// What is compared of a result.
    private struct Result: Equatable {
        /// Each book's serial number, and those of its included shelves.
        var books: [[Int]]
        var count: Int
    }

    @Test(arguments: seeds(2), [false, true])
    func aLocalQueryGivesWhatTheServerGives(seed: UInt64, isIndexed: Bool) async throws {
        try await TestApp.run { app in
            let proxy = try app.proxy()
            let client = try app.client(through: proxy) { $0.retryDelay = { _ in .seconds(3600) } }
            let (user, token) = try await signUp(client, on: app)
            var library = RandomLibrary(random: SeededRandom(seed: seed << 1 | (isIndexed ? 1 : 0)))
            if isIndexed { try await index(["price", "title", "words", "shelf", "due"], in: client) }
            try await addRows(0..<24, from: &library, for: user, to: client)
            try await client.waitForPendingWrites()
            if isIndexed { try await index(["isbn", "isLent", "scores", "cover.width", "earlierShelves"], in: client) }
            library.shelfIDs = try await app.rows("Shelf").compactMap { $0["objectId"] as? String }
            library.bookIDs = try await app.rows("Book").compactMap { $0["objectId"] as? String }
            for query in (0..<60).map({ _ in library.query() }) {
                let local = try await result(of: query, from: .pins(), in: client)
                let served = try await result(of: query, on: app, token: token)
                #expect(local == served, "\(query.body)")
            }

            proxy.setForWrites(.cut)
            try await addRows(24..<30, from: &library, for: user, to: client)
            try await changeRows(from: &library, for: user, in: client)
            var answers: [(RandomQuery, Source, Result)] = []
            for query in (0..<60).map({ _ in library.query() }) {
                // The server answers subqueries and relations from its own rows, which lack the waiting writes.
                for source in [Source.pins()] + (query.readsOtherRows ? [] : [.network]) {
                    answers.append((query, source, try await result(of: query, from: source, in: client)))
                }
            }
            proxy.set(nil)
            try await client.waitForPendingWrites()
            for (query, source, answer) in answers {
                let served = try await result(of: query, on: app, token: token)
                #expect(answer == served, "\(source): \(query.body)")
            }
            #expect(answers.count { !$0.2.books.isEmpty } > answers.count / 3)
        }
    }

    /// The user holds one role. The token is of a second session, with which the test asks the server itself.
    private func signUp(_ client: Belfry, on app: TestApp) async throws -> (user: String, token: String) {
        let user = try await client.signUp(Record(User(username: "ana")), password: "secret").id
        try await app.addRole("Held", user: user)
        try await client.refreshUser()
        let session = try await app.master("POST", "/login", #"{"username":"ana","password":"secret"}"#)
        return (user, try #require(session["sessionToken"] as? String))
    }

    private func index(_ fields: [String], in client: Belfry) async throws {
        for field in fields { try await client.createLocalIndex(on: Book.self) { $0[field, as: Int.self] } }
    }

    private func all<Fields: Model>(in client: Belfry) async throws -> [Record<Fields>] {
        let query = Query<Fields>().order { $0["serial", as: Int.self] }
        return try await client.find(query, from: .pins(ignoringACLs: true))
    }

    private func addRows(_ serials: Range<Int>, from library: inout RandomLibrary, for user: String, to client: Belfry)
        async throws
    {
        for serial in serials where serial % 4 == 0 {
            _ = try await client.saveEventually(Record(library.shelf(serial), acl: library.acl(for: user)), pin: "")
        }
        let shelves: [Record<Shelf>] = try await all(in: client)
        for serial in serials {
            let book = Record(library.book(serial, shelves: shelves.map(\.pointer)), acl: library.acl(for: user))
            var shelf = library.random.pick(shelves)
            shelf.picks.add(try await client.saveEventually(book, pin: "").pointer)
            _ = try await client.saveEventually(shelf)
        }
    }

    private func changeRows(from library: inout RandomLibrary, for user: String, in client: Belfry) async throws {
        let shelves: [Record<Shelf>] = try await all(in: client)
        for var book: Record<Book> in try await all(in: client) {
            switch library.random.number(below: 10) {
            case 0:
                try await client.deleteEventually(book)
                continue
            case 1, 2: book.value = library.book(book.serial, shelves: shelves.map(\.pointer))
            case 3:
                book.increment(\.price)
                book.append(["ab"], to: \.words, unique: true)
                book.remove([1], from: \.scores)
                book.wantedOn.remove(library.random.pick(shelves).pointer)
            case 4: book.acl = library.acl(for: user) ?? book.acl
            default: continue
            }
            _ = try await client.saveEventually(book)
        }
        var shelf = library.random.pick(shelves)
        shelf.value = library.shelf(shelf.serial)
        _ = try await client.saveEventually(shelf)
        try await client.deleteEventually(library.random.pick(shelves))
    }

    private func result(of query: RandomQuery, from source: Source, in client: Belfry) async throws -> Result {
        let books = try await client.find(query.typed, from: source).map { book in
            [book.serial] + ([book.shelf] + (book.earlierShelves ?? [])).compactMap { $0?.record?.serial }
        }
        return Result(books: books, count: try await client.count(query.typed, from: source))
    }

    private func result(of query: RandomQuery, on app: TestApp, token: String) async throws -> Result {
        let reply = try await app.call("POST", "/classes/Book", query.body, as: ["X-Parse-Session-Token": token])
        let books = try #require(reply["results"] as? [[String: Any]]).map { book in
            let shelves = [book["shelf"] as? [String: Any]] + (book["earlierShelves"] as? [[String: Any]] ?? [])
            return ([book] + shelves).compactMap { $0?["serial"] as? Int }
        }
        return Result(books: books, count: try #require(reply["count"] as? Int))
    }
}
