import HTTP
import ParseCore
import Runtime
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

    /// A client opens no connection until it is sent to.
    @Test func madeUpHostsTakeEachOthersPlaceAndNeverThatOfAListedOne() throws {
        let pair = try P256.KeyPair()
        let details: JSON = [
            "publicKey": .string(pair.publicKey.base64URL), "privateKey": .string(pair.privateKey.base64URL),
        ]
        let entry = try #require(SettingSources(values: ["web": ["vapidDetails": details]])["web"])
        var reader = CredentialReader(timeout: .seconds(1))
        let clients = PushServiceClients(try WebPushCredential(entry, reader: &reader))
        let listed = clients.client(for: "https://listed.example", listing: .byName)
        let first = clients.client(for: "https://first.example", listing: .byWildcard)
        #expect(clients.client(for: "https://first.example", listing: .byWildcard) === first)
        for number in 0..<PushServiceClients.maxWildcardOrigins {
            #expect(clients.client(for: "https://\(number).example", listing: .byWildcard) != nil)
        }
        #expect(clients.client(for: "https://first.example", listing: .byWildcard) !== first)
        #expect(clients.client(for: "https://listed.example", listing: .byName) === listed)
    }

    @Test(arguments: [
        (202, "", SendResult.accepted),
        (400, #"{"reason":"VapidPkHashMismatch"}"#, .rejected("VapidKeyMismatch")),
        (403, "the VAPID credentials do not correspond to the credentials used", .rejected("VapidKeyMismatch")),
        (400, #"{"errno":110,"message":"https://push.example/secret"}"#, .rejected("HTTP400")),
        (401, "", .throttled("VapidRefused")),
        (406, "", .throttled("TooManyRequests", retryAfter: .seconds(900))),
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
