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

    @Test func aChainOfSavedRecordsIsNotCarriedWhole() async throws {
        try await TestApp.run { app in
            let client = try app.client()
            var last = Record(Node(name: "0"))
            for number in 1...8 {
                last = try await client.saveEventually(Record(Node(name: "\(number)", next: last.pointer)))
            }
            let carried = sequence(first: last) { $0.next?.record }.map { $0.name }
            #expect(carried == ["8", "7", "6", "5"])
            try await client.waitForPendingWrites()
            #expect(try await app.rows("Node").filter { $0["next"] != nil }.count == 8)
        }
    }

    @Test func anUnsavedChangeToATargetDoesNotComeBackAsSaved() async throws {
        try await TestApp.run { app in
            _ = try await app.client("tablet").save(Record(Album(title: "Old")))
            let client = try app.client()
            var album = try #require(try await client.first(Query<Album>()))
            album.title = "New"
            let post = try await client.save(Record(Post(caption: "", album: album.pointer)))
            #expect(post.album?.record?.title == "Old")
            try await client.pin([post])
            #expect(try await client.find(Query<Album>(), from: .pins()).map(\.title) == ["Old"])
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

    @Test func aWriteWhoseOnlyTryMetAnEndedSessionDoesNotExpire() async throws {
        try await TestApp.run { app in
            let client = try app.client()
            try await client.signUp(Record(User(username: "ana")), password: "secret")
            try await app.master("DELETE", "/purge/_Session")
            _ = try await client.saveEventually(Record(Post(caption: "Old")))
            try await waitUntil("the answer") { try await client.pendingWrites().first?.lastError?.code == 209 }
            app.clockOffset.withLock { $0 = 31 * 86_400 }
            try await client.logIn(username: "ana", password: "secret")
            try await waitUntil("the write to arrive") { try await client.pendingWrites().isEmpty }
            #expect(try await app.rows("Post").count == 1)
        }
    }

    @Test func aWriteThatHoldsUpTheQueueSaysWhyAndCanBeDiscarded() async throws {
        try await TestApp.run { app in
            let network = TestNetwork(.answering(status: 403, body: "<html>Blocked</html>"))
            let client = try app.client(network: network)
            _ = try await client.saveEventually(Record(Post(caption: "", album: Record(Album(title: "")).pointer)))
            let stuck = try await eventually("a try") { try await client.pendingWrites().first { $0.lastError != nil } }
            #expect(stuck.lastError?.message.contains("403") == true && stuck.failure == nil)
            for _ in 1...2 { try await client.discard(stuck) }
            #expect(try await client.pendingWrites().map(\.failure?.kind) == [.dependencyFailed])
            #expect(try await client.count(Query<Album>(), from: .pins()) == 0)

            network.set(.answering(status: 413, body: "<html>Too large</html>"))
            _ = try await client.saveEventually(Record(Post(caption: "Large")))
            try await waitUntil("the refusal") { try await client.pendingWrites().last?.failure?.kind == .refused }
        }
    }

    @Test func aSaveDoesNotSucceedWhenItsWriteIsSetAsideOrDiscarded() async throws {
        try await TestApp.run { app in
            try await app.master("POST", "/schemas/Album", #"{"classLevelPermissions":{}}"#)
            let network = TestNetwork()
            let client = try app.client(network: network)
            let album = try await client.saveEventually(Record(Album(title: "Closed")))
            try await waitUntil("the refusal") { try await client.pendingWrites().first?.failure != nil }
            #expect(await failure { try await client.save(album) } == .refused)
            await client.close()

            let held = try app.client(through: try app.proxy(.holdRequest))
            let saving = Task { try await held.save(Record(Post(caption: "Taken back"))) }
            try await held.discard(
                try await eventually("it") { try await held.pendingWrites().first { $0.failure == nil } })
            #expect(await failure { try await saving.value } == .discarded)
        }
    }

    @Test func retryAfterLengthensThePause() async throws {
        try await TestApp.run { app in
            let network = TestNetwork(.answering(status: 429, body: "{}", headers: ["retry-after": "3600"]))
            let client = try app.client(network: network) { $0.retryDelay = { _ in .zero } }
            _ = try await client.saveEventually(Record(Post(caption: "Later")))
            try await waitUntil("a try") { try await client.pendingWrites().first?.lastError != nil }
            network.set(.online)
            try await client.track("InAnotherLane")
            try await waitUntil("the event") { try await app.total(of: "InAnotherLane") == 1 }
            #expect(try await client.find(Query<Post>()).count == 1)
            #expect(try await client.count(Query<Post>()) == 1)
            #expect(try await app.rows("Post").isEmpty)
            try await client.waitForPendingWrites()
            #expect(try await app.rows("Post").count == 1)
        }
    }

    @Test func aRepeatThatAnUpstreamRecognisesIsSetAside() async throws {
        try await TestApp.run { app in
            let network = TestNetwork(.answering(status: 400, body: #"{"code":159,"error":"Duplicate request"}"#))
            let client = try app.client(network: network)
            let error = await #expect(throws: BelfryError.self) { try await client.save(Record(Post(caption: ""))) }
            #expect(error?.message.contains("may have applied") == true)
            let headers = try #require(network.requests.current.first?.headers)
            #expect(headers["Idempotency-Key"] != nil && headers["X-Parse-Request-Id"] == headers["Idempotency-Key"])
        }
    }

    @Test func deletingWhatIsGoneSucceedsButWhatIsProtectedComesBack() async throws {
        try await TestApp.run { app in
            let network = TestNetwork()
            let client = try app.client(network: network)
            let gone = try await client.save(Record(Post(caption: "Gone")))
            let locked = try await client.save(
                Record(Post(caption: "Locked"), acl: ACL(readers: [.everyone], writers: [])))
            try await client.pin([gone, locked])
            try await app.master("DELETE", "/classes/Post/\(try #require(gone.objectId))")
            network.set(.offline)
            for _ in 1...2 { #expect(await failure { try await client.delete(gone) } == .stillQueued) }
            #expect(try await client.pendingWrites().count == 1)
            network.set(.online)
            try await client.waitForPendingWrites()
            #expect(await failure { try await client.delete(locked) } == .refused)
            #expect(try await client.find(Query<Post>(), from: .pins()).map(\.caption) == ["Locked"])
        }
    }

    @Test func aUsersWriteFollowsAnOlderOneOfTheDeviceOnlyOnTheSameObject() async throws {
        try await TestApp.run { app in
            let proxy = try app.proxy()
            let client = try app.client(through: proxy)
            var post = try await client.save(Record(Post(caption: "First")))
            proxy.choose { $0.key != nil && $0.header("X-Parse-Session-Token") == nil ? .cut : nil }
            post.caption = "Logged out"
            post = try await client.saveEventually(post)
            try await client.signUp(Record(User(username: "ana")), password: "secret")
            _ = try await client.save(Record(Album(title: "Another")))
            post.caption = "Logged in"
            #expect(await failure { try await client.save(post) } == .stillQueued)
            proxy.set(nil)
            try await waitUntil("the queue to drain") { try await client.pendingWrites().isEmpty }
            #expect(try await app.rows("Post").first?["caption"] as? String == "Logged in")
        }
    }
}
