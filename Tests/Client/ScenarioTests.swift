import APITestSupport
import BelfryClient
import ClientDriver
import Foundation
import Platform
import Testing

/// The ways in which offline clients are known to lose or double writes. Each goes through `URLSessionTransport` and a
/// `FaultyProxy`.
struct ScenarioTests {
    @Test func objectsCreatedOfflineArriveWholeAfterAKill() async throws {
        try await TestApp.run { app in
            let proxy = try app.proxy(.cut)
            let phone = try await app.process(through: proxy)
            for number in 1...4 {
                let edits: [Edit] = [.setNote(text: "Note \(number)"), .increment(by: number), .addTag(tag: "sea")]
                try await phone.run(.create(name: "\(number)", edits: edits))
            }
            try await phone.kill()

            let relaunched = try await app.process(through: proxy)
            let pinned = try await relaunched.run(.find(from: .pins)).rows
            proxy.set(nil)
            #expect(try await relaunched.run(.drain).setAside == [])
            let rows = try await app.items()
            #expect(rows.map(\.note) == ["Note 1", "Note 2", "Note 3", "Note 4"])
            #expect(rows.map(\.count) == [1, 2, 3, 4] && rows.allSatisfy { $0.tags == ["sea"] })
            #expect(pinned == rows)
        }
    }

    @Test(arguments: [FaultyProxy.Fault.cut, .holdRequest, .holdReply, .dropReply])
    func editsFollowACreateThatIsOfflineOrOnTheWire(fault: FaultyProxy.Fault) async throws {
        try await TestApp.run { app in
            let proxy = try app.proxy(fault)
            let client = try app.client(through: proxy)
            var post = try await client.saveEventually(Record(Post(caption: "Draft", views: 10)), pin: "mine")
            try await waitUntil("the create to leave") { !proxy.writes.current.isEmpty }
            for number in 1...3 {
                post.caption = "Edit \(number)"
                post.increment(\.views)
                post.append(["\(number)"], to: \.topics)
                post = try await client.saveEventually(post)
            }
            proxy.set(nil)
            try await client.waitForPendingWrites()
            for source in [Source.pins(), .network] {
                let found = try await client.find(Query<Post>(), from: source)
                #expect(found.map { "\($0.caption), \($0.views), \($0.topics.joined())" } == ["Edit 3, 13, 123"])
            }
        }
    }

    @Test func aPostIsSavedAfterItsOfflinePhotoAndNewAlbumWithTheirRealIds() async throws {
        try await TestApp.run { app in
            let proxy = try app.proxy()
            let first = try app.client(through: proxy)
            try await first.signUp(Record(User(username: "ana")), password: "secret")
            proxy.set(.cut)
            let album = Record(Album(title: "Sea"))
            let photo = File(name: "gull.png", data: Data([1, 2, 3]))
            var post = Record(Post(caption: "Gull", album: album.pointer, photo: photo))
            post = try await first.saveEventually(post, pin: "mine")
            #expect(try await first.pendingWrites().map(\.kind) == [.create, .upload, .create])
            #expect(try await first.data(of: try #require(post.photo)) == Data([1, 2, 3]))
            await first.close()

            proxy.set(nil)
            let second = try app.client(through: proxy)
            try await second.waitForPendingWrites()
            // The first client's last try can get through too, as a repeat.
            var keys = Set<String?>()
            let paths = proxy.answered.current.map(\.request).filter { keys.insert($0.key).inserted }
                .map { $0.lines[0].split(separator: " ")[1] }
            #expect(paths == ["/parse/classes/Album", "/parse/files/gull.png", "/parse/classes/Post"])
            #expect(try await !"\(app.rows("Post"))".contains("local_"))
            let inAlbum = Query<Post>().filter { $0.album == album.pointer }.include(\.album)
            for source in [Source.network, .pins(label: "mine")] {
                let found = try #require(try await second.first(inAlbum, from: source))
                #expect(found.id == post.id && found.objectId != nil)
                #expect(found.album?.record?.title == "Sea" && found.album?.refers(to: album) == true)
                #expect(try await second.data(of: try #require(found.photo)) == Data([1, 2, 3]))
            }
        }
    }

