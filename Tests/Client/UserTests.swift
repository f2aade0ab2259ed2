import APITestSupport
import BelfryClient
import Foundation
import Testing

struct UserTests {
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
            try await app.addRole("Crew", user: me.id)
            try await client.refreshUser()
            let readers: [(String, ACL.Grantee)] = [("crew", .role("Crew")), ("me", .user(me.id)), ("x", .role("X"))]
            try await client.pin(readers.map { Record(Post(caption: $0), acl: ACL(readers: [$1], writers: [])) })
            let all = Query<Post>().order(by: \.caption)
            #expect(try await client.find(all, from: .pins()).map(\.caption) == ["crew", "me"])
            #expect(try await client.count(all, from: .pins(ignoringACLs: true)) == 3)
        }
    }
}
