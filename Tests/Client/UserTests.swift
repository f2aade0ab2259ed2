import APITestSupport
import BelfryClient
import Foundation
import TestSupport
import Testing

struct UserTests {
    /// Stands in for Facebook's Graph API, with one app and one user. It prints its port.
    private static let graph = """
        import http.server
        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(200)
                self.end_headers()
                self.wfile.write(b'{"id":"the-app"}' if self.path.startswith("/app") else b'{"id":"ana"}')
        server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
        print(server.server_port, flush=True)
        server.serve_forever()
        """

    @Test func writesWaitThroughAnEndedSessionWhileEventsGoOn() async throws {
        try await TestApp.run { app in
            let client = try app.client()
            try await client.signUp(Record(User(username: "ana")), password: "one")
            let tablet = try app.client("tablet")
            try await tablet.logIn(username: "ana", password: "one")
            try await tablet.changePassword(to: "two")

            #expect(await failure { try await client.save(Record(Post(caption: "Late"))) } == .notLoggedIn)
            #expect(try await client.currentUser() == nil)
            #expect(await failure { try await client.find(Query<Post>()) } == .notLoggedIn)
            _ = try await client.saveEventually(Record(Post(caption: "Later still")))
            try await client.track("StillHere")
            try await waitUntil("the event") { try await app.total(of: "StillHere") == 1 }
            #expect(try await app.rows("Post").isEmpty)
            try await client.logIn(username: "ana", password: "two")
            try await client.waitForPendingWrites()
            #expect(try await tablet.count(Query<Post>()) == 2)
        }
    }

    @Test func aGuestOutlivesItsSessionAndKeepsEverythingOnSigningUp() async throws {
        try await TestApp.run { app in
            let client = try app.client()
            let guest = try await client.logInAsGuest()
            try await app.master("DELETE", "/purge/_Session")
            _ = try await client.saveEventually(Record(Post(caption: "Mine"), acl: ACL(owner: guest.pointer)), pin: "a")
            try await client.waitForPendingWrites()
            let large = File(name: "a.png", data: Data(count: 2_000_000))
            #expect(await failure { try await client.upload(large) } == .refused)

            try await app.master("DELETE", "/purge/_Session")
            let user = try await client.signUp(Record(User(username: "ana")), password: "secret")
            #expect(user.id == guest.id && user.username == "ana")
            #expect(try !client.isGuest)
            for source in [Source.network, .pins()] {
                #expect(try await client.count(Query<Post>(), from: source) == 1)
            }
        }
    }

    @Test func localQueriesFollowACLsAndRoles() async throws {
        try await TestApp.run { app in
            let client = try app.client()
            let me = try await client.signUp(Record(User(username: "ana")), password: "secret")
            try await app.addRole("Crew", user: me.id)
            try await client.refreshUser()
            let readers: [(String, ACL.Grantee)] = [("crew", .role("Crew")), ("me", .user(me.id)), ("x", .role("X"))]
            try await client.pin(readers.map { Record(Post(caption: $0), acl: ACL(readers: [$1], writers: [])) })
            let all = Query<Post>().order(by: \.caption)
            #expect(try await client.find(all, from: .pins()).map(\.caption) == ["crew", "me"])
            #expect(try await client.count(all, from: .pins(ignoringACLs: true)) == 3)
        }
    }

    @Test func aRecordOfOneUserIsNotStoredForAnother() async throws {
        try await TestApp.run { app in
            let client = try app.client()
            let ana = try await client.signUp(Record(User(username: "ana")), password: "secret")
            var note = try await client.save(Record(Post(caption: "Private"), acl: ACL(owner: ana.pointer)))
            try await client.logOut()
            #expect(await failure { try await client.pin([note]) } == .notLoggedIn)
            note.caption = "More"
            #expect(await failure { try await client.saveEventually(note) } == .notLoggedIn)
            #expect(await failure { try await client.deleteEventually(note) } == .notLoggedIn)
            #expect(try await client.pendingWrites().isEmpty)
        }
    }

    @Test func aPointerDoesNotCarryARecordOfOneUserToAnother() async throws {
        try await TestApp.run { app in
            let client = try app.client()
            let ana = try await client.signUp(Record(User(username: "ana")), password: "secret")
            let album = try await client.save(Record(Album(title: "Private"), acl: ACL(owner: ana.pointer)))
            try await client.signUp(Record(User(username: "ben")), password: "secret")
            let post = Record(Post(caption: "His", album: album.pointer))
            try await client.pin([post])
            let saved = try await client.saveEventually(post, pin: "mine")
            #expect(saved.album?.id == album.objectId && saved.album?.record == nil)
            #expect(try await client.count(Query<Album>(), from: .pins(ignoringACLs: true)) == 0)
        }
    }

