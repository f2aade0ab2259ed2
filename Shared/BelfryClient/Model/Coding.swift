import Foundation
internal import ParseCore

/// Converts between the app's `Codable` values and Parse's JSON.
enum Coding {
    /// The key under which pointers and files find the `Attachments` or the included rows.
    static let contextKey = CodingUserInfoKey(rawValue: "BelfryClient.context")

    /// - Parameter attachments: Collects the records and the new files that the value holds.
    static func encode(_ value: some Encodable, attachments: Locked<Attachments>? = nil) throws -> JSON {
        let encoder = JSONEncoder()
        encoder.outputFormatting = .sortedKeys
        encoder.dateEncodingStrategy = .custom { date, encoder in
            guard let time = Timestamp(seconds: date.timeIntervalSince1970) else {
                throw BelfryError(.invalidInput, "A date must lie in the years 0 to 9999.")
            }
            try ["__type": "Date", "iso": time.iso].encode(to: encoder)
        }
        encoder.dataEncodingStrategy = .custom { data, encoder in
            try ["__type": "Bytes", "base64": data.base64EncodedString()].encode(to: encoder)
        }
        if let contextKey, let attachments { encoder.userInfo[contextKey] = attachments }
        do {
            return try JSON(parsing: Array(try encoder.encode(value)))
        } catch {
            throw BelfryError(error, otherwise: .invalidInput)
        }
    }

    static func encodeFields(_ value: some Encodable, attachments: Locked<Attachments>? = nil) throws -> JSONObject {
        guard let fields = try encode(value, attachments: attachments).object else {
            throw BelfryError(.invalidInput, "\(type(of: value)) must be encoded as an object with keys.")
        }
        return fields
    }

    /// - Parameter subject: Names the value in an error.
    static func decode<Value: Decodable>(_ json: JSON, subject: String, included: [ObjectRef: Snapshot] = [:]) throws
        -> Value
    {
        let decoder = JSONDecoder()
        decoder.dateDecodingStrategy = .custom { decoder in
            let text = try (try? String(from: decoder)) ?? [String: String](from: decoder)["iso"]
            guard let time = text.flatMap(Timestamp.init(iso:)) else { throw decoder.mismatch("a Date") }
            return Date(time)
        }
        decoder.dataDecodingStrategy = .custom { decoder in
            let text = try [String: String](from: decoder)["base64"]
            guard let data = text.flatMap({ Data(base64Encoded: $0) }) else { throw decoder.mismatch("Bytes") }
            return data
        }
        if let contextKey { decoder.userInfo[contextKey] = included }
        do {
            return try decoder.decode(Value.self, from: Data(json.bytes))
        } catch let error as DecodingError {
            throw BelfryError(.decoding, "\(subject) does not fit \(Value.self): \(error)")
        }
    }
}

extension Encoder {
    var attachments: Locked<Attachments>? { Coding.contextKey.flatMap { userInfo[$0] as? Locked<Attachments> } }
}

extension Decoder {
    var included: [ObjectRef: Snapshot] { Coding.contextKey.flatMap { userInfo[$0] as? [ObjectRef: Snapshot] } ?? [:] }

    func mismatch(_ expected: String) -> DecodingError {
        .dataCorrupted(.init(codingPath: codingPath, debugDescription: "Expected \(expected)."))
    }
}

extension Date {
    init(_ time: Timestamp) { self.init(timeIntervalSince1970: Double(time.milliseconds) / 1000) }
}
