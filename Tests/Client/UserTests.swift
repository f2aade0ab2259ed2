import APITestSupport
import BelfryClient
import Foundation
import Testing

struct UserTests {
    @Test func aUsersWritesAndPinsWaitForThatUserAlone() async throws {
        try await TestApp.run { app in
            let network = TestNetwork()
            let client = try app.client(network: network)
            let ana = try await client.signUp(Record(User(username: "ana", email: "ana@example.com")), password: "one")
            _ = try await client.find(Query<Post>(), from: .networkElseCache())
            network.set(.offline)
            #expect(try await client.currentUser()?.email == "ana@example.com")
            _ = try await client.saveEventually(Record(Post(caption: "Hers"), acl: ACL(owner: ana.pointer)), pin: "a")
            try await client.logOut()
            network.set(.online)

            try await client.signUp(Record(User(username: "ben")), password: "two")
            #expect(try await client.pendingWrites().isEmpty)
            #expect(try await client.find(Query<Post>(), from: .pins(ignoringACLs: true)).isEmpty)
            #expect(await failure { try await client.find(Query<Post>(), from: .cache()) } == .notCached)
            _ = try await client.save(Record(Post(caption: "His")))

            #expect(await failure { try await client.logIn(username: "ana", password: "wrong") } == .refused)
            try await client.logIn(username: "ana", password: "one")
            try await client.waitForPendingWrites()
            #expect(try await app.rows("Post").map { $0["caption"] as? String } == ["His", "Hers"])
            #expect(try await client.find(Query<Post>(), from: .pins(label: "a")).count == 1)
        }
    }

    @Test func writesWaitThroughAnEndedSessionWhileEventsGoOn() async throws {
        try await TestApp.run { app in
            let client = try app.client()
            try await client.signUp(Record(User(username: "ana")), password: "one")
            let tablet = try app.client("tablet")
            try await tablet.logIn(username: "ana", password: "one")
            try await tablet.changePassword(to: "two")

            #expect(await failure { try await client.save(Record(Post(caption: "Late"))) } == .notLoggedIn)
            #expect(try await client.currentUser() == nil)
            try await client.track("StillHere")
            try await client.waitForPendingWrites()
            try await client.logIn(username: "ana", password: "two")
            try await client.waitForPendingWrites()
            #expect(try await tablet.count(Query<Post>()) == 1)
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
            let users =
                #"{"__op":"AddRelation","objects":[{"__type":"Pointer","className":"_User","objectId":"\#(me.id)"}]}"#
            try await app.master("POST", "/roles", #"{"name":"Crew","ACL":{"*":{"read":true}},"users":\#(users)}"#)
            try await client.refreshUser()
            let readers: [(String, ACL.Grantee)] = [("crew", .role("Crew")), ("me", .user(me.id)), ("x", .role("X"))]
            try await client.pin(readers.map { Record(Post(caption: $0), acl: ACL(readers: [$1], writers: [])) })
            let all = Query<Post>().order(by: \.caption)
            #expect(try await client.find(all, from: .pins()).map(\.caption) == ["crew", "me"])
            #expect(try await client.count(all, from: .pins(ignoringACLs: true)) == 3)
        }
    }
}
