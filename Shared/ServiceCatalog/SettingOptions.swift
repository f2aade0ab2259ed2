import Runtime

/// Every setting, in the order in which `--help` lists them.
///
/// All executables accept all settings, so that one settings file serves a whole deployment. To add a setting, list it
/// here and in `docs/settings.md`, and read it from `Settings.sources` in the service that uses it.
package enum SettingOptions {
    package static let all = general + appData + LimitOption.all.map(\.option)

    private static let general: [Option] = [
        .settingsFile,
        .setting("appId", .text, "application id (required)"),
        .setting("masterKey", .text, "master key (required)"),
        .setting("readOnlyMasterKey", .text, "master key that cannot write"),
        .setting("clientKey", .text, "if any client key is set, a client must send one that matches"),
        .setting("javascriptKey", .text, "client key of the JavaScript SDK"),
        .setting("restAPIKey", .text, "client key of REST callers"),
        .setting("dotNetKey", .text, "client key of the .NET SDK"),
        .setting("apiKeys", .json, "keys with scopes, as [{name, key, scopes}]"),
        .setting("webhookKey", .text, "sent to every webhook as X-Parse-Webhook-Key"),
        .setting("upstream", .text, "URL, with its mount point, of the Parse Server that answers everything else"),
        .setting("host", .text, "address to listen on (127.0.0.1)"),
        .setting("port", .number, "port to listen on; 0 picks a free one (1337)"),
        .setting("mountPath", .text, "path of the Parse API (/parse)"),
        .setting("database", .path, "folder for the data, or a postgres:// URL (belfry-data)"),
        .setting("pushUrl", .text, "origin of a belfry-push to which belfry serve forwards"),
        .setting("configUrl", .text, "origin of a belfry-config to which belfry serve forwards"),
        .setting("analyticsUrl", .text, "origin of a belfry-analytics to which belfry serve forwards"),
        .setting("dataUrl", .text, "origin of a belfry-data to which belfry serve forwards"),
        .setting("masterKeyIps", .list, "addresses or CIDR ranges that may use a master key (loopback)"),
        .setting("trustProxy", .list, "proxies whose X-Forwarded-For is believed (none)"),
        .setting("rateLimit", .number, "requests a second for each client address (off)"),
        .setting("logLevel", .text, "error, warn, info or debug (info)"),
        .setting("logFormat", .text, "text, or json for one object a line (text)"),
        .setting("jsonLogs", .toggle, "Parse Server's name for a logFormat of json"),
        .setting("pushRetentionDays", .number, "days that a push is kept after its end (30)"),
        .setting("eventRetentionDays", .number, "days that a raw event is kept; counts stay (90)"),
        .setting("push", .json, "all push settings as one object"),
        .setting("push.ios", .json, "APNs credentials, one or a list; or Firebase credentials"),
        .setting("push.osx", .json, "APNs credentials for macOS (those of ios)"),
        .setting("push.tvos", .json, "APNs credentials for tvOS (those of ios)"),
        .setting("push.watchos", .json, "APNs credentials for watchOS (those of ios)"),
        .setting("push.android", .json, "Firebase credentials"),
        .setting("push.fcm", .json, "Firebase credentials for the pushType fcm (those of android)"),
        .setting("push.web", .json, "Web Push keys"),
        .setting("push.expo", .json, "Expo's access token, or {} to send without one"),
        .setting("push.requestTimeoutMs", .number, "time for a gateway to answer (15000)"),
        .setting("push.retryBaseMs", .number, "first back-off (10000 for FCM, otherwise 2000)"),
        .setting("push.maxAttempts", .number, "tries for a device that fails on its own (6)"),
        .setting("push.sendWindow", .number, "most sends to a gateway whose outcome is not yet stored (2000)"),
    ]

    private static let appData: [Option] = [
        .setting("appData", .toggle, "hold the app's own classes, users and files (off)"),
        .setting("publicServerURL", .text, "URL, with its mount point, for links to files and in mail"),
        .setting("allowClientClassCreation", .toggle, "let clients create classes and roles (off)"),
        .setting("appName", .text, "the app's name in mail and on its pages (the appId)"),
        .setting("sessionLength", .number, "seconds that a session lasts (31536000)"),
        .setting("enableAnonymousUsers", .toggle, "let guests sign up (on)"),
        .setting("auth", .json, "log-in with apple, google and facebook"),
        .setting("mail", .json, "the SMTP server and the sender, as {url, from}"),
        .setting("verifyUserEmails", .toggle, "mail a link to each new address (off)"),
        .setting("preventLoginWithUnverifiedEmail", .toggle, "refuse log-in until the address is verified (off)"),
        .setting("accountLockout", .json, "lock an account after wrong passwords, as {threshold, duration}"),
        .setting("passwordPolicy", .json, "rules for passwords"),
        .setting("fileUpload", .json, "who may upload files (users who are not guests)"),
        .setting("maxUploadSize", .text, "size of a file (20mb)"),
        .setting("liveQuery", .json, "the classes that can be subscribed to, as {classNames}"),
        .setting("receipts", .json, "the app's bundle id, for checking App Store receipts"),
    ]

    /// Returns the settings with these names, for a command that needs only some.
    package static func named(_ names: [String]) -> [Option] { all.filter { names.contains($0.name) } }
}
