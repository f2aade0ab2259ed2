import APITestSupport
import BelfryClient
import Foundation
import Testing

struct QueueTests {
    struct Node: Model {
        var name: String
        var next: Pointer<Node>?
    }

    @Test func offlineWritesSurviveARelaunchAndArriveInOrderWithTheirRealIds() async throws {
        try await TestApp.run { app in
            let network = TestNetwork()
            let first = try app.client(network: network)
            try await first.signUp(Record(User(username: "ana")), password: "secret")
            network.set(.offline)
            let album = Record(Album(title: "Sea"))
            let photo = File(name: "gull.png", data: Data([1, 2, 3]))
            var post = Record(Post(caption: "Gull", album: album.pointer, photo: photo))
            post = try await first.saveEventually(post, pin: "mine")
            post.increment(\.views)
            #expect(await failure { try await first.save(post) } == .stillQueued)
            #expect(try await first.pendingWrites().map(\.kind) == [.create, .upload, .create, .update])
            #expect(try await first.data(of: try #require(post.photo)) == Data([1, 2, 3]))
            await first.close()

            let second = try app.client()
            try await second.waitForPendingWrites()
            let inAlbum = Query<Post>().filter { $0.album == album.pointer }.include(\.album)
            for source in [Source.network, .pins(label: "mine")] {
                let found = try #require(try await second.first(inAlbum, from: source))
                #expect(found.id == post.id && found.objectId != nil && found.views == 1)
                #expect(found.album?.record?.title == "Sea" && found.album?.refers(to: album) == true)
                #expect(try await second.data(of: try #require(found.photo)) == Data([1, 2, 3]))
            }
            #expect(try await app.rows("Post").count == 1)
        }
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

    @Test func aWriteWhoseReplyIsLostIsShownOnceAndAppliedOnce() async throws {
        try await TestApp.run { app in
            let network = TestNetwork(.losingRepliesToWrites)
            let client = try app.client(network: network)
            var post = try await client.saveEventually(Record(Post(caption: "Once")))
            try await waitUntil("a repeat") { network.writes.count > 1 }
            #expect(try await client.find(Query<Post>()).map(\.id) == [post.id])
            network.set(.online)
            try await client.waitForPendingWrites()

            network.set(.losingRepliesToWrites)
            post.increment(\.views)
            post = try await client.saveEventually(post)
            try await waitUntil("the commit") { try await app.rows("Post").first?["views"] as? Int == 1 }
            #expect(try await client.fetch(post.pointer).views == 1)
            network.set(.online)
            try await client.waitForPendingWrites()
            #expect(try await app.rows("Post").map { $0["views"] as? Int } == [1])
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

    @Test func aRefusedWriteIsSetAsideWithThoseThatNeedItAndCanBeRetried() async throws {
        try await TestApp.run { app in
            try await app.master("POST", "/schemas/Album", #"{"classLevelPermissions":{}}"#)
            let network = TestNetwork(.offline)
            let client = try app.client(network: network)
            let album = Record(Album(title: "Closed"))
            _ = try await client.saveEventually(Record(Post(caption: "Needs it", album: album.pointer)))
            _ = try await client.saveEventually(Record(Post(caption: "Free")))
            network.set(.online)
            try await waitUntil("the rest to go") { try await client.pendingWrites().count == 2 }
            let setAside = try await client.pendingWrites()
            #expect(setAside.map(\.failure?.kind) == [.refused, .dependencyFailed])
            #expect(try await client.find(Query<Post>()).map(\.caption) == ["Free"])

            let open = #"{"classLevelPermissions":{"create":{"*":true},"addField":{"*":true}}}"#
            try await app.master("PUT", "/schemas/Album", open)
            try await client.retry(try #require(setAside.first))
            try await client.waitForPendingWrites()
            #expect(try await app.rows("Post").count == 2)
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

    @Test func editsMadeWhileACreateIsUnansweredFollowIt() async throws {
        try await TestApp.run { app in
            let network = TestNetwork(.losingRepliesToWrites)
            let client = try app.client(network: network)
            var post = try await client.saveEventually(Record(Post(caption: "Draft")), pin: "mine")
            try await waitUntil("a try") { !network.writes.isEmpty }
            for views in 1...3 {
                post.caption = "Edit \(views)"
                post.increment(\.views)
                post = try await client.saveEventually(post)
                #expect(post.views == views)
            }
            network.set(.online)
            try await client.waitForPendingWrites()
            for source in [Source.pins(), .network] {
                #expect(
                    try await client.find(Query<Post>(), from: source).map { "\($0.caption), \($0.views)" } == [
                        "Edit 3, 3"
                    ])
            }
        }
    }

    @Test func twoClientsOnOneFolderSendEachWriteOnce() async throws {
        try await TestApp.run { app in
            let network = TestNetwork()
            let main = try app.client(network: network)
            let widget = try app.client(network: network)
            try await main.logInAsGuest()
            #expect(try await widget.currentUser()?.id == (try await main.currentUser()?.id))
            for number in 0..<10 {
                _ = try await (number % 2 == 0 ? main : widget).saveEventually(Record(Post(caption: "", views: number)))
            }
            try await main.waitForPendingWrites()
            #expect(try await app.rows("Post").compactMap { $0["views"] as? Int }.sorted() == Array(0..<10))
            #expect(network.writes.count == 10)
        }
    }
}