    @MainActor @Test func aListFollowsAChangeOfUser() async throws {
        try await TestApp.run { app in
            let client = try app.client()
            let ana = try await client.signUp(Record(User(username: "ana")), password: "secret")
            _ = try await client.save(Record(Post(caption: "Hers"), acl: ACL(owner: ana.pointer)))
            let list = RecordList(Query<Post>(), label: "feed", client: client)
            await list.refresh()
            #expect(list.records.count == 1)
            try await client.signUp(Record(User(username: "ben")), password: "secret")
            try await waitUntil("her post to go") { list.records.isEmpty }
            try await client.logIn(username: "ana", password: "secret")
            try await waitUntil("her post to come back") { list.records.count == 1 }
        }
    }

    @Test func theSessionIsKeptOnlyInTheAppsOwnStore() async throws {
        try await TestApp.run { app in
            let secrets = MemorySessionStore()
            let client = try app.client { $0.sessionStore = secrets }
            try await client.signUp(Record(User(username: "ana")), password: "secret")
            #expect(try await app.client().currentUser() == nil)
            let relaunched = try app.client { $0.sessionStore = secrets }
            #expect(try await relaunched.refreshUser().username == "ana")
            try await relaunched.logOut()
            #expect(secrets.load() == nil)
        }
    }

    @Test(arguments: [false, true]) func aGuestWhoseLogInWasInterruptedIsNotGivenToTheNext(logsOut: Bool) async throws {
        try await TestApp.run { app in
            let secrets = MemorySessionStore(failsAfterFirstSave: true)
            let client = try app.client { $0.sessionStore = secrets }
            #expect(await failure { try await client.logInAsGuest() } == .storage)
            let first = try await client.logInAsGuest()
            if logsOut {
                try await client.logOut()
            } else {
                try await app.client("tablet").signUp(Record(User(username: "ana")), password: "secret")
                try await client.logIn(username: "ana", password: "secret")
            }
            #expect(try await client.logInAsGuest().id != first.id)
        }
    }

