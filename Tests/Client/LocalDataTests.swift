import APITestSupport
import BelfryClient
import Foundation
import Testing

struct LocalDataTests {
    struct Caption: Model {
        static let className = "Post"

        var caption: String
    }

    @Test func anObjectStaysWhileALabelOrAPinnedPointerHoldsIt() async throws {
        try await TestApp.run { app in
            let network = TestNetwork(.offline)
            let client = try app.client(network: network)
            let album = Record(Album(title: "Shared"))
            let posts = ["a", "b"].map { Record(Post(caption: $0, album: album.pointer)) }
            func albums() async throws -> Int { try await client.count(Query<Album>(), from: .pins()) }
            try await client.pin(posts, label: "one")
            try await client.unpin([posts[0]], label: "one")
            #expect(try await albums() == 1)
            try await client.pin([posts[0]], label: "two")
            try await client.unpinAll(label: "one")
            #expect(try await client.find(Query<Post>(), from: .pins()).map(\.caption) == ["a"])
            #expect(try await albums() == 1)
            try await client.replacePins(with: [Record(Post(caption: "c"))], label: "two")
            #expect(try await albums() == 0)

            var head = Record(QueueTests.Node(name: "head"))
            head.next = Record(QueueTests.Node(name: "tail", next: head.pointer)).pointer
            try await client.pin([head])
            #expect(try await client.count(Query<QueueTests.Node>(), from: .pins()) == 2)
            try await client.unpin([head])
            #expect(try await client.count(Query<QueueTests.Node>(), from: .pins()) == 0)
            #expect(network.requests.current.isEmpty)
        }
    }

