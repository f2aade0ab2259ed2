import ParseCore

/// How Parse Server lays out an object in MongoDB.
enum MongoRow {
    static let pointerPrefix = "_p_"
    static let aclKeys = ["_acl", "_rperm", "_wperm"]

    private static let commonKeys = ["objectId": "_id", "createdAt": "_created_at", "updatedAt": "_updated_at"]
    private static let audienceKeys = ["lastUsed": "_last_used", "timesUsed": "times_used"]
    private static let fieldsByKey = Dictionary(uniqueKeysWithValues: commonKeys.map { ($1, $0) })
    private static let rights: [(access: String, list: String, flag: String)] = [
        ("read", "_rperm", "r"), ("write", "_wperm", "w"),
    ]

    static func field(forKey key: String) -> String {
        guard key.utf8.first == UInt8(ascii: "_") else { return key }
        return key.hasPrefix(pointerPrefix) ? String(key.dropFirst(pointerPrefix.count)) : fieldsByKey[key] ?? key
    }

    /// The document in the form of the REST API.
    ///
    /// - Parameters:
    ///   - types: Only they tell a GeoPoint from an array, a Polygon from an object, or a File from text.
    ///   - takesUnknownAsStored: Whether such a value is left as it is, rather than refused, if it has no type.
    static func restForm(of document: JSONObject, types: [String: FieldType], takesUnknownAsStored: Bool = false)
        throws(ParseError) -> JSONObject
    {
        var members: [JSONObject.Member] = []
        for (key, stored) in document where !aclKeys.contains(key) {
            let name = field(forKey: key)
            let value: JSON
            do {
                value = try stored.fromExtendedJSON()
            } catch {
                throw error.naming(field: name)
            }
            if !key.hasPrefix(pointerPrefix) {
                let type = types[name]
                let isKept = type == nil && takesUnknownAsStored
                members.append((name, isKept ? value : try typed(value, as: type, field: name)))
            } else if !value.isNull {
                guard let pointer = value.string.flatMap(JSON.init(mongoPointer:)) else {
                    throw .badRow("\(key.excerpt) must be a pointer such as \"_User$Zt71mQw0Bc\".")
                }
                members.append((name, pointer))
            }
        }
        if let acl = try acl(in: document) { members.append(("ACL", acl)) }
        return JSONObject(members)
    }

    static func restForm(ofAudience document: JSONObject) throws(ParseError) -> JSONObject {
        var row = try restForm(of: document, types: Schema(.audience).columns.mapValues(\.type))
        for (field, key) in audienceKeys { row[field] = row.removeValue(forKey: key) ?? row[field] }
        return row
    }

    static func document(for object: ParseObject, of parseClass: ParseClass) -> JSON {
        let fields = object.fields.flatMap { name, value -> [JSONObject.Member] in
            if name == "ACL" { return value.object.map(members(forACL:)) ?? [] }
            if let pointer = value.pointer {
                return [(pointerPrefix + name, "\(pointer.className)$\(pointer.objectId)")]
            }
            return [(parseClass == .audience ? audienceKeys[name] ?? name : name, stored(value))]
        }
        let times = [("_created_at", object.createdAt), ("_updated_at", object.updatedAt)]
        return .object(
            JSONObject([("_id", .string(object.objectId))] + fields + times.map { ($0, JSON(date: $1).extendedJSON) }))
    }

    /// The value as the REST API shows it in a column of that type.
    static func typed(_ value: JSON, as type: FieldType?, field: String) throws(ParseError) -> JSON {
        switch type {
        case .geoPoint: return geoPoint(value) ?? value
        case .polygon: return polygon(value) ?? value
        case .file where value.string != nil: return ["__type": "File", "name": value]
        case .bytes where value.string != nil: return ["__type": "Bytes", "base64": value]
        case nil:
            if let ambiguity = ambiguity(about: value, field: field) { throw .badRow(ambiguity) }
            return value
        default: return value
        }
    }

