import APITestSupport
import BelfryClient
import Foundation
import Testing

struct QueueTests {
    struct Node: Model {
        var name: String
        var next: Pointer<Node>?
    }

    @Test func newObjectsMayPointToEachOther() async throws {
        try await TestApp.run { app in
            var head = Record(Node(name: "head"))
            head.next = Record(Node(name: "tail", next: head.pointer)).pointer
            head = try await app.client().save(head)
            let query = Query<Node>().filter { $0.name == "head" }.include(\.next, \.next)
            let found = try await app.client("tablet").first(query)
            let id = try #require(head.objectId)
            #expect(found?.next?.record?.next?.record?.objectId == id)
            #expect(try await app.rows("Node").count == 2)
        }
    }

    @Test func waitingWritesShowInPagesAndCountsFromTheServer() async throws {
        try await TestApp.run { app in
            let network = TestNetwork()
            let client = try app.client(network: network) { $0.retryDelay = { _ in .seconds(3600) } }
            var posts: [Record<Post>] = []
            for views in 1...4 { posts.append(try await client.save(Record(Post(caption: "", views: views)))) }
            network.set(.offline)
            #expect(await failure { try await client.delete(posts[0]) } == .stillQueued)
            posts[1].views = 9
            _ = try await client.saveEventually(posts[1])
            _ = try await client.saveEventually(Record(Post(caption: "", views: 5)))
            network.set(.online)

            let byViews = Query<Post>().order(by: \.views)
            #expect(try await client.find(byViews.limit(2)).map(\.views) == [3, 4])
            #expect(try await client.find(byViews.skip(2)).map(\.views) == [5, 9])
            #expect(try await client.find(byViews.filter { $0.views < 4 }).map(\.views) == [3])
            #expect(try await client.count(byViews.filter { $0.views > 3 }) == 3)
            #expect(try await client.pendingWrites().count == 3)
        }
    }

    @Test func onlyARefusalFromTheServerEndsTheRetries() async throws {
        try await TestApp.run { app in
            let network = TestNetwork(.offline)
            let client = try app.client(network: network)
            _ = try await client.saveEventually(Record(Post(caption: "Patient")))
            let answers = [
                (200, "<html>Log in to the Wi-Fi</html>"), (200, "{}"), (302, ""), (403, #"{"error":"unauthorized"}"#),
                (429, #"{"code":155,"error":"Slow down"}"#), (500, #"{"code":1,"error":"Oops"}"#),
                (404, #"{"code":107,"error":"There is no route"}"#),
            ]
            for (status, body) in answers {
                network.set(.answering(status: status, body: body))
                let tries = network.writes.count
                try await waitUntil("two more tries") { network.writes.count >= tries + 2 }
            }
            network.set(.online)
            try await client.waitForPendingWrites()
            #expect(try await app.rows("Post").count == 1)
            #expect(Set(network.requests.current.map { $0.headers["Idempotency-Key"] }).count == 1)
        }
    }

    @Test func aWriteThatWentUnansweredForThirtyDaysIsSetAside() async throws {
        try await TestApp.run { app in
            let network = TestNetwork(.offline)
            let client = try app.client(network: network)
            _ = try await client.saveEventually(Record(Post(caption: "Old")))
            try await waitUntil("a try") { !network.writes.isEmpty }
            app.clockOffset.withLock { $0 = 31 * 86_400 }
            let write = try await eventually("the write to expire") {
                try await client.pendingWrites().first { $0.failure?.kind == .expired }
            }
            try await client.discard(write)
            #expect(try await client.pendingWrites().isEmpty)
        }
    }

}