    @Test(arguments: [false, true]) func localQueriesGiveWhatTheServerGives(isIndexed: Bool) async throws {
        try await TestApp.run { app in
            let writer = try app.client("tablet")
            let albums = ["Sea", "Sky"].map { Record(Album(title: $0)) }
            for (number, caption) in ["gull", "Gale", #"a\E.b"#, "gulf", "tide"].enumerated() {
                let album = number < 4 ? albums[number % 2].pointer : nil
                _ = try await writer.save(
                    Record(Post(caption: caption, views: number, topics: ["all", "t\(number % 3)"], album: album)))
            }
            let client = try app.client()
            try await client.pin(try await client.find(Query<Post>().include(\.album)))
            if isIndexed {
                try await client.createLocalIndex(on: Post.self, \.views)
                try await client.createLocalIndex(on: Post.self, \.caption)
                try await client.createLocalIndex(on: Post.self, \.topics)
            }
            let posts = Query<Post>().order(by: \.views)
            let sea = Query<Album>().filter { $0.title == "Sea" }
            let cases: [(Query<Post>, [Int])] = [
                (posts.filter { $0.views > 0 && $0.views <= 3 }.skip(1).limit(1), [2]),
                (posts.filter { $0.views.isIn([0, 4]) || $0.caption.hasSuffix("f") }, [0, 3, 4]),
                (posts.filter { $0.caption.hasPrefix("gul") }, [0, 3]),
                (posts.filter { $0.caption.contains(#"\E."#) }, [2]),
                (posts.filter { $0.caption.matches(regex: "^g.l", options: "i") }, [0, 1, 3]),
                (posts.filter { $0.topics.contains("t1") }, [1, 4]),
                (posts.filter { _ in Constraint(json: #"{"topics":{"$gt":"t1","$lt":"b"}}"#) }, [2]),
                (posts.filter { $0.album == nil }, [4]),
                (posts.filter { $0.album.exists && !$0.album.matches(sea) }, [1, 3]),
                (posts.filter { $0.album.isIn(\.album, of: posts.filter { $0.views == 2 }) }, [0, 2]),
                (Query<Post>().order(by: \.createdAt, descending: true).limit(2), [4, 3]),
            ]
            for (query, views) in cases {
                #expect(try await client.find(query).map(\.views) == views)
                #expect(try await client.find(query, from: .pins()).map(\.views) == views)
            }
            let words = posts.filter { $0.caption.containsWords("gulls") }
            #expect(try await client.find(words).count == 1)
            #expect(await failure { try await client.find(words, from: .pins()) } == .invalidInput)

            try await app.master(
                "PUT", "/classes/Post/\(try #require(try await client.first(posts)).id)", #"{"views":7}"#)
            _ = try await client.find(posts.select(\.views))
            #expect(try await client.first(posts.filter { $0.views == 7 }, from: .pins())?.caption == "gull")
        }
    }

    @Test func theCacheAnswersOfflineWithinItsAgeAndSize() async throws {
        try await TestApp.run { app in
            let network = TestNetwork()
            let client = try app.client(network: network) { $0.maxCacheBytes = 2000 }
            let tablet = try app.client("tablet")
            let query = Query<Post>().order(by: \.caption)
            let first = try await client.save(Record(Post(caption: "a")))
            #expect(try await client.find(query, from: .cacheElseNetwork()).count == 1)
            _ = try await tablet.save(Record(Post(caption: "b")))
            var counts: [Int] = []
            for try await posts in client.findCachedThenNetwork(query) { counts.append(posts.count) }
            #expect(counts == [1, 2])

            try await client.delete(first)
            network.set(.offline)
            _ = try await client.saveEventually(Record(Post(caption: "c")))
            #expect(try await client.find(query, from: .networkElseCache()).map(\.caption) == ["b", "c"])
            app.clockOffset.withLock { $0 = 120 }
            #expect(await failure { try await client.find(query, from: .cache(maxAge: .seconds(60))) } == .notCached)

            network.set(.online)
            for limit in 1...20 { _ = try await client.find(query.limit(limit), from: .networkElseCache()) }
            #expect(await failure { try await client.find(query, from: .cache()) } == .notCached)
            #expect(try await client.find(query.limit(20), from: .cache()).count == 2)
        }
    }

    @MainActor @Test func aListShowsItsPinsRefreshesAndPages() async throws {
        try await TestApp.run { app in
            let network = TestNetwork()
            let client = try app.client(network: network)
            let query = Query<Post>().order(by: \.views)
            let list = RecordList(query, label: "feed", pageSize: 2, client: client)
            #expect(list.state == .loading)
            await list.refresh()
            #expect(list.state == .empty)

            let tablet = try app.client("tablet")
            for views in 1...3 { _ = try await tablet.save(Record(Post(caption: "", views: views))) }
            await list.refresh()
            #expect(list.records.map(\.views) == [1, 2] && list.hasMore && list.state == .loaded)
            await list.loadMore()
            #expect(list.records.map(\.views) == [1, 2, 3] && !list.hasMore)

            network.set(.offline)
            let reopened = RecordList(query, label: "feed", pageSize: 2, client: client)
            await reopened.refresh()
            guard case .failed(let error) = reopened.state else { throw BelfryError(.refused, "It did not fail.") }
            #expect(error.kind == .unavailable && reopened.records.count == 3)
            _ = try await client.saveEventually(Record(Post(caption: "", views: 0)))
            try await waitUntil("the new post to show") { reopened.records.map(\.views) == [0, 1, 2, 3] }

            network.set(.online)
            try await client.waitForPendingWrites()
            await reopened.refresh()
            #expect(try await client.find(query, from: .pins(label: "feed")).map(\.views) == [0, 1])
        }
    }

    @MainActor @Test func aListPagesOnPastRowsThatWereAddedOrDeleted() async throws {
        try await TestApp.run { app in
            let client = try app.client()
            let tablet = try app.client("tablet")
            for views in 1...5 { _ = try await tablet.save(Record(Post(caption: "", views: views))) }
            let query = Query<Post>().order(by: \.views, descending: true)
            let list = RecordList(query, label: "feed", pageSize: 2, client: client)
            await list.refresh()
            for views in 6...7 { _ = try await tablet.save(Record(Post(caption: "", views: views))) }
            await list.loadMore()
            #expect(list.records.map(\.views) == [5, 4, 3, 2])
            try await client.delete(list.records[0])
            await list.loadMore()
            #expect(list.records.map(\.views) == [4, 3, 2, 1] && !list.hasMore)
        }
    }

    @Test func aWholeRecordFillsInACopyThatHasOnlySelectedFields() async throws {
        try await TestApp.run { app in
            _ = try await app.client("tablet").save(Record(Post(caption: "Whole", views: 3)))
            let client = try app.client()
            let whole = try await client.find(Query<Post>())
            _ = try await client.find(Query<Caption>().select(\.caption), from: .cacheElseNetwork())
            try await client.pin(whole)
            #expect(try await client.find(Query<Post>(), from: .pins()).map(\.views) == [3])
        }
    }

    @Test(arguments: [false, true])
    func aChangedRowIsNotAddedByANegatedSubqueryThatThePinsCannotAnswer(isMadeHere: Bool) async throws {
        try await TestApp.run { app in
            let proxy = try app.proxy()
            let client = try app.client(through: proxy)
            let author = isMadeHere ? client : try app.client("tablet")
            _ = try await author.save(Record(Post(caption: "", album: Record(Album(title: "Blocked")).pointer)))
            proxy.setForWrites(.cut)
            var post = try #require(try await client.first(Query<Post>()))
            post.increment(\.views)
            _ = try await client.saveEventually(post)
            let blocked = Query<Album>().filter { $0.title == "Blocked" }
            let allowed = Query<Post>().filter { !$0.album.matches(blocked) }
            #expect(try await client.find(allowed, from: .networkElseCache()).isEmpty)

            proxy.set(nil)
            var newer = try await client.save(Record(Post(caption: "Newer than the result")))
            newer.increment(\.views)
            _ = try await client.save(newer)
            _ = try await client.fetch(newer.pointer)
            #expect(try await client.find(allowed, from: .cache()).map(\.id) == [newer.id])
        }
    }

    @Test func aChangedRowStillMatchesByAMemberThatOnlyTheServerKnows() async throws {
        try await TestApp.run { app in
            let tablet = try app.client("tablet")
            let ana = try await tablet.signUp(Record(User(username: "ana")), password: "secret").pointer
            var post = Record(Post(caption: "Liked"))
            post.likedBy.add(ana)
            _ = try await tablet.save(post)
            let proxy = try app.proxy()
            let client = try app.client(through: proxy)
            let liked = Query<Post>().filter { $0.likedBy.contains(ana) }
            post = try #require(try await client.find(liked, from: .networkElseCache()).first)
            proxy.setForWrites(.cut)
            post.increment(\.views)
            _ = try await client.saveEventually(post)
            #expect(try await client.count(liked) == 1)
            #expect(try await client.find(Query<Post>().filter { !$0.likedBy.contains(ana) }).isEmpty)
            proxy.set(nil)
            try await client.waitForPendingWrites()
            #expect(try await client.find(liked, from: .cache()).map(\.views) == [1])
        }
    }
}