    @Test(arguments: [FaultyProxy.Fault.dropReply, .cutReply])
    func aWriteWhoseReplyIsLostCountsOnceEvenDaysLater(fault: FaultyProxy.Fault) async throws {
        try await TestApp.run { app in
            let proxy = try app.proxy()
            var client = try app.client(through: proxy)
            var post = Record(Post(caption: "Once"))
            for views in 0...1 {
                proxy.setForWrites(fault)
                let before = proxy.answered.current.count
                post = try await client.saveEventually(post)
                try await waitUntil("a repeat") { proxy.answered.current.count >= before + 2 }
                #expect(try await client.find(Query<Post>()).map { "\($0.id) \($0.views)" } == ["\(post.id) \(views)"])
                #expect(try await client.count(Query<Post>()) == 1)
                await client.close()

                app.clockOffset.withLock { $0 += 29 * 86_400 }
                proxy.set(nil)
                client = try app.client(through: proxy)
                try await client.waitForPendingWrites()
                #expect(try await app.rows("Post").map { $0["views"] as? Int } == [views])
                post.increment(\.views)
            }
        }
    }

    @Test func aDirectSaveOnASlowLinkJoinsTheQueuedOne() async throws {
        try await TestApp.run { app in
            let proxy = try app.proxy(.holdReply)
            let client = try app.client(through: proxy)
            var post = Record(Post(caption: "Queued"))
            let queued = try await client.saveEventually(post)
            try await waitUntil("the commit") { !proxy.answered.current.isEmpty }
            post.caption = "Direct"
            let direct = Task { [post] in try await client.save(post) }
            try await waitUntil("the second write") { try await client.pendingWrites().count == 2 }
            proxy.set(.delay(100))
            let saved = try await direct.value
            #expect(saved.id == queued.id && saved.caption == "Direct")
            let rows = try await app.rows("Post")
            #expect(rows.map { $0["objectId"] as? String } == [saved.objectId])
            #expect(rows.map { $0["caption"] as? String } == ["Direct"])
        }
    }

    @Test(arguments: [false, true]) func writesWaitForTheirUserAndNoOtherSeesThem(sessionEnds: Bool) async throws {
        try await TestApp.run { app in
            let proxy = try app.proxy()
            let client = try app.client(through: proxy)
            let ana = try await client.signUp(Record(User(username: "ana", email: "ana@example.com")), password: "one")
            _ = try await client.find(Query<Post>(), from: .networkElseCache())
            proxy.set(.cut)
            #expect(try await client.currentUser()?.email == "ana@example.com")
            _ = try await client.saveEventually(Record(Post(caption: "Hers"), acl: ACL(owner: ana.pointer)), pin: "a")
            if sessionEnds {
                try await app.master("DELETE", "/purge/_Session")
                proxy.set(nil)
                try await waitUntil("the session's end") { try await client.currentUser() == nil }
            } else {
                try await client.logOut()
                proxy.set(nil)
            }

            try await client.signUp(Record(User(username: "ben")), password: "two")
            #expect(try await client.pendingWrites().isEmpty)
            #expect(try await client.find(Query<Post>(), from: .pins(ignoringACLs: true)).isEmpty)
            #expect(try await client.find(Query<Post>()).isEmpty)
            #expect(await failure { try await client.find(Query<Post>(), from: .cache()) } == .notCached)
            _ = try await client.save(Record(Post(caption: "His")))
            #expect(try await app.rows("Post").count == 1)

            #expect(await failure { try await client.logIn(username: "ana", password: "wrong") } == .refused)
            try await client.logIn(username: "ana", password: "one")
            try await client.waitForPendingWrites()
            #expect(try await app.rows("Post").map { $0["caption"] as? String } == ["His", "Hers"])
            #expect(try await client.find(Query<Post>(), from: .pins(label: "a")).count == 1)
        }
    }

    @Test func anObjectDeletedOfflineComesBackInNoRead() async throws {
        try await TestApp.run { app in
            let proxy = try app.proxy()
            let client = try app.client(through: proxy)
            let album = try await client.save(Record(Album(title: "Gone")))
            let post = try await client.save(Record(Post(caption: "Stays", album: album.pointer)))
            try await client.pin([post])
            let posts = Query<Post>().include(\.album)
            _ = try await client.find(posts, from: .networkElseCache())
            _ = try await client.find(Query<Album>(), from: .networkElseCache())
            _ = try await client.fetch(album.pointer, from: .networkElseCache())
            func expectNoAlbum() async throws {
                for source in [Source.pins(), .cache(), .network] {
                    #expect(try await client.find(Query<Album>(), from: source).isEmpty)
                    #expect(try await client.find(posts, from: source).map(\.album) == [nil])
                    #expect(await failure { try await client.fetch(album.pointer, from: source) } == .refused)
                }
                #expect(try await client.count(Query<Album>()) == 0)
            }

            proxy.setForWrites(.cut)
            try await client.deleteEventually(album)
            try await expectNoAlbum()
            #expect(try await app.rows("Album").count == 1)
            proxy.set(nil)
            try await client.waitForPendingWrites()
            try await expectNoAlbum()
            #expect(try await app.rows("Album").isEmpty)
        }
    }

