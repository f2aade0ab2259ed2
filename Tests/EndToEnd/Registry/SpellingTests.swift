import APITestSupport
import Foundation
import ParseCore
import TestSupport
import Testing

/// Tokens and types as apps really write them.
struct SpellingTests {
    private static let hex = "1e2122ba" * 8
    private static let fcm = "id:" + "MixedCase" * 15
    private static let described = "<" + Array(repeating: "1e2122ba", count: 8).joined(separator: " ") + ">"

    @Test func theyAreStoredAndFoundAsMeant() async throws {
        try await Deployment.run { belfry in
            let long = "ab" * 40
            let iPhone = try await belfry.install(
                device(1, ["deviceToken": .string(Self.described), "deviceType": "iOS"]))
            let android = try await belfry.install(
                device(2, ["deviceType": "Android", "deviceToken": " \(Self.fcm)\n"]))
            try await belfry.install(device(3, ["deviceToken": .string(long.uppercased())]))
            let reinstalled = try await belfry.install(device(4, ["deviceToken": .string(long)]))
            expect(try await belfry.installation(iPhone), has: ["deviceToken": .string(Self.hex), "deviceType": "ios"])
            expect(
                try await belfry.installation(android),
                has: ["deviceToken": .string(Self.fcm), "deviceType": "android"])
            #expect(try await belfry.client.put("/installations/\(android)", ["deviceType": "Android"]).status == 200)

            #expect(try await belfry.matches(["deviceType": "Android"]) == [android])
            #expect(try await belfry.matches(["deviceType": ["$ne": "Android"]]) == [iPhone, reinstalled])
            #expect(try await belfry.matches(["deviceToken": ["$in": [.string(Self.described)]]]) == [iPhone])
            expect(try await belfry.deliver(), has: ["targeted": 3, "sent": 3])
            #expect(try await belfry.mock.deliveries(to: long).count == 1)
        }
    }

    @Test func whatCannotBeATokenIsRefusedByName() async throws {
        try await Deployment.run { belfry in
            for text in ["null", "32 bytes", "{length = 32, bytes = 0x1e2122ba 4ccabb8e ... 0a1b2c3d }"] as [JSON] {
                let reply = try await belfry.client.post("/installations", device(1, ["deviceToken": text]))
                reply.expectRefusal(111)
                #expect(reply.error.contains("deviceToken"))
            }
        }
    }

    @Test func rowsOfFormat1AreRepaired() async throws {
        let belfry = try await Deployment()
        let folder = "\(Workspace.testsFolder)/Formats/1"
        try belfry.database.restore(from: "\(folder)/\(TestDatabase.isPostgres ? "postgres.sql" : "sqlite")")
        let long = "ab" * 40
        let subscription = try #require(belfry.mock.browser("browser")["deviceToken"]?.string)
        let rows = [
            (Self.described, "ios", "0"), (Self.fcm, "Android", "NULL"), (long, "ios", "0"),
            (long.uppercased(), "ios", "0"), (subscription, "web", "6"),
            (subscription.replacing(#""expirationTime":null,"#, with: " "), "web", "6"),
        ]
        for (number, (token, type, typeNumber)) in rows.enumerated() {
            let body = device(
                number,
                [
                    "installationId": "loose-\(number)", "deviceToken": .string(token), "deviceType": .string(type),
                    "channels": [],
                ])
            let texts = [token, "", "loose-\(number)", "loose\(number)", body.text].map {
                TestDatabase.isPostgres ? "convert_to('\($0)', 'UTF8')" : "CAST('\($0)' AS BLOB)"
            }
            try belfry.database.run(
                """
                INSERT INTO installation (token, app_identifier, installation_id, object_id, body, device_type, push_type,
                    revision, token_saved_at, created_at, updated_at)
                VALUES (\(texts.joined(separator: ", ")), \(typeNumber), \(typeNumber), 1, \(number), 0, 0)
                """, in: "push")
        }
        try belfry.database.run("DELETE FROM hook", in: "push")
        try belfry.configure(
            settings: ["pushRetentionDays": 36_500, "eventRetentionDays": 36_500], push: ["web": belfry.mock.web()])
        try await belfry.start()

        let loose: JSON = ["installationId": ["$regex": "^loose-"]]
        expect(try await belfry.deliver(["where": loose]), has: ["targeted": 4, "sent": 4])
        for token in [Self.hex, Self.fcm, long, "browser"] {
            #expect(try await belfry.mock.deliveries(to: token).count == 1)
        }
        #expect(try await belfry.count(loose) == 6)
        #expect(try await belfry.matches(["deviceToken": .string(long)]) == ["loose3"])
    }
}
