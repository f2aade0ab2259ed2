// swift-tools-version: 6.2
import PackageDescription

func systemLibrary(_ name: String, apt: String) -> Target {
    .systemLibrary(name: name, path: "Shared/System/\(name)", providers: [.apt([apt])])
}

func module(_ path: String, _ dependencies: [Target.Dependency] = []) -> Target {
    .target(name: String(path.split(separator: "/").last ?? ""), dependencies: dependencies, path: path)
}

let package = Package(
    name: "Belfry",
    targets: [
        systemLibrary("CCurl", apt: "libcurl4-openssl-dev"),
        systemLibrary("CMicrohttpd", apt: "libmicrohttpd-dev"),
        systemLibrary("CNghttp2", apt: "libnghttp2-dev"),
        systemLibrary("COpenSSL", apt: "libssl-dev"),
        systemLibrary("CPCRE2", apt: "libpcre2-dev"),
        systemLibrary("CSQLite", apt: "libsqlite3-dev"),
        systemLibrary("CZlib", apt: "zlib1g-dev"),

        module("Shared/System/Platform"),
        module("Shared/ParseModel", ["CPCRE2"]),
        module("Shared/Cryptography", ["COpenSSL", "ParseModel"]),
    ]
)

for target in package.targets where target.type != .system {
    target.swiftSettings = [.treatAllWarnings(as: .error), .enableUpcomingFeature("ExistentialAny")]
}