    @Test func theQueueBacksOffAndOutlastsHoursWithoutAServer() async throws {
        try await TestApp.run { app in
            let proxy = try app.proxy(.cut)
            let standard = Belfry.Configuration(serverURL: app.url, applicationID: "", folder: app.url).retryDelay
            let pauses = Locked<[Int]>([])
            let client = try app.client(through: proxy) { configuration in
                // Each pause stands for the default one, by which the client's clock moves on.
                configuration.retryDelay = { failures in
                    let seconds = standard(failures) / .seconds(1)
                    pauses.withLock { $0.append(Int(seconds.rounded())) }
                    app.clockOffset.withLock { $0 += seconds }
                    return .zero
                }
            }
            _ = try await client.saveEventually(Record(Post(caption: "Patient")))
            try await waitUntil("two hours of tries") { app.clockOffset.current > 7200 }
            proxy.set(nil)
            try await waitUntil("the write to arrive unasked") { try await client.pendingWrites().isEmpty }
            #expect(try await app.rows("Post").count == 1)
            #expect(pauses.current.first == 1 && pauses.current.dropFirst(6).allSatisfy((45...75).contains))
            #expect(Set(proxy.writes.current.map(\.key)).count == 1)
        }
    }

    @Test func aRefusedWriteIsSetAsideWithThoseThatNeedItAndTheRestGoOn() async throws {
        try await TestApp.run { app in
            try await app.master("POST", "/schemas/Album", #"{"classLevelPermissions":{}}"#)
            let proxy = try app.proxy(.cut)
            let client = try app.client(through: proxy)
            let album = Record(Album(title: "Closed"))
            _ = try await client.saveEventually(Record(Post(caption: "Needs it", album: album.pointer)))
            _ = try await client.saveEventually(Record(Post(caption: "Free")))
            proxy.set(nil)
            try await waitUntil("the rest to go") { try await client.pendingWrites().count == 2 }
            await client.close()

            let relaunched = try app.client(through: proxy)
            let setAside = try await relaunched.pendingWrites()
            #expect(setAside.map(\.failure?.kind) == [.refused, .dependencyFailed])
            #expect(setAside.first?.failure?.code == 119 && setAside.first?.body == #"{"title":"Closed"}"#)
            #expect(try await relaunched.find(Query<Post>()).map(\.caption) == ["Free"])

            let open = #"{"classLevelPermissions":{"create":{"*":true},"addField":{"*":true}}}"#
            try await app.master("PUT", "/schemas/Album", open)
            try await relaunched.retry(try #require(setAside.first))
            try await relaunched.waitForPendingWrites()
            #expect(try await app.rows("Post").count == 2)
        }
    }

    @Test func aSharedTargetStaysWhenOneOfItsPinnedOwnersGoes() async throws {
        try await TestApp.run { app in
            let tablet = try app.client("tablet")
            let album = Record(Album(title: "Shared"))
            for caption in ["a", "b"] {
                _ = try await tablet.save(Record(Post(caption: caption, album: album.pointer)))
            }
            let proxy = try app.proxy()
            let client = try app.client(through: proxy)
            let query = Query<Post>().order(by: \.caption).include(\.album)
            let posts = try await client.find(query)
            try await client.pin(posts)
            proxy.set(.cut)
            try await client.unpin([posts[0]])
            #expect(try await client.find(query, from: .pins()).map(\.album?.record?.title) == ["Shared"])
            try await client.unpin([posts[1]])
            #expect(try await client.count(Query<Album>(), from: .pins()) == 0)
        }
    }

    @Test func aDownloadThatIsCutShortIsAnError() async throws {
        try await TestApp.run { app in
            let proxy = try app.proxy()
            let client = try app.client(through: proxy)
            try await client.signUp(Record(User(username: "ana")), password: "secret")
            let file = try await client.upload(File(name: "a.png", data: Data(count: 1000)))
            proxy.set(.cutReply)
            #expect(await failure { try await client.data(of: file) } == .unavailable)
        }
    }
}
