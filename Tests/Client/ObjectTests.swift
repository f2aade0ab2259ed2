import BelfryClient
import ClientDriver
import Foundation
import Testing

struct ObjectTests {
    struct Sample: Model, Equatable {
        struct Address: Codable, Equatable {
            var city: String
        }

        enum CodingKeys: String, CodingKey {
            case large, huge, date, bytes, place, address, note
            case isOpen = "is_open"
        }

        static var fieldNames: [PartialKeyPath<Sample>: String] { [\.isOpen: "is_open"] }

        var large = Int64.min + 1
        var huge: [UInt64] = [.max, 1 << 60]
        var date = Date(timeIntervalSince1970: 1_900_000_000.123)
        var bytes = Data([0, 255, 7])
        var place = GeoPoint(latitude: 38.5, longitude: -9.25)
        var address = Address(city: "Porto")
        var note: String? = "a\u{0}'\"é"
        var isOpen = true
    }

    struct Renamed: Model {
        enum CodingKeys: String, CodingKey {
            case title = "name"
        }

        var title: String
    }

    @Test func everyKindOfValueSurvivesTheServerAndTheStore() async throws {
        try await TestApp.run { app in
            let client = try app.client()
            let saved = try await client.save(Record(Sample()))
            try await client.pin([saved])
            let query = Query<Sample>().filter {
                $0.large == Int64.min + 1 && $0.isOpen == true && $0.address.city == "Porto"
                    && $0.date >= Sample().date
                    && $0.place.isNear(GeoPoint(latitude: 38, longitude: -9), kilometers: 99)
            }
            #expect(try await app.client("tablet").find(query).map(\.value) == [Sample()])
            #expect(try await client.find(query, from: .pins()).map(\.value) == [Sample()])
            #expect(await failure { try await client.find(Query<Renamed>().order(by: \.title)) } == .invalidInput)
        }
    }

    @Test func aSaveSendsOnlyChangesAndKeepsWhatTheStructDoesNotKnow() async throws {
        try await TestApp.run { app in
            let network = TestNetwork()
            let client = try app.client(network: network)
            var sample = try await client.save(Record(Sample()))
            let path = "/classes/Sample/\(try #require(sample.objectId))"
            try await app.master("PUT", path, #"{"extra":1,"address.zip":"4000"}"#)
            sample = try await client.fetch(sample.pointer)
            sample.note = nil
            sample.address.city = "Faro"
            sample = try await client.save(sample)
            #expect(network.writes.last == #"{"address":{"city":"Faro","zip":"4000"},"note":{"__op":"Delete"}}"#)
            #expect(try await app.master("GET", path)["extra"] as? Int == 1)

            _ = try await client.save(sample)
            #expect(network.writes.count == 2)
            try await client.delete(sample)
            await #expect { try await client.fetch(sample.pointer) } throws: { ($0 as? BelfryError)?.code == 101 }
        }
    }

    @Test func operatorsAddToOtherDevicesChangesAndCountOnce() async throws {
        try await TestApp.run { app in
            let phone = try app.client()
            let tablet = try app.client("tablet")
            var mine = try await phone.save(Record(Post(caption: "Harbour", topics: ["old"])))
            var theirs = try await tablet.fetch(mine.pointer)
            theirs.increment(\.views, by: 10)
            theirs.append(["sea"], to: \.topics)
            _ = try await tablet.save(theirs)

            mine.increment(\.views)
            mine.append(["sea", "sky"], to: \.topics, unique: true)
            mine.remove(["old"], from: \.topics)
            _ = try await phone.save(mine)
            mine = try await phone.save(mine)
            #expect(mine.views == 11)
            #expect(mine.topics == ["sea", "sky"])
            #expect(try await tablet.fetch(theirs.pointer).views == 11)
        }
    }

    @Test func relationsCanBeChangedAndQueriedFromBothEnds() async throws {
        try await TestApp.run { app in
            let client = try app.client()
            let me = try await client.signUp(Record(User(username: "ana")), password: "secret")
            var post = Record(Post(caption: "Liked"))
            post.likedBy.add(me.pointer)
            post = try await client.save(post)
            try await client.pin([post])
            try await client.pin([me])
            let members = Query<User>().related(to: post.pointer, by: \.likedBy)
            let liked = Query<Post>().filter { $0.likedBy.contains(me.pointer) }
            for source in [Source.network, .pins()] {
                #expect(try await client.find(members, from: source).map(\.username) == ["ana"])
                #expect(try await client.count(liked, from: source) == 1)
            }
            post.likedBy.remove(me.pointer)
            _ = try await client.save(post)
            for source in [Source.network, .pins()] { #expect(try await client.find(members, from: source).isEmpty) }
        }
    }

    @Test func aRefusedSaveThrowsAndLeavesNothingQueued() async throws {
        try await TestApp.run { app in
            let client = try app.client()
            var post = try await client.save(
                Record(Post(caption: "Locked"), acl: ACL(readers: [.everyone], writers: [.role("Editor")])))
            try await client.pin([post])
            post.caption = "Changed"
            #expect(await failure { try await client.save(post) } == .refused)
            #expect(try await client.pendingWrites().isEmpty)
            #expect(try await client.fetch(post.pointer, from: .pins()).caption == "Locked")
        }
    }

    @Test func aRecordThatIsSavedAgainSendsWhatHasChangedAndNoMore() async throws {
        try await TestApp.run { app in
            let client = try app.client()
            let open = ACL(readers: [.everyone], writers: [.everyone])
            var post = Record(Post(caption: "New"), acl: open)
            let path = "/classes/Post/\(try #require(try await client.save(post).objectId))"
            try await app.master("PUT", path, #"{"views":10,"topics":["theirs"]}"#)
            post.increment(\.views)
            post.value.caption = "Changed"
            post.acl?.readers.insert(.role("Crew"))
            _ = try await client.save(post)
            post.value.caption = "New"
            post.acl = open
            _ = try await client.save(post)
            let fetched = try await app.client("tablet").first(Query<Post>())
            #expect(fetched?.views == 11 && fetched?.topics == ["theirs"])
            #expect(fetched?.caption == "New" && fetched?.acl == open)
        }
    }

    @Test func aCarriedRecordCountsOnceAndDoesNotUndoANewerPin() async throws {
        try await TestApp.run { app in
            let client = try app.client()
            var counted = Record(Item(name: "counted"))
            counted.increment(\.count)
            var edited = Record(Item(name: "edited"))
            for (name, parent) in [("a", counted.pointer), ("b", edited.pointer)] {
                edited.note = "Pinned later"
                try await client.pin([edited])
                var child = Record(Item(name: name))
                child.parent = parent
                _ = try await client.save(child)
            }
            _ = try await client.save(counted)
            #expect(try await app.items().map(\.count) == [nil, nil, 1, nil])
            #expect(try await app.items().last?.note == "Pinned later")
        }
    }

    @Test func whatTheServerCouldNeverTakeIsRefusedAtOnce() async throws {
        try await TestApp.run { app in
            let client = try app.client(network: TestNetwork(.offline))
            var overflowing = Record(Post(caption: "", views: .max))
            overflowing.increment(\.views)
            let unreadable = Record(Post(caption: ""), acl: ACL(owner: Record(User(username: "ana")).pointer))
            let empty = Record(Post(caption: "", photo: File(name: "a.png", data: Data())))
            for post in [overflowing, unreadable, empty] {
                #expect(await failure { try await client.saveEventually(post) } == .invalidInput)
            }
            #expect(try await client.pendingWrites().isEmpty)
        }
    }
}