    @Test func aGuestThatTheServerKeepsOutForAWhileLosesNothing() async throws {
        try await TestApp.run { app in
            let client = try app.client()
            let guest = try await client.logInAsGuest()
            let hook = #"{"className":"_User","triggerName":"beforeLogin","url":"\#(try app.proxy(.cut).url)"}"#
            try await app.master("POST", "/hooks/triggers", hook)
            try await app.master("DELETE", "/purge/_Session")
            #expect(await failure { try await client.save(Record(Post(caption: ""))) } == .notLoggedIn)
            let ana = Record(User(username: "ana"))
            #expect(await failure { try await client.signUp(ana, password: "secret") } == .notLoggedIn)
            #expect(await failure { try await client.logIn(username: "ben", password: "secret") } == .stillQueued)
            #expect(await failure { try await client.logOut() } == .stillQueued)

            try await app.master("PUT", "/hooks/triggers/_User/beforeLogin", #"{"__op":"Delete"}"#)
            #expect(try await client.signUp(ana, password: "secret").id == guest.id)
            try await client.waitForPendingWrites()
            #expect(try await [app.rows("_User").count, app.rows("Post").count] == [1, 1])
        }
    }

    @Test func aGuestIsNotReplacedWhileAWriteOfItsIsSetAside() async throws {
        try await TestApp.run { app in
            try await app.client("tablet").signUp(Record(User(username: "ana")), password: "secret")
            let client = try app.client()
            try await client.logInAsGuest()
            _ = try await client.saveEventually(Record(Post(caption: "", photo: File(name: "a.png", data: Data([1])))))
            #expect(await failure { try await client.logIn(username: "ana", password: "secret") } == .stillQueued)
            #expect(await failure { try await client.logOut() } == .stillQueued)
            let writes = try await client.pendingWrites()
            #expect(writes.map(\.failure?.kind) == [.refused, .dependencyFailed])
            for write in writes { try await client.discard(write) }
            #expect(try await client.logIn(username: "ana", password: "secret").username == "ana")
        }
    }

    @Test(arguments: [false, true]) func deletingAUserEndsEvenIfTheReplyIsLost(isNoticedByARead: Bool) async throws {
        try await TestApp.run { app in
            let network = TestNetwork()
            let client = try app.client(network: network) { $0.retryDelay = { _ in .seconds(3600) } }
            let guest = try await client.logInAsGuest()
            try await client.pin([Record(Post(caption: "Mine"))])
            network.set(.losingRepliesToWrites)
            #expect(await failure { try await client.delete(guest) } == .stillQueued)
            network.set(.online)
            if isNoticedByARead {
                #expect(await failure { try await client.find(Query<Post>()) } == .notLoggedIn)
            } else {
                #expect(await failure { try await client.waitForPendingWrites() } == .expired)
            }
            #expect(try await client.pendingWrites().map(\.failure?.kind) == [.expired])
            #expect(try await client.count(Query<Post>(), from: .pins()) == 0)
            try await client.logOut()
            #expect(try await app.rows("_User").isEmpty)
        }
    }

    @Test func aGuestWhoseSessionHasEndedCanStillBeDeleted() async throws {
        try await TestApp.run { app in
            let client = try app.client()
            let guest = try await client.logInAsGuest()
            try await app.master("DELETE", "/purge/_Session")
            try await client.delete(guest)
            #expect(try await app.rows("_User").isEmpty)
        }
    }

    @Test func aGuestsWritesAreSentBeforeItIsReplaced() async throws {
        try await TestApp.run { app in
            try await app.client("tablet").signUp(Record(User(username: "ana")), password: "secret")
            let network = TestNetwork(.offline)
            let client = try app.client(network: network) { $0.retryDelay = { _ in .seconds(3600) } }
            network.set(.online)
            try await client.logInAsGuest()
            network.set(.offline)
            _ = try await client.saveEventually(Record(Post(caption: "As a guest")))
            #expect(await failure { try await client.logOut() } == .stillQueued)
            #expect(try client.isGuest)
            network.set(.online)
            try await client.logIn(username: "ana", password: "secret")
            #expect(try await app.rows("Post").count == 1)
        }
    }

    @Test func aGuestKeepsOneAccountThroughLostRepliesRacesAndRefusals() async throws {
        try await TestApp.run { app in
            let proxy = try app.proxy(.dropReply)
            let client = try app.client(through: proxy)
            #expect(await failure { try await client.logInAsGuest() } == .unavailable)
            proxy.set(nil)
            async let racing = client.logInAsGuest()
            let guest = try await client.logInAsGuest()
            #expect(try await racing.id == guest.id)

            let hook = #"{"className":"_User","triggerName":"beforeLogin","url":"\#(try app.proxy(.cut).url)"}"#
            try await app.master("POST", "/hooks/triggers", hook)
            try await app.master("DELETE", "/purge/_Session")
            #expect(await failure { try await client.save(Record(Post(caption: ""))) } == .notLoggedIn)
            try await app.master("PUT", "/hooks/triggers/_User/beforeLogin", #"{"__op":"Delete"}"#)
            #expect(try await client.logInAsGuest().id == guest.id)
            try await client.waitForPendingWrites()
            #expect(try await [app.rows("_User").count, app.rows("Post").count] == [1, 1])
        }
    }

    @Test func aUsersLocalDataGoesOnRequestAndWithTheAccount() async throws {
        try await TestApp.run { app in
            let network = TestNetwork()
            let client = try app.client(network: network)
            try await client.signUp(Record(User(username: "ana")), password: "secret")
            network.set(.offline)
            _ = try await client.saveEventually(Record(Post(caption: "Unsent")), pin: "mine")
            try await client.logOut(erasingLocalData: true)
            network.set(.online)
            try await client.logIn(username: "ana", password: "secret")
            #expect(try await client.pendingWrites().isEmpty)
            #expect(try await client.count(Query<Post>(), from: .pins()) == 0)

            try await client.delete(try await client.logInAsGuest())
            #expect(try await client.currentUser() == nil)
            #expect(try await client.find(Query<Post>()).isEmpty)
            #expect(try await app.rows("_User").count == 1)
        }
    }

    @Test func anotherProcessThatMeetsTheOldTokenDoesNotUndoAChangeOfPassword() async throws {
        try await TestApp.run { app in
            let proxy = try app.proxy()
            let client = try app.client(through: proxy)
            try await client.signUp(Record(User(username: "ana")), password: "one")
            proxy.set(.holdReply)
            let change = Task { try await client.changePassword(to: "two") }
            let widget = try app.client()
            try await waitUntil("the old token to end") { await failure { try await widget.refreshUser() } != nil }
            proxy.set(nil)
            try await change.value
            #expect(try await widget.refreshUser().username == "ana")
        }
    }

    @Test func aGuestThatLinksAProviderCanLogInWithIt() async throws {
        try await withFolder { folder in
            let graph = try ChildProcess(["python3", "-c", Self.graph], in: folder)
            defer { graph.send(signal: SIGKILL) }
            let url = "http://127.0.0.1:\(try await eventually("its port") { Int(graph.output.dropLast()) })"
            let auth = #""auth": {"facebook": {"appIds": ["the-app"], "url": "\#(url)", "graphUrl": "\#(url)"}},"#
            try await TestApp.run(settings: auth) { app in
                let credentials = ["id": "ana", "access_token": "token"]
                let client = try app.client()
                let guest = try await client.logInAsGuest()
                try await client.link(provider: "facebook", credentials: credentials)
                #expect(try !client.isGuest)
                let tablet = try app.client("tablet")
                #expect(try await tablet.logIn(provider: "facebook", credentials: credentials).id == guest.id)
                try await client.link(provider: "facebook", credentials: nil)
                #expect(try await tablet.logIn(provider: "facebook", credentials: credentials).id != guest.id)
            }
        }
    }

    @Test func aPasswordResetSaysWhenTheServerSendsNoMail() async throws {
        try await TestApp.run { app in
            let error = await #expect(throws: BelfryError.self) {
                try await app.client().requestPasswordReset(email: "ana@example.com")
            }
            #expect(error?.code == 119)
        }
    }
}
