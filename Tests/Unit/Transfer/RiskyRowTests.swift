import ParseCore
import Testing

@testable import Transfer

/// Rows that could cost a stored device its data, or store a wrong value.
struct RiskyRowTests {
    private static let later = "2025-01-01T00:00:00.000Z"
    private static let device = row(
        "stored", ["installationId": "phone", "deviceToken": "token", "channels": ["news"], "score": 1])

    @Test(arguments: [
        ("installationId,deviceToken,deviceType,createdAt\nother,token,ios,\(later)", "belongs to another device"),
        ("installationId,deviceToken,deviceType,updatedAt\nother,token,ios,\(later)", "belongs to another device"),
        ("installationId,deviceType\nphone,android", "cannot be changed"),
        ("installationId,deviceToken\nphone,1.23457E+63", "deviceToken is not a token"),
        ("installationId;score\nphone;1.200", "can group thousands"),
        ("installationId,channels\nphone,[1]", "channels must be names"),
        ("ID,Identifier,Device Type,Invalid Identifier\nx,other,0,t", "has unsubscribed"),
        ("identifier,device_type,notification_types\nother,ios,-2", "has unsubscribed"),
    ])
    func theRowIsRejectedAndChangesNothing(sheet: String, cause: String) async throws {
        try await ImportFixture.run { fixture in
            try await fixture.load(text: Self.device.text)
            let (summary, notices) = try await fixture.load(text: sheet)
            #expect(summary.counts.rejected == 1 && notices.contains(cause), "\(notices)")
            #expect(try await fixture.rows() == [Self.device])
        }
    }

    @Test(arguments: [(1600, 0), (1601, 1)])
    func aSubscriptionMayBeLongerThanOtherTokens(bytes: Int, rejected: Int) async throws {
        let empty = #"{"endpoint":"","expirationTime":null,"keys":{"p256dh":"a","auth":"b"}}"#
        let token = empty.replacing(#""""#, with: "\"\(String(repeating: "e", count: bytes - empty.utf8.count))\"")
        try await ImportFixture.run { fixture in
            let browser = row("browser", ["deviceType": "web", "deviceToken": .string(token)])
            let summary = try await fixture.load(text: browser.text).summary
            #expect(summary.counts.rejected == rejected)
        }
    }

    @Test(arguments: [
        "_id,deviceToken,deviceType,updatedAt,score\nelsewhere,token,ios,\(later),1.125",
        "installationId;score\nphone;2.5\nphone;1.125",
        row("stored", minute: 1, ["className": "_Installation", "score": .number(1.125)]).text,
    ])
    func theRowChangesOneField(file: String) async throws {
        try await ImportFixture.run { fixture in
            try await fixture.load(text: Self.device.text)
            try await fixture.load(text: file)
            let expected = Self.device.object?.merging(["score": .number(1.125)]).filter { $0.key != "updatedAt" }
            #expect(try await fixture.rows().map { $0.object?.filter { $0.key != "updatedAt" } } == [expected])
        }
    }

    @Test func anUnsubscribedDeviceStaysOutThoughItsColumnIsLeftOut() async throws {
        try await ImportFixture.run { fixture in
            let file = try fixture.file("id,identifier,device_type,invalid_identifier\nx,token,0,t".utf8)
            let mapping = try ColumnMapping(columns: ["invalid_identifier": .null], types: nil)
            let (summary, _) = try await fixture.load([file]) { $0.mapping = mapping }
            #expect(summary.counts == ImportCounts(read: 1, rejected: 1))
        }
    }

    @Test(arguments: [("phone,news sport", "taken as one channel"), ("phone,sport\nphone,art", "An earlier row")])
    func doubtfulChannelsGetAWarning(rows: String, warning: String) async throws {
        try await ImportFixture.run { fixture in
            try await fixture.load(text: Self.device.text)
            #expect(try await fixture.load(text: "installationId,channels\n" + rows).notices.contains(warning))
        }
    }
}
