import HTTP
import ParseCore
import Runtime
import Storage
import Testing

@testable import Cryptography
@testable import Push

struct WebPushTests {
    private func bytes(_ base64: String) throws -> [UInt8] { try #require([UInt8](base64: base64)) }

    /// RFC 8291, section 5 and appendix A.
    @Test func theWorkedExampleIsReproducedByteForByte() throws {
        let text = Array("When I grow up, I want to be a watermelon".utf8)
        let secret = try bytes("BTBZMqHH6r4Tts7J_aSIgg")
        let browser = try P256.KeyPair(privateKey: bytes("q1dXpw3UpT5VOmu_cf_v6ih07Aems3njxI-JWgLcM94"))
        let sender = try P256.KeyPair(privateKey: bytes("yfWPiYE-n46HLnH0KqZOF1fJJU3MYrct3AELtAQ-oRw"))
        let publicKey = try #require(P256.PublicKey(bytes: browser.publicKey))
        let expected =
            "DGv6ra1nlYgDCS1FRnbzlwAAEABBBP4z9KsN6nGRTbVYI_c7VJSPQTBtkgcy27mlmlMoZIIgDll6e3vCYLocInmYWAmS6TlzAC8wEqKK6P"
            + "Bru3jl7A_yl95bQpu6cVPTpK4Mqgkf1CXztLVBSt2Ks3oZwbuwXPXLWyouBWLVWGNWQexSgSxsj_Qulcy4a-fN"
        let cipher = try WebPushCipher()
        // The second round shows that a used cipher keeps nothing of its last message.
        for _ in 0..<2 {
            var body = try cipher.encrypt(
                text, for: publicKey, authSecret: secret, sender: sender, salt: bytes("DGv6ra1nlYgDCS1FRnbzlw"))
            #expect(body.base64URL == expected)
            #expect(try cipher.decrypt(body, as: browser, authSecret: secret) == text)
            body[100] ^= 1
            #expect(throws: CryptographyError.self) { try cipher.decrypt(body, as: browser, authSecret: secret) }
        }
    }

    @Test func aKeyOffTheCurveOrOutOfRangeIsRefused() throws {
        var point = try P256.KeyPair().publicKey
        point[64] ^= 1
        #expect(P256.PublicKey(bytes: point) == nil)
        #expect(P256.PublicKey(bytes: [0]) == nil)
        for byte: UInt8 in [0, 0xFF] {
            #expect(throws: CryptographyError.self) { try P256.KeyPair(privateKey: Array(repeating: byte, count: 32)) }
        }
    }

    /// This only reads the addresses.
    @Test(arguments: [
        ("https://fcm.googleapis.com/fcm/send/a:b", true),
        ("https://FCM.googleapis.com:443/wp/a", true),
        ("https://updates.push.services.mozilla.com/wpush/v2/a", true),
        ("https://web.push.apple.com/a", true),
        ("https://wns2-par02p.notify.windows.com/w/?token=a%2bb", true),
        ("https://notify.windows.com/w", false),
        ("https://.notify.windows.com/w", false),
        ("https://xnotify.windows.com/w", false),
        ("https://a.fcm.googleapis.com/a", false),
        ("https://fcm.googleapis.com.other.example/a", false),
        ("https://fcm.googleapis.com:8443/a", false),
        ("http://fcm.googleapis.com/a", false),
        ("https://user@fcm.googleapis.com/a", false),
        ("https://fcm.googleapis.com@other.example/a", false),
        ("https://other.example\\.push.apple.com/a", false),
        ("https://other.example%2f.push.apple.com/a", false),
        ("https://other.example#.push.apple.com/a", false),
        ("https://other.example?.push.apple.com/a", false),
        ("https://fcm.googleapis.com/a\r\nHost: other.example", false),
        ("fcm.googleapis.com/a", false),
    ])
    func onlyTheBrowsersPushServicesAreListed(url: String, isListed: Bool) throws {
        let hosts = try #require(PushServiceHosts(PushServiceHosts.standardNames))
        #expect((HTTPSAddress(url).flatMap(hosts.listing) != nil) == isListed)
    }

    @Test(arguments: ["*", "*.", "https://push.example", "push.example/path", "a@push.example", "push.example:x"])
    func aHostListRefusesWhatIsNoHost(name: String) { #expect(PushServiceHosts([name]) == nil) }

    /// A client opens no connection until it is sent to, and these never are.
    private func makeClients() throws -> PushServiceClients {
        let pair = try P256.KeyPair()
        let details: JSON = [
            "publicKey": .string(pair.publicKey.base64URL), "privateKey": .string(pair.privateKey.base64URL),
        ]
        let entry = try #require(SettingSources(values: ["web": ["vapidDetails": details]])["web"])
        var reader = CredentialReader(timeout: .seconds(1))
        return PushServiceClients(try WebPushCredential(entry, reader: &reader))
    }

    private let named = PushServiceHosts.Listing(service: "listed.example", isMainHost: true)
    private let wildcard = PushServiceHosts.Listing(service: "*.example", isByWildcard: true)

    @Test func madeUpHostsTakeEachOthersPlaceAndNeverThatOfARealOne() throws {
        let clients = try makeClients()
        let listed = clients.client(for: "https://listed.example", listing: named)
        let real = clients.client(for: "https://real.example", listing: wildcard)
        real?.noteAccepted(at: .now)
        let first = clients.client(for: "https://first.example", listing: wildcard)
        #expect(clients.client(for: "https://first.example", listing: wildcard) === first)
        for number in 0..<PushServiceClients.maxWildcardOrigins {
            let client = try #require(clients.client(for: "https://\(number).example", listing: wildcard))
            client.changeLoad(by: 1, isExpress: false)
        }
        #expect(clients.client(for: "https://first.example", listing: wildcard) == nil)
        #expect(clients.client(for: "https://real.example", listing: wildcard) === real)
        #expect(clients.client(for: "https://listed.example", listing: named) === listed)
    }

    @Test func theHostsOfOnePushServiceShareTheirPartOfTheWindow() throws {
        let clients = try makeClients()
        let hanging = try #require(clients.client(for: "https://a.example", listing: wildcard))
        let sibling = try #require(clients.client(for: "https://b.example", listing: wildcard))
        let other = try #require(clients.client(for: "https://listed.example", listing: named))
        hanging.changeLoad(by: 25, isExpress: false)
        #expect(!clients.hasRoom(for: sibling, isExpress: false, window: 100))
        #expect(clients.hasRoom(for: sibling, isExpress: true, window: 100))
        #expect(clients.hasRoom(for: other, isExpress: false, window: 100))
        hanging.changeLoad(by: -1, isExpress: false)
        #expect(clients.hasRoom(for: sibling, isExpress: false, window: 100))
    }

    @Test(arguments: [(true, true, 0, true), (true, false, 0, false), (true, false, 2, true), (false, true, 2, false)])
    func onlyAHostThatSeemsMadeUpUsesAttempts(isWildcard: Bool, isUnknown: Bool, hours: Int, usesAttempts: Bool)
        async throws
    {
        let client = try #require(
            try makeClients().client(for: "https://a.example", listing: isWildcard ? wildcard : named))
        let now = Timestamp.now
        await client.lookUpHost(at: now) { isUnknown }?.join()
        let result = client.resultWhenUnreachable(dueSince: now, now: now + .seconds(hours * 3600))
        let expected: SendResult =
            usesAttempts ? .retryable("PushServiceUnavailable") : .throttled("PushServiceUnavailable")
        #expect(result == expected)
    }

    @Test func aServiceThatThrottlesEveryoneIsLeftAlone() throws {
        let client = try #require(try makeClients().client(for: "https://listed.example", listing: named))
        let now = Timestamp.now
        for number in 0..<100 {
            #expect(client.pause(at: now) == nil)
            client.noteThrottled("\(number)", for: .seconds(900), at: now)
        }
        #expect(client.pause(at: now) == .seconds(900))
    }

    @Test func onlyAMainHostCanPutTheBlameOnOurKeys() throws {
        let hosts = try #require(PushServiceHosts(PushServiceHosts.standardNames))
        let listings = ["fcm.googleapis.com", "jmt17.google.com", "a.notify.windows.com"].compactMap {
            HTTPSAddress("https://\($0)").flatMap(hosts.listing)
        }
        #expect(listings.map(\.isMainHost) == [true, false, false])
        #expect(listings.map(\.service) == ["fcm.googleapis.com", "fcm.googleapis.com", "*.notify.windows.com"])
        let aboutTheDevice = WebPushResponse(status: 403, body: Array(#"{"reason":"Forbidden"}"#.utf8), retryAfter: nil)
        #expect(!aboutTheDevice.refusesToken)
        #expect(WebPushResponse(status: 406, body: [], retryAfter: nil, isFromWindows: true).isOverLimit)
    }

    @Test func madeUpHostsGetNoChunksOfTheirOwn() throws {
        let settings = try GatewaySettings(
            SettingSources(values: [:]), gateways: GatewaySettings.builtInGateways, timeout: .seconds(1))
        let keys: [Int64] = Array(1...100)
        let members = keys.map {
            AudienceMember(
                gateway: .web, pushService: .host("\($0).example"),
                record: DeliveryRecord(installation: $0, deviceType: .web, revision: 1))
        }
        let chunks = NewChunk.split(members, settings: settings)
        #expect(chunks.count == 1)
        #expect(chunks.first?.records.map(\.installation) == keys)
    }

    @Test func aPostponedPushForNowOrNeverStillGetsItsTry() {
        var record = DeliveryRecord(installation: 1, deviceType: .web, revision: 1)
        let now = Timestamp.now
        let policy = RetryPolicy(firstDelay: .seconds(2), maxAttempts: 1)
        policy.apply(.postponed, to: &record, now: now, expiry: .epoch, waitingSince: now)
        #expect(record.state == .pending && record.gatewayWaits == 0)
        #expect(record.time == now + .seconds(1))
        policy.apply(.postponed, to: &record, now: now + .seconds(60), expiry: .epoch, waitingSince: now)
        #expect(record.state == .failed && record.reason == "Expired")
    }

    @Test func aPriorityThatAPNsRefusesChangesNothingElseForBrowsers() throws {
        let shown = try Message(["data": ["alert": "Hi"], "priority": "low"], supersedeKey: "score")
        #expect(shown.collapseId == "score")
        let silent = try Message(["data": ["content-available": 1], "priority": "low"], supersedeKey: nil)
        #expect(!silent.isForBrowsers)
    }

    @Test func expoGetsNoCollapseIdThatFCMWouldThrottleOrAPNsRefuse() throws {
        func collapseId(_ request: JSONObject, isForApple: Bool) throws -> String? {
            let message = try Message(request, supersedeKey: "score")
            let payload = ExpoPayload(message: message, pushId: "a", expiry: nil, now: .epoch, isForApple: isForApple)
            return payload.fields(for: message.translations[0], badge: nil)["collapseId"]?.string
        }
        #expect(try collapseId(["data": ["alert": "Hi"]], isForApple: true) == "score")
        #expect(try collapseId(["data": ["alert": "Hi"]], isForApple: false) == nil)
        let long = JSON.string(String(repeating: "x", count: 65))
        #expect(try collapseId(["data": ["alert": "Hi"], "collapse_id": long], isForApple: true)?.count == 32)
    }

    @Test(arguments: [
        (202, "", SendResult.accepted),
        (400, #"{"reason":"VapidPkHashMismatch"}"#, .rejected("VapidKeyMismatch")),
        (403, "the VAPID credentials do not correspond to the credentials used", .rejected("VapidKeyMismatch")),
        (400, #"{"errno":110,"message":"https://push.example/secret"}"#, .rejected("HTTP400")),
        (401, "", .throttled("VapidRefused")),
        (406, "", .rejected("HTTP406")),
        (429, "", .throttled("TooManyRequests", retryAfter: .seconds(900))),
        (501, "", .retryable("PushServiceUnavailable", retryAfter: .seconds(900))),
        (502, "", .throttled("PushServiceUnavailable", retryAfter: .seconds(900))),
    ])
    func eachServicesWayOfAnsweringIsUnderstood(status: Int, body: String, expected: SendResult) {
        let response = WebPushResponse(status: status, body: Array(body.utf8), retryAfter: .seconds(900))
        #expect(response.sendResult(lastReason: nil, sentAt: .epoch) == expected)
    }

    @Test func aPushForNowOrNeverHasNoTimeToLive() throws {
        let message = try Message(["data": ["alert": "Hi"], "priority": "low"], supersedeKey: nil)
        let headers = WebPushOptions().headers(of: message, expiry: .epoch, now: .now).map { "\($0.name): \($0.value)" }
        #expect(headers == ["TTL: 0", "Urgency: low", "X-WNS-Cache-Policy: no-cache"])
    }
}
