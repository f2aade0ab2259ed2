/// What the schema of a class holds before anything has been written to it.
extension ParseClass {
    /// Whether the class has only its built-in columns, and no schema of it is ever stored.
    package var hasFixedSchema: Bool { self == .audience || self == .pushStatus }

    var builtInColumns: [String: FieldType] {
        let common: [String: FieldType] = ["objectId": .string, "createdAt": .date, "updatedAt": .date, "ACL": .acl]
        return common.merging(ownColumns) { first, _ in first }
    }

    /// The fields that tell rows apart. The database has a column and an index for each.
    var identifierFields: [String] {
        self == .installation ? ["objectId", "installationId", "deviceToken"] : ["objectId"]
    }

    /// The fields that are indexed without the schema asking for it, apart from pointers.
    var alwaysIndexedFields: [String] { self == .installation ? ["channels"] : [] }

    /// The built-in fields by which apps find one row of app data. Each has an automatic index.
    var lookupFields: [String] {
        switch self {
        case .user: ["username", "email"]
        case .role: ["name"]
        case .product: ["productIdentifier"]
        default: []
        }
    }

    /// Fields that are not built in, but that the Parse SDKs and their guides have an app save. The limit on columns
    /// never refuses them.
    var sdkFields: [String] { self == .installation ? ["user", "deviceUris", "deviceTokenLastModified"] : [] }

    private var ownColumns: [String: FieldType] {
        switch self {
        case .installation:
            [
                "installationId": .string, "deviceToken": .string, "deviceType": .string, "pushType": .string,
                "GCMSenderId": .string, "timeZone": .string, "localeIdentifier": .string, "appVersion": .string,
                "appDisplayVersion": .string, "appName": .string, "appIdentifier": .string, "parseVersion": .string,
                "channels": .array, "badge": .number,
            ]
        case .audience:
            ["name": .string, "query": .string, "timesUsed": .number, "lastUsed": .date]
        case .pushStatus:
            [
                "pushTime": .string, "source": .string, "query": .string, "payload": .string, "title": .string,
                "expiry": .number, "expiration_interval": .number, "status": .string, "numSent": .number,
                "numFailed": .number, "pushHash": .string, "errorMessage": .object, "sentPerType": .object,
                "failedPerType": .object, "sentPerUTCOffset": .object, "failedPerUTCOffset": .object, "count": .number,
                "numOpened": .number,
            ]
        case .user:
            [
                "username": .string, "password": .string, "email": .string, "emailVerified": .boolean,
                "authData": .object,
            ]
        case .session:
            [
                "user": .pointer(to: Self.user.name), "installationId": .string, "sessionToken": .string,
                "expiresAt": .date, "createdWith": .object,
            ]
        case .role:
            ["name": .string, "users": .relation(to: Self.user.name), "roles": .relation(to: Self.role.name)]
        case .product:
            [
                "productIdentifier": .string, "download": .file, "downloadName": .string, "icon": .file,
                "order": .number, "title": .string, "subtitle": .string,
            ]
        default:
            [:]
        }
    }
}