    /// Why the value cannot be read without its column's type; nil if it can.
    static func ambiguity(about value: JSON, field: String) -> String? {
        let choices: String? =
            if geoPoint(value) != nil {
                "a GeoPoint or an Array"
            } else if polygon(value) != nil {
                "a Polygon or an Object"
            } else if value.string.map({ startsFileName($0.utf8) }) == true {
                "a File or a String"
            } else {
                nil
            }
        return choices.map {
            """
            The column \(field.excerpt) is \($0), and only the app's _SCHEMA tells which. Export that collection too, \
            and give both files to `belfry import`.
            """
        }
    }

    /// Parse Server puts 32 hex digits and `_` before a file's name, and Parse.com put `tfss-`.
    static func startsFileName(_ text: some Collection<UInt8>) -> Bool {
        let digits = text.prefix(33).prefix { $0.hexValue != nil }
        return digits.count == 32 ? text.dropFirst(32).first == UInt8(ascii: "_") : text.starts(with: "tfss-".utf8)
    }

    private static func stored(_ value: JSON) -> JSON {
        switch value.typeName {
        case "GeoPoint": [value["longitude"] ?? .null, value["latitude"] ?? .null]
        case "Polygon": ["type": "Polygon", "coordinates": [swappingPairs(in: value["coordinates"])]]
        case "File": value["name"] ?? .null
        default: value.extendedJSON
        }
    }

    private static func geoPoint(_ value: JSON) -> JSON? {
        guard let pair = value.array, pair.count == 2, pair.allSatisfy({ $0.number != nil }) else { return nil }
        return ["__type": "GeoPoint", "latitude": pair[1], "longitude": pair[0]]
    }

    private static func polygon(_ value: JSON) -> JSON? {
        guard value["type"] == "Polygon", let ring = value["coordinates"]?.array?.first else { return nil }
        return ["__type": "Polygon", "coordinates": swappingPairs(in: ring)]
    }

    /// GeoJSON has the longitude first.
    private static func swappingPairs(in ring: JSON?) -> JSON {
        .array((ring?.array ?? []).map { .array(($0.array ?? []).reversed()) })
    }

    /// The two lists are what Parse Server enforces. `_acl` is an older copy of them.
    private static func acl(in document: JSONObject) throws(ParseError) -> JSON? {
        guard rights.contains(where: { document[$0.list]?.nonNull != nil }) else {
            return document["_acl"]?.object.map { entries in
                .object(
                    entries.mapValues { flags in
                        .object(JSONObject(rights.map { ($0.access, .bool(flags[$0.flag] == true)) }))
                    })
            }
        }
        let lists = try rights.map { right throws(ParseError) in
            guard let ids = (document[right.list]?.nonNull ?? []).array, ids.allSatisfy({ $0.string != nil }) else {
                throw .badRow("\(right.list) must be a list of ids.")
            }
            return (access: right.access, ids: ids, members: Set(ids))
        }
        let grants = lists.flatMap(\.ids).map { id -> JSONObject.Member in
            (id.string ?? "", .object(JSONObject(lists.filter { $0.members.contains(id) }.map { ($0.access, true) })))
        }
        return .object(JSONObject(grants))
    }

    private static func members(forACL acl: JSONObject) -> [JSONObject.Member] {
        let lists = rights.map { right in
            (right.list, JSON.array(acl.filter { $0.value[right.access] == true }.keys.map(JSON.string)))
        }
        let copy = acl.mapValues { grant in
            .object(JSONObject(rights.filter { grant[$0.access] == true }.map { ($0.flag, true) }))
        }
        return lists + [("_acl", .object(copy))]
    }
}

extension JSON {
    /// Reads `Class$objectId`.
    init?(mongoPointer text: String) {
        let parts = text.splitBytes(at: "$", maxSplits: 1)
        guard parts.count == 2 else { return nil }
        self.init(pointerTo: parts[1], in: parts[0])
    }
}
